import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { lastOf, look, openApp, reportsIn } from '../runtime/driving.ts';
import { BIN, delegate, setUp } from '../support/coppice.ts';

/** The CLI in a process whose files cannot grow past this size, so that the kernel refuses its writes. */
const cramped = (kilobytes) => ['bash', '-c', `ulimit -f ${kilobytes}; exec "$@"`, 'bash', process.execPath, BIN];

test('a disk that fills up stops the run clearly, and what was committed opens and goes on', async () => {
  const wordy = ({ step }) => (step < 12 ? { text: 'word '.repeat(4000), ...look(`*.${step}`) } : 'Kid.');
  const coppice = await setUp({ agents: { ROOT: [delegate(['KID-1', 'KID-2']), 'Done.'], KID: wordy } });
  const full = await coppice.start(['run', '--json', '--model', coppice.model, 'ROOT'], { command: cramped(900) })
    .exited;

  expect(full).toMatchObject({ code: 1, done: { state: 'interrupted' } });
  expect(full.stderr.trim().split('\n')).toEqual([expect.stringMatching(/Cannot write to .*disk is full.*--resume/)]);
  expect((await coppice.show()).children).toMatchObject([{ state: 'interrupted' }, { state: 'interrupted' }]);
  expect(await coppice.resume().exited).toMatchObject({ code: 0, result: 'Done.' });
  expect(reportsIn(lastOf(coppice, 'ROOT')).map(({ state }) => state)).toEqual(['completed', 'completed']);
  expect(openApp(coppice).store.db.problems()).toEqual([]);
});

test('a server whose database fills up goes on, without a restart, once there is room', async () => {
  const wordy = ({ step }) => (step < 6 ? { text: 'word '.repeat(4000), ...look(`*.${step}`) } : 'Child.');
  const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: wordy } });
  const live = openApp(coppice);
  const { db } = live.store;
  db.get(`PRAGMA max_page_count = ${db.get('PRAGMA page_count').page_count + 20}`);
  await live.start();
  await expect(live.settled()).rejects.toThrow('disk is full');

  db.get('PRAGMA max_page_count = 1000000');
  await live.command('resume', 'ROOT');
  expect((await live.settled()).state).toBe('completed');
  expect(live.endings('CHILD')).toMatchObject([{ state: 'completed', facts: { toolCalls: 6 } }]);
});

test('a disk that is full from the start is named, and the home works once there is room', async () => {
  const coppice = await setUp({ agents: { ROOT: ['Done.'] } });
  const full = await coppice.start(['run', '--model', coppice.model, 'ROOT'], { command: cramped(8) }).exited;

  expect([full.code, coppice.requests]).toEqual([1, []]);
  expect(full.stderr.trim().split('\n')).toEqual([expect.stringMatching(/coppice\.db.*disk is full/)]);
  expect((await coppice.run('ROOT').exited).code).toBe(0);
});

test('a file that is no database is named and left alone', async () => {
  const coppice = await setUp();
  const path = join(coppice.home, 'coppice.db');
  mkdirSync(coppice.home);
  writeFileSync(path, 'Not a database. '.repeat(100));
  expect(await coppice.cli('list')).toMatchObject({ code: 1, stderr: expect.stringContaining(path) });
  expect(readFileSync(path, 'utf8')).toBe('Not a database. '.repeat(100));
});

test("a newer Coppice's database is refused", async () => {
  const coppice = await setUp();
  await coppice.cli('list');
  const db = new Sqlite(join(coppice.home, 'coppice.db'));
  db.pragma('user_version = 999');
  db.close();
  expect(await coppice.cli('list')).toMatchObject({ code: 2, stderr: expect.stringContaining('newer Coppice') });
});

test('the database is private, holds a result once and holds no key', async () => {
  const result = `A result that is stored once. ${'Filler. '.repeat(30)}`;
  const coppice = await setUp({ agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [result] } });
  await coppice.run('ROOT').exited;

  const path = join(coppice.home, 'coppice.db');
  const stored = readFileSync(path, 'latin1');
  expect([statSync(coppice.home).mode & 0o777, statSync(path).mode & 0o777]).toEqual([0o700, 0o600]);
  expect(stored.split('A result that is stored once.')).toHaveLength(2);
  expect(stored).not.toContain(coppice.env.ANTHROPIC_API_KEY);
});
