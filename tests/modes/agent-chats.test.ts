import { expect, test } from 'vitest';
import { call, delegate, hold, setUp } from '../support/coppice.ts';

const ON = ['--set', 'agentChats.enabled=true', '--allow', 'agent_chat'];
const start = (text) => call('agent_chat', { action: 'start', text });
const idIn = ({ messages }) => /Started the chat (\w+)/.exec(messages.map(({ text }) => text).join())[1];
const act = (action, text) => (request) => call('agent_chat', { action, text, chat: idIn(request) });
const echo = ({ messages }) => messages.at(-1).text;
const holds = (request) => request.tools.some(({ name }) => name === 'agent_chat');

test('the agent starts, reads and messages a chat that has no wider access and cannot start more', async () => {
  const write = call('write', { path: 'a.txt', content: 'a' });
  const coppice = await setUp({
    agents: {
      PLAIN: ['Done.'],
      ROOT: [delegate('KID'), start('SIDE'), act('read'), act('message', 'Again.'), act('read'), echo],
      KID: ['Done.'],
      SIDE: [write, echo, 'Second answer.'],
    },
  });
  await coppice.run('PLAIN').exited;
  const { code, result, done } = await coppice.run('ROOT', ...ON, '--permissions', 'read-only').exited;
  expect([code, result]).toEqual([0, expect.stringContaining('Second answer.')]);
  expect(echo(coppice.requestsOf('ROOT')[3])).toContain('your access is read-only');
  expect(['PLAIN', 'ROOT', 'KID', 'SIDE'].map((name) => holds(coppice.requestsOf(name)[0]))).toEqual([
    false,
    true,
    false,
    false,
  ]);
  const root = await coppice.show();
  expect([root.name, done.type]).toEqual(['ROOT', 'done']);
  expect((await coppice.json('list')).find(({ title }) => title === 'SIDE').starter).toMatchObject({
    kind: 'chat',
    id: root.id,
  });
});

test('four at most are at work, and the command stays until they have ended', async () => {
  const held = hold();
  const five = { toolCalls: Array.from({ length: 5 }, () => start('SIDE').toolCalls[0]) };
  const coppice = await setUp({ agents: { ROOT: [five, echo], SIDE: [held.reply] } });
  const running = coppice.run('ROOT', ...ON);
  await running.event(({ type, state }) => type === 'agent' && state === 'completed');
  held.release();
  expect((await running.exited).result).toContain('At most 4');
  expect((await coppice.json('list')).map(({ state }) => state)).toEqual(Array(5).fill('completed'));
});

test('after a crash the same chat goes on', async () => {
  const held = hold();
  let attempts = 0;
  const coppice = await setUp({
    agents: { ROOT: [start('SIDE'), act('read'), echo], SIDE: () => (attempts++ ? 'Side answer.' : held.reply) },
  });
  const running = coppice.run('ROOT', ...ON);
  await held.reached;
  running.signal('SIGKILL');
  await running.exited;
  expect((await coppice.resume().exited).result).toContain('Side answer.');
  expect(await coppice.json('list')).toHaveLength(2);
});

test('a chat that has been allowed more than its starter cannot be messaged', async () => {
  const coppice = await setUp({
    agents: { ROOT: [start('SIDE'), 'Started.', act('message', 'Write.'), echo], SIDE: () => 'Done.' },
  });
  await coppice.run('ROOT', ...ON).exited;
  const [side, root] = (await coppice.json('list')).sort((a, b) => b.title.localeCompare(a.title));
  await coppice.resume(side.id, '--allow', 'edit', 'More.').exited;
  expect((await coppice.resume(root.id, 'Go on.').exited).result).toContain('wider access');
});

test('chats that a crash cut still count among the four', async () => {
  const held = hold();
  let crashed = false;
  const four = { toolCalls: Array.from({ length: 4 }, () => start('SIDE').toolCalls[0]) };
  const coppice = await setUp({
    agents: {
      ROOT: [four, () => (crashed ? start('SIDE') : held.reply), echo],
      SIDE: () => (crashed ? 'Done.' : hold().reply),
    },
  });
  const running = coppice.run('ROOT', ...ON);
  await held.reached;
  running.signal('SIGKILL');
  await running.exited;
  crashed = true;
  expect((await coppice.resume().exited).result).toContain('At most 4');
});
