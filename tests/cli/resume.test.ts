import { rmSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { inspect } from '../../src/tools/process-mark.ts';
import { call, delegate, hold, setUp } from '../support/coppice.ts';

describe('an ending other than completed', () => {
  test('prints the cause and the way on in one line, and exits with 1', async () => {
    const coppice = await setUp({ script: () => ({ status: 401 }) });
    const { code, stderr, done } = await coppice.run('ROOT').exited;
    expect([code, done.state]).toEqual([1, 'failed']);
    expect(stderr).toMatch(new RegExp(`^Failed.*ANTHROPIC_API_KEY.*coppice run --resume ${done.id}\n$`));
  });

  test.each([
    ['anthropic', 'budget.usd=1', /--set (budget\.usd=\d+)/],
    ['chat', 'budget.tokens=500000', /--set (budget\.tokens=\d+)/],
  ])('on the %s wire, past %s, prints the partial work and a flag that lets it finish', async (wire, limit, flag) => {
    const costly = { ...call('glob', { pattern: '*' }), text: 'Half way.', usage: { output: 600_000 } };
    const coppice = await setUp({ wire, agents: { ROOT: [costly, 'Finished.'] } });
    const roomy = `providers.${coppice.model.split('/')[0]}.contextWindow=10000000`;
    const flags = ['--model', coppice.model, '--set', limit, '--set', roomy];
    const { code, stdout, stderr } = await coppice.cli('run', ...flags, 'ROOT');
    expect(code).toBe(1);
    expect(stdout).toContain('Half way.');
    const resumed = await coppice.resume('--set', flag.exec(stderr)[1]).exited;
    expect(resumed).toMatchObject({ code: 0, result: 'Finished.' });
  });

  test.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ])('%s stops the whole tree with %i, and --resume finishes it', async (signal, exitCode) => {
    const held = hold('Child done.');
    const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), 'All done.'], CHILD: () => held.reply } });
    const run = coppice.run('ROOT');
    await held.reached;
    run.signal(signal);
    const { code, stderr, done } = await run.exited;
    expect([code, done.state]).toEqual([exitCode, 'stopped']);
    expect(stderr).toContain(`coppice run --resume ${done.id}`);
    expect((await coppice.show()).children).toMatchObject([{ state: 'stopped' }]);
    held.release();
    expect(await coppice.resume().exited).toMatchObject({ code: 0, result: 'All done.' });
  });
});

test('a second signal ends the process, and a command that ignored the first', async () => {
  const command = `trap 'echo $$ > ignored' TERM; echo > ready; while :; do sleep 1 & wait; done`;
  const coppice = await setUp({ agents: { ROOT: [call('bash', { command, access: 'full' })] } });
  const run = coppice.run('ROOT', '--permissions', 'full');
  await vi.waitFor(() => coppice.read('ready'), 30_000);
  run.signal('SIGINT');
  await vi.waitFor(() => expect(coppice.read('ignored')).toMatch(/\d\n/), 30_000);
  run.signal('SIGINT');
  expect((await run.exited).code).toBe(130);
  await vi.waitFor(() => expect(inspect(Number(coppice.read('ignored')))?.zombie ?? true).toBe(true), 30_000);
});

describe('--resume', () => {
  const agents = { ROOT: ['First.', 'Second.'] };

  test('prints the answer of a completed chat again, with no model call and no wait for stdin', async () => {
    const coppice = await setUp({ agents });
    await coppice.run('ROOT').exited;
    const again = await coppice.start(['run', '--resume'], { stdin: 'open' }).exited;
    expect(again).toMatchObject({ code: 0, stdout: 'First.\n' });
    expect(coppice.requests).toHaveLength(1);
  });

  test.each([[['--resume', 'and now this']], [['--resume', 'continue']], [['and now this', '--resume']]])(
    'takes %j as a prompt for the latest chat',
    async (args) => {
      const coppice = await setUp({ agents });
      await coppice.run('ROOT').exited;
      expect(await coppice.cli('run', ...args)).toMatchObject({ code: 0, stdout: 'Second.\n' });
      expect(coppice.requests[1].messages.at(-1).text).toContain(args.find((arg) => arg !== '--resume'));
    },
  );

  test('takes an id from any folder, keeps the flags, and applies new ones', async () => {
    const write = call('write', { path: 'new.txt', content: 'x' });
    const coppice = await setUp({ agents: { ROOT: ['First.', write, 'Written.'] } });
    const { done } = await coppice.run('ROOT', '--permissions', 'workspace').exited;
    const args = ['run', '--resume', done.id, '--model', 'anthropic/claude-haiku-4-5', 'write it'];
    expect(await coppice.start(args, { cwd: coppice.root }).exited).toMatchObject({ code: 0, stdout: 'Written.\n' });
    expect(coppice.read('new.txt')).toBe('x');
    expect(coppice.requests.at(-1).model).toContain('haiku');
  });

  test('adds new rules to those that the chat has', async () => {
    const write = (path) => call('write', { path, content: 'x' });
    const coppice = await setUp({ agents: { ROOT: ['First.', write('a.txt'), write('b.txt'), 'Written.'] } });
    await coppice.run('ROOT', '--allow', 'write(a.txt)').exited;
    expect((await coppice.resume('--allow', 'write(b.txt)', 'write both').exited).code).toBe(0);
    expect([coppice.read('a.txt'), coppice.read('b.txt')]).toEqual(['x', 'x']);
  });

  test('never sends a mistyped id as a prompt', async () => {
    const coppice = await setUp({ agents });
    await coppice.run('ROOT').exited;
    const { code, stderr } = await coppice.resume('a1b2c3d4e').exited;
    expect([code, coppice.requests.length]).toEqual([2, 1]);
    expect(stderr).toContain('no chat or agent "a1b2c3d4e"');
  });

  test('refuses a chat that another process runs, and takes it once that has died', async () => {
    const held = hold('Done.');
    const coppice = await setUp({ agents: { ROOT: [held.reply] } });
    const run = coppice.run('ROOT');
    await held.reached;
    const refused = await coppice.resume().exited;
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(`running in process ${run.child.pid}`) });
    run.signal('SIGKILL');
    await run.exited;
    expect((await coppice.show()).state).toBe('interrupted');
    held.release();
    expect(await coppice.resume().exited).toMatchObject({ code: 0, result: 'Done.' });
  });
});

test('without its key or its folder, a chat is refused and its interrupted tree stays as it was', async () => {
  const held = hold();
  const coppice = await setUp({ agents: { ROOT: [delegate('CHILD')], CHILD: [held.reply] } });
  const run = coppice.run('ROOT');
  await held.reached;
  run.signal('SIGKILL');
  const [{ id }] = (await run.exited).events;
  const refused = (cause) => ({ code: 2, stderr: expect.stringContaining(cause) });
  const keyless = { env: { ANTHROPIC_API_KEY: undefined } };
  expect(await coppice.start(['run', '--resume'], keyless).exited).toMatchObject(refused('ANTHROPIC_API_KEY'));
  expect(await coppice.start(['send', id, 'Go on.'], keyless).exited).toMatchObject(refused('ANTHROPIC_API_KEY'));

  rmSync(coppice.workspace, { recursive: true });
  const outside = (...args) => coppice.start(args, { cwd: coppice.root }).exited;
  expect(await outside('run', '--resume', id)).toMatchObject(refused(`${coppice.workspace}, is gone`));
  const { stdout } = await outside('show', id, '--json');
  expect(JSON.parse(stdout)).toMatchObject({ state: 'interrupted', children: [{ state: 'interrupted' }] });
});
