import { expect, test } from 'vitest';
import { exists, FULL, holding, inTurn, openApp, write } from '../runtime/driving.ts';
import { delegate, hold, setUp } from '../support/coppice.ts';

test('parallel runs share one fresh home', async () => {
  const coppice = await setUp({ agents: { ROOT: [delegate(['KID', 'KID', 'KID']), 'Done.'], KID: ['Kid.'] } });
  const runs = await Promise.all(Array.from({ length: 8 }, () => coppice.run('ROOT').exited));

  expect(runs.map(({ code, stderr }) => [code, stderr])).toEqual(Array(8).fill([0, '']));
  const { store } = openApp(coppice);
  expect(store.chats.list().map(({ id, state }) => [state, store.agents.count(id)])).toEqual(
    Array(8).fill(['completed', 4]),
  );
  expect(store.db.problems()).toEqual([]);
});

test('a chat that one process runs is not run by a second', async () => {
  const reply = hold();
  const coppice = await setUp({ agents: { ROOT: [reply.reply] } });
  const run = coppice.run('ROOT');
  await reply.reached;
  expect(await coppice.resume().exited).toMatchObject({ code: 2, stderr: expect.stringContaining(`${run.child.pid}`) });
  expect(coppice.requests).toHaveLength(1);
});

test('a process that was replaced while frozen can neither write nor act', async () => {
  const stale = holding({ text: 'From the frozen one.', ...write('stale.txt'), holdAfter: 1 });
  const coppice = await setUp({ agents: { ROOT: inTurn(stale.reply, 'From the new one.') } });
  const live = openApp(coppice);
  const frozen = coppice.run('ROOT', ...FULL);
  await stale.reached;
  // Holding the write lock here makes sure that it is not frozen with it.
  live.store.db.run('UPDATE chats SET renewed_at = 0');
  frozen.signal('SIGSTOP');
  try {
    await live.command('resume', 'ROOT');
    await live.settled();
  } finally {
    frozen.signal('SIGCONT');
  }
  const record = live.store.records.page(live.chat().id);
  stale.release();

  expect(await frozen.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('taken over') });
  expect(live.store.records.page(live.chat().id)).toEqual(record);
  expect([live.agent('ROOT').state, live.result('ROOT')]).toEqual(['completed', 'From the new one.']);
  expect(exists(coppice, 'stale.txt')).toBe(false);
});

test('opening a home twice in one process keeps the locks of the first', async () => {
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  const first = openApp(coppice);
  await first.start();
  await first.settled();
  await openApp(coppice).close();
  // A process that finds no other's lock removes the log as it leaves.
  await coppice.json('list');
  await first.start();
  await first.settled();
  expect(await coppice.json('list')).toHaveLength(2);
});

test("a new chat's first commit holds its agent once, as queued", async () => {
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  const app = openApp(coppice);
  const commits = [];
  app.store.on('commit', ({ agents }) => commits.push([...agents].map(({ state }) => state)));
  const chat = await app.start({ folder: coppice.workspace, text: 'ROOT', settings: { model: coppice.model } });
  await app.settled(chat.id);
  expect(commits[0]).toEqual(['queued']);
});
