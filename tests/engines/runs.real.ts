// A real engine's records, usage, stops and faults.
import { spawnSync } from 'node:child_process';
import { describe, expect, test, vi } from 'vitest';
import { createApp } from '../../src/app/app.ts';
import { ENGINES } from '../../src/protocol/engines.ts';
import { hold } from '../support/coppice.ts';
import { calls, engine, model, read, shell, spawn, start } from './real-engine.ts';
import { CHECKS } from './scenarios.ts';
import { processesLeft, recordOf, turnOf } from './support.ts';

describe(engine, () => {
  test('nested sub-agents become ordinary records', async () => {
    const usage = { output: 7 };
    const coppice = await start(
      (folder) => ({
        M_ROOT: [calls(spawn('M_CHILD')), 'All done.'],
        M_CHILD: [
          { thinking: 'Look first.', ...calls(read(`${folder}/a.txt`)), usage },
          ...(ENGINES[engine].nesting ? [{ ...calls(spawn('M_GRAND')), usage }] : []),
          { text: 'It says alpha.', usage },
        ],
        M_GRAND: [{ text: 'Grandchild done.', usage: { output: 100 } }],
      }),
      { 'a.txt': 'alpha' },
    );
    await coppice.finish(coppice.run('M_ROOT'), 0, 'nested');
    await CHECKS.nested(coppice, engine);
  });

  test("a background sub-agent's result reaches its parent after the turn", async () => {
    const slow = hold('Slow result.');
    const heard = ({ raw }) => (raw.includes('Slow result.') ? 'Heard it.' : 'Waiting.');
    const coppice = await start(() => ({ M_ROOT: [calls(spawn('M_SLOW', true)), heard], M_SLOW: [slow.reply] }));
    const run = coppice.run('M_ROOT');
    await run.event({ type: 'agent', depth: 0, state: 'waiting', reason: 'children' });
    await slow.reached;
    slow.release();
    await coppice.finish(run, 0, 'background');
    await CHECKS.background(coppice);
  });

  test.each([false, true])('stopping one sub-agent spares the rest (background: %s)', async (background) => {
    const [one, two] = [hold(), hold()];
    const coppice = await start(() => ({
      M_ROOT: [calls(spawn('M_ONE', background), spawn('M_TWO', true)), 'Done.'],
      M_ONE: [one.reply],
      M_TWO: [two.reply],
    }));
    const run = coppice.run('M_ROOT');
    const [{ id }] = await Promise.all([run.event({ type: 'agent', name: 'M_ONE' }), one.reached]);
    expect((await coppice.cli('stop', id)).code).toBe(0);
    await two.reached;
    two.release();
    await coppice.finish(run, 0, !background && 'stop-one');
    await CHECKS.stopOne(coppice);
  });

  test("a follow-up resumes the engine's own conversation, and is charged only for itself", async () => {
    const coppice = await start(() => ({
      M_ROOT: [
        { text: 'First answer.', usage: { output: 5000 } },
        { ...calls(spawn('M_CHILD')), usage: { output: 1 } },
        { text: 'Second answer.', usage: { output: 1 } },
      ],
      M_CHILD: [{ text: 'Child done.', usage: { output: 1 } }],
    }));
    await coppice.finish(coppice.run('M_ROOT'));
    const { result } = await coppice.finish(coppice.resume('--', 'And then?'));
    expect(result).toBe('Second answer.');
    const { messages } = coppice.asked[1];
    expect(messages.find(({ role }) => role === 'assistant').text).toBe('First answer.');
    const chat = await coppice.show();
    expect(recordOf(coppice, chat.id).filter(({ text }) => text === 'First answer.')).toHaveLength(1);
    expect(chat.usage.outputTokens).toBeLessThan(5010);
    const billed = coppice.asked
      .slice(1)
      .reduce((sum, { entry: { usage } }) => sum + usage.input + usage.output + usage.cacheRead + usage.cacheWrite, 0);
    expect(turnOf(coppice, chat.id).tokens).toBe(billed);
  });

  test('a stopped chat leaves no process, and can be resumed', async () => {
    const held = hold();
    let isResumed = false;
    const coppice = await start(() => ({
      M_ROOT: [calls(spawn('M_CHILD')), () => (isResumed ? 'Went on.' : 'Waiting.')],
      M_CHILD: [held.reply],
    }));
    const run = coppice.run('M_ROOT');
    await Promise.all([held.reached, run.event({ type: 'agent', name: 'M_CHILD' })]);
    run.signal('SIGTERM');
    await coppice.finish(run, 143);
    expect(await coppice.show()).toMatchObject({ state: 'stopped', children: [{ state: 'stopped' }] });
    isResumed = true;
    held.release();
    expect((await coppice.finish(coppice.resume())).result).toBe('Went on.');
  });

  test('an interruption cuts the reply, and a message that waited is answered', async () => {
    const held = hold();
    const coppice = await start(() => ({
      M_ROOT: [({ raw }) => (raw.includes('Change course') ? 'Changed.' : held.reply)],
    }));
    const run = coppice.run('M_ROOT');
    const [{ id }] = await Promise.all([run.event({ type: 'agent' }), held.reached]);
    const app = createApp({ env: coppice.env, kind: 'run', attended: false });
    await app.command(id, { type: 'message', agent: id, text: 'Change course.' });
    await app.command(id, { type: 'interrupt', agent: id });
    await app.close();
    expect((await coppice.finish(run)).result).toBe('Changed.');
  });

  test.runIf(process.platform === 'linux')('a crash fails the run, and leaves its sub-agent unknown', async () => {
    const held = hold();
    const coppice = await start(() => ({ M_ROOT: [calls(spawn('M_CHILD')), 'Waiting.'], M_CHILD: [held.reply] }));
    const run = coppice.run('M_ROOT');
    await Promise.all([held.reached, run.event({ type: 'agent', name: 'M_CHILD' })]);
    for (const { pid } of processesLeft(coppice)) if (pid !== run.child.pid) process.kill(pid, 'SIGKILL');
    await coppice.finish(run, 1);
    expect(await coppice.show()).toMatchObject({ state: 'failed', children: [{ state: 'unknown' }] });
  });

  test.runIf(process.platform === 'linux')('when Coppice is killed the engine ends, and can be resumed', async () => {
    let isResumed = false;
    const coppice = await start(() => ({
      M_ROOT: [() => (isResumed ? 'Went on.' : calls(shell('touch began.txt; sleep 600')))],
    }));
    const run = coppice.run('M_ROOT', '--permissions', 'full');
    await run.event({ type: 'call' });
    await vi.waitFor(() => coppice.read('began.txt'), 60_000);
    run.signal('SIGKILL');
    await run.exited;
    await vi.waitFor(() => expect(processesLeft(coppice)).toEqual([]), 30_000);
    isResumed = true;
    expect((await coppice.finish(coppice.resume())).result).toBe('Went on.');
  });

  test("as a sub-agent it takes its role's prompt, and works in its private checkout", async () => {
    const task = { description: 'Part', prompt: 'M_PART', agent: 'outside', isolation: 'checkout' };
    const coppice = await start(
      (folder) => ({
        M_ROOT: [calls({ name: 'delegate', input: task }), 'Done.'],
        // The project's own path leads to the checkout.
        M_PART: [calls(shell(`echo made > ${folder}/made.txt`)), 'Made it.'],
      }),
      {
        '.coppice/agents/outside.md': `---\nname: outside\ndescription: Another agent\nengine: ${engine}\nmodel: ${model}\n---\nBe brief.`,
      },
    );
    spawnSync(
      'sh',
      ['-c', 'git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm Start'],
      { cwd: coppice.workspace, env: coppice.env },
    );
    const consent = [
      '--trust',
      '--set',
      'otherProviders.enabled=true',
      '--set',
      `otherProviders.allowed=${engine},custom`,
    ];
    await coppice.finish(
      coppice.start(['run', '--json', '--model', coppice.model, '--permissions', 'full', ...consent, 'M_ROOT']),
    );
    const [child] = (await coppice.show()).children;
    expect(child, child.detail).toMatchObject({ model: `${engine}/${model}`, state: 'completed', result: 'Made it.' });
    expect(coppice.asked.find(({ marker }) => marker === 'M_PART').raw).toContain('Be brief.');
    const app = createApp({ env: coppice.env, kind: 'run', attended: false });
    expect(await app.changes(child.id)).toMatchObject({ files: [{ path: 'made.txt' }], checkout: {} });
    expect(() => coppice.read('made.txt')).toThrow(/ENOENT/);
    await app.close();
  });

  test('where the provider counts no tokens, none are shown', async () => {
    const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const coppice = await start(() => ({ M_ROOT: [{ text: 'Done.', usage }] }));
    expect((await coppice.finish(coppice.run('M_ROOT'))).done.usage).toBeUndefined();
  });

  test('the budget stops it on the usage that it reports', async () => {
    const coppice = await start(
      (folder) => ({ M_ROOT: [{ ...calls(read(`${folder}/a.txt`)), usage: { output: 90_000 } }, hold().reply] }),
      { 'a.txt': 'alpha' },
    );
    const { done } = await coppice.finish(coppice.run('M_ROOT', '--set', 'budget.tokens=50000'), 1);
    expect(done).toMatchObject({ state: 'failed', reason: 'budget' });
  });

  test("a provider's refusal fails the run, with its cause", async () => {
    const body = { type: 'error', error: { type: 'invalid_request_error', message: 'No such thing here' } };
    const coppice = await start(() => ({ M_ROOT: [{ status: 400, body }] }));
    const { done } = await coppice.finish(coppice.run('M_ROOT'), 1);
    expect(done).toMatchObject({ state: 'failed', detail: expect.stringContaining('No such thing here') });
  });

  test.runIf(engine === 'claude')(
    'on DeepSeek, a sub-agent asked for as haiku runs on Flash, and shows so',
    async () => {
      const coppice = await start(() => ({
        M_ROOT: [calls(spawn('M_CHILD', false, { model: 'haiku' })), 'Done.'],
        M_CHILD: ['Quick.'],
      }));
      Object.assign(coppice.env, { DEEPSEEK_BASE_URL: coppice.server.origin, DEEPSEEK_API_KEY: 'dummy-deepseek-key' });
      await coppice.finish(coppice.start(['run', '--json', '--engine', 'claude-deepseek', 'M_ROOT']));
      expect(coppice.asked.map(({ model }) => model)).toEqual(['deepseek-v4-pro', 'deepseek-flash', 'deepseek-v4-pro']);
      expect(coppice.asked[0].headers['x-api-key']).toBe('dummy-deepseek-key');
      expect((await coppice.show()).children[0].model).toBe('claude-deepseek/deepseek-flash');
    },
  );
});
