// On its default model, Codex runs tools from scripts and has another kind of sub-agent than on the suite's model.
import { describe, expect, test } from 'vitest';
import { hold } from '../support/coppice.ts';
import { calls, engine, start } from './real-engine.ts';
import { outline, recordOf } from './support.ts';

const collaborate = (name, input) => calls({ name, namespace: 'collaboration', input });
const spawn = (message) =>
  collaborate('spawn_agent', { task_name: message.toLowerCase(), message, fork_turns: 'none' });
const wait = collaborate('wait_agent', { timeout_ms: 120_000 });
const shell = (input) =>
  calls({ name: 'exec', freeform: true, input: `text(await tools.exec_command(${JSON.stringify(input)}))` });
const DEFAULT = ['--model', 'default'];

describe.runIf(engine === 'codex')("Codex's default model", () => {
  test("a sub-agent is a record, and its script's command waits for approval", async () => {
    const write = shell({
      cmd: 'echo made > made.txt',
      sandbox_permissions: 'require_escalated',
      justification: 'So.',
    });
    const coppice = await start(() => ({ M_ROOT: [spawn('M_CHILD'), wait, 'Done.'], M_CHILD: [write, 'Made it.'] }));
    const run = coppice.run('M_ROOT', ...DEFAULT, '--wait-for-approvals');
    const { id, question } = await run.event({ type: 'approval' });
    expect(question.intent.subject).toBe('echo made > made.txt');
    await coppice.cli('approve', id);
    await coppice.finish(run);
    expect(coppice.read('made.txt')).toBe('made\n');
    expect(outline(await coppice.show()).children).toEqual([
      { name: 'm_child', state: 'completed', result: 'Made it.', children: [] },
    ]);
  });

  test('at the last depth it has no tool to start a sub-agent', async () => {
    const coppice = await start(() => ({ M_ROOT: ['Done.'] }));
    await coppice.finish(coppice.run('M_ROOT', ...DEFAULT, '--set', 'subagents.depth=0'));
    expect(coppice.asked[0].tools.map(({ name }) => name)).not.toContain('spawn_agent');
  });

  test.each(['depth', 'total'])('a sub-agent past subagents.%s is stopped', async (limit) => {
    const coppice = await start(() => ({
      M_ROOT: [spawn('M_CHILD'), 'Done.'],
      M_CHILD: [spawn('M_GRAND'), 'Went on.'],
      M_GRAND: [hold().reply],
    }));
    await coppice.finish(coppice.run('M_ROOT', ...DEFAULT, '--set', `subagents.${limit}=1`));
    const [child] = (await coppice.show()).children;
    expect(child).toMatchObject({ result: 'Went on.', children: [{ state: 'stopped' }] });
    expect(recordOf(coppice, child.children[0].id)[0].text).toContain('over the limit');
  });

  test('stopping a sub-agent ends the wait for it', async () => {
    const held = hold();
    const coppice = await start(() => ({ M_ROOT: [spawn('M_CHILD'), wait, 'Done.'], M_CHILD: [held.reply] }));
    const run = coppice.run('M_ROOT', ...DEFAULT);
    const waiting = run.event({ type: 'call', tool: 'wait_agents' });
    const [{ id }] = await Promise.all([run.event({ type: 'agent', depth: 1 }), held.reached, waiting]);
    await coppice.cli('stop', id);
    await coppice.finish(run);
    expect(await coppice.show()).toMatchObject({ result: 'Done.', children: [{ state: 'stopped' }] });
    const [first, , afterWait] = coppice.asked.filter(({ marker }) => marker === 'M_ROOT');
    expect(afterWait.raw).toContain('/root/m_child has been stopped');
    expect(first.raw).toContain('max 120000');
  });
});
