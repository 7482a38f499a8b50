// Chats that different processes run in one folder.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hold } from '../support/coppice.ts';
import { bash, edit, inRepository, WRITABLE } from './support.ts';

/** The first chat has edited a file and is still at work. */
async function twoChats(second, flags = WRITABLE) {
  const held = hold();
  const coppice = await inRepository({
    files: { 'a.txt': 'one\n', 'sub/b.txt': '' },
    agents: { FIRST: [...edit('a.txt', 'one', 'two'), held.reply], SECOND: [...second, 'Done.'] },
  });
  const first = coppice.run('FIRST', ...flags);
  await held.reached;
  return { coppice, first, id: (await first.event({ type: 'agent' })).id, release: held.release };
}

test.for(['.', 'sub'])("git stash in %s asks first, and names the other process's chat", async (folder) => {
  const { coppice, id } = await twoChats([bash('git stash')]);
  const args = ['run', '--model', coppice.model, ...WRITABLE, 'SECOND'];
  const { code, stderr } = await coppice.start(args, { cwd: join(coppice.workspace, folder) }).exited;
  expect([code, stderr]).toEqual([3, expect.stringContaining(`the chat ${id} ("FIRST")`)]);
  expect(coppice.read('a.txt')).toBe('two\n');
});

test.for([
  ['is read-only', ['--permissions', 'read-only']],
  ['has a checkout', ['--checkout']],
  ['was stopped', WRITABLE, 'SIGINT'],
  ['was killed', WRITABLE, 'SIGKILL'],
])('a chat that %s holds up no git command', async ([, flags, signal]) => {
  const { coppice, first } = await twoChats([bash('git stash')], flags);
  if (signal) {
    first.signal(signal);
    await first.exited;
  }
  expect((await coppice.run('SECOND', ...WRITABLE).exited).code).toBe(0);
});

test('two chats that edit one file are each warned once, of the other', async () => {
  const { coppice, first, id, release } = await twoChats(edit('a.txt', 'two', 'three'));
  const warnings = ({ events }) => events.filter(({ type }) => type === 'note').map(({ text }) => text);
  const warningOf = (other) =>
    `Warning: the chat ${other} and this chat's own agent are editing a.txt at the same time.`;
  const second = await coppice.run('SECOND', ...WRITABLE).exited;
  expect(warnings(second)).toEqual([warningOf(id)]);
  release();
  expect(warnings(await first.exited)).toEqual([warningOf(second.done.id)]);
});
