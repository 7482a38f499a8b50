import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { ATTENDED, asked, bash, heard, together, WRITABLE } from '../safety/support.ts';
import { delegate, setUp } from '../support/coppice.ts';
import { startHost, WITH_TEST_NAMES } from './support.ts';

/** `agents` is given a command that fetches from shop.test, which is not listed. */
async function shop(agents, files = {}) {
  const { port, requests } = await startHost();
  const host = `shop.test:${port}`;
  const coppice = await setUp({ agents: agents(`curl -sf ${host}`), files, env: WITH_TEST_NAMES });
  const run = (...flags) => coppice.run('ROOT', ...WRITABLE, '--set', `sandbox.hosts=127.0.0.1:${port}`, ...flags);
  return { coppice, run, host, served: requests };
}

const questions = ({ events }) => events.filter(({ type, answer }) => type === 'approval' && !answer);
const waits = (run, name) =>
  run.event((event) => event.type === 'agent' && event.name === name && event.reason === 'approval');

test('agents share one question, which names the host and who asks, and the wait is not timed', async () => {
  const { coppice, run, host, served } = await shop((fetch) => ({
    ROOT: [delegate(['ONE', 'TWO']), 'Done.'],
    ONE: [bash(`${fetch}; ${fetch}`, { timeout: 3 }), 'Got it.'],
    TWO: [bash(fetch, { timeout: 3 }), 'Got it.'],
  }));
  const running = run(ATTENDED);
  const { id, path, question } = await asked(running, 'tool');
  expect(question.intent).toMatchObject({ tool: 'network', subject: host });
  expect(path.at(-1)).toMatch(/ONE|TWO/);
  await Promise.all([waits(running, 'ONE'), waits(running, 'TWO')]);
  await sleep(3500); // Past the commands' timeout.
  expect(served).toEqual([]);
  await coppice.cli('approve', id);
  expect(await running.exited).toMatchObject({ code: 0 });
  expect([questions(running).length, served.length]).toEqual([1, 3]);
});

test('allowing once serves one command, a denial is named, and the chat keeps an answer', async () => {
  const { coppice, run, host, served } = await shop((fetch) => ({ ROOT: [...Array(4).fill(bash(fetch)), 'Done.'] }));
  const running = run(ATTENDED);
  const seen = [];
  for (const [verb, ...flags] of [['approve'], ['deny', '--reason', 'Use the mirror'], ['approve', '--for', 'chat']]) {
    seen.push((await asked(running, 'tool', seen)).id);
    await coppice.cli(verb, seen.at(-1), ...flags);
  }
  await running.exited;
  expect([questions(running).length, served.length]).toEqual([3, 3]);
  expect(heard(coppice, 'ROOT')).toMatch(new RegExp(`did not reach ${host}: the user denied it.*Use the mirror`));
});

test('an answer that the project keeps serves a later chat', async () => {
  const { coppice, run, served } = await shop((fetch) => ({ ROOT: [bash(fetch), 'Done.'] }));
  const first = run(ATTENDED, '--trust');
  await coppice.cli('approve', (await asked(first, 'tool')).id, '--for', 'project');
  await first.exited;
  await run().exited;
  expect(served).toHaveLength(2);
});

test('a question outlasts a program that gives up, and its answer serves the next try', async () => {
  const { coppice, run, served } = await shop((fetch) => ({
    ROOT: [bash(`${fetch} --max-time 2; touch over; exit 1`), bash(fetch), 'Done.'],
  }));
  const running = run(ATTENDED);
  const { id } = await asked(running, 'tool');
  await expect.poll(() => coppice.read('over'), { timeout: 20_000 }).toBe('');
  await coppice.cli('approve', id);
  await running.exited;
  expect(heard(coppice, 'ROOT')).toMatch(/Run it again.*Hello from shop\.test/s);
  expect([questions(running).length, served.length]).toEqual([1, 1]);
});

test.for([
  ['nobody attends', [], 'nobody is there'],
  ['the scope is fixed', [ATTENDED, '--set', 'subagents.approvals=never'], 'your scope is fixed'],
  [
    'a deny rule covers a listed host',
    ['--set', 'sandbox.hosts=127.0.0.1,*.test', '--set', 'deny=network(shop.test)'],
    'a deny rule',
  ],
])('it is refused with no question where %s', async ([, flags, why]) => {
  const { coppice, run, host, served } = await shop((fetch) => ({
    ROOT: [delegate('KID'), 'Done.'],
    KID: [bash(fetch), 'Failed.'],
  }));
  const running = run(...flags);
  expect(await running.exited).toMatchObject({ code: 0 });
  expect(heard(coppice, 'KID')).toMatch(new RegExp(`did not reach ${host}: .*${why}`));
  expect([questions(running), served]).toEqual([[], []]);
});

test("a folder's own hosts count only once it is trusted", async () => {
  const files = { '.coppice/settings.json': '{"sandbox.hosts": ["shop.test"]}' };
  const { run, served } = await shop((fetch) => ({ ROOT: [bash(fetch), 'Done.'] }), files);
  await run().exited;
  expect(served).toEqual([]);
  await run('--trust').exited;
  expect(served).toHaveLength(1);
});

test.for([false, true])('a stop withdraws the question (background: %s)', async (background) => {
  const { coppice, run, served } = await shop((fetch) => ({
    ROOT: [together(bash(fetch, { background }), bash('sleep 60')), 'Done.'],
  }));
  const running = run(ATTENDED);
  const { id, agent: chatId } = await asked(running, 'tool');
  await coppice.cli('stop', chatId);
  await running.exited;
  expect((await coppice.cli('approve', id)).stderr).toContain('withdrawn');
  expect(served).toEqual([]);
});

test('a command that is cut by a kill leaves no question behind once its chat goes on', async () => {
  const { coppice, run } = await shop((fetch) => ({ ROOT: [bash(fetch), 'Done.'] }));
  const running = run(ATTENDED);
  const { id, agent: chatId } = await asked(running, 'tool');
  running.signal('SIGKILL');
  await running.exited;
  expect(await coppice.resume(chatId, ATTENDED).exited).toMatchObject({ code: 0 });
  expect((await coppice.cli('approve', id)).stderr).toContain('withdrawn');
});
