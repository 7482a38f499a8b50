// What the real engines must do, and their recordings too: each scenario is run live and replayed.
import { expect } from 'vitest';
import { ENGINES } from '../../src/protocol/engines.ts';
import { outline, recordOf } from './support.ts';

const leaf = (name, result, children = []) => ({ name, state: 'completed', result, children });

export const CHECKS = {
  async nested(coppice, engine) {
    const { nesting, tokens } = ENGINES[engine];
    const chat = await coppice.show();
    const grandchildren = nesting ? [leaf('M_GRAND', 'Grandchild done.')] : [];
    expect(outline(chat)).toEqual(leaf('M_ROOT', 'All done.', [leaf('M_CHILD', 'It says alpha.', grandchildren)]));
    const [child] = chat.children;
    expect(child.model).toMatch(new RegExp(`^${engine}/.`));
    expect(chat.usage.outputTokens).toBeGreaterThan(0);
    // Every scripted reply of the child counts 7 output tokens, and the grandchild's 100.
    if (tokens === 'every agent')
      expect([child.usage.outputTokens, child.usage.atLeast]).toEqual([nesting ? 21 : 14, undefined]);
    else expect(child.usage).toMatchObject({ modelCalls: 3, outputTokens: 0, costUsd: null, atLeast: true });
    expect(child.usage.inputTokens + child.usage.cacheReadTokens).toBeGreaterThan(0);
    const record = recordOf(coppice, child.id);
    expect(record[0]).toMatchObject({ kind: 'message', from: 'parent', text: 'M_CHILD' });
    expect(record.find(({ kind }) => kind === 'thought').text).toBe('Look first.');
    expect(record.find(({ kind }) => kind === 'call').input).toContain('a.txt');
    expect(record.find(({ kind }) => kind === 'result').text).toContain('alpha');
  },

  async background(coppice) {
    expect(outline(await coppice.show())).toEqual(leaf('M_ROOT', 'Heard it.', [leaf('M_SLOW', 'Slow result.')]));
  },

  async approval(run) {
    const { id, path, question } = await run.event({ type: 'approval' });
    expect(path.at(-1)).toContain('M_CHILD');
    expect(question.intent).toMatchObject({ tool: 'bash', effect: 'outside', subject: 'echo made > made.txt' });
    return id;
  },

  async stopOne(coppice) {
    const { state, children } = await coppice.show();
    expect(state).toBe('completed');
    expect(Object.fromEntries(children.map(({ name, state, reason }) => [name, [state, reason]]))).toEqual({
      M_ONE: ['stopped', 'user'],
      M_TWO: ['completed', null],
    });
  },
};
