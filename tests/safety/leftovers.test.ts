import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../src/time/day.ts';
import { namesIn } from '../../src/tools/local/temp.ts';
import { delegate } from '../support/coppice.ts';
import { put } from '../tools/support.ts';
import { bash, ISOLATED, inRepository, WRITABLE, write } from './support.ts';

const MANY = Object.fromEntries(Array.from({ length: 1200 }, (_, n) => [`many/file${n}`, '']));

/** Runs an isolated agent, and kills Coppice as soon as git has done a command that matches `when`. */
async function killed(when, command, files = {}) {
  const coppice = await inRepository({
    files: { '.gitignore': '.env\n*.log\n', ...files },
    agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [bash(command), 'Made.'], LATER: ['Hello.'] },
  });
  coppice.write('.env', 'TOKEN=private');
  const bin = join(coppice.home, '../bin');
  const git = `#!/bin/sh
    PATH='${process.env.PATH}' git "$@"; status=$?
    case "$* $(cat "$GIT_WORK_TREE/new.txt" 2>/dev/null)" in ${when}) kill -9 $PPID;; esac; exit $status`;
  put(bin, { git });
  fs.chmodSync(join(bin, 'git'), 0o755);
  const args = ['run', '--model', coppice.model, ...WRITABLE, 'ROOT'];
  await coppice.start(args, { env: { PATH: `${bin}:${process.env.PATH}` } }).exited;
  const left = (folder) => namesIn(join(coppice.home, folder));
  const sweep = () => coppice.run('LATER').exited;
  function sql(statement) {
    const db = new Sqlite(join(coppice.home, 'coppice.db'));
    db.exec(statement);
    db.close();
  }
  const work = () =>
    coppice.git('show', `${coppice.git('for-each-ref', '--format=%(refname)', 'refs/coppice')}:new.txt`);
  return { coppice, left, sweep, sql, work };
}

const SAVING = '*" status "*work';
const LONG_AGO = `UPDATE chats SET updated_at = updated_at - ${4 * DAY_MS}`;

test.each([
  ['reads the parent', '*" status "*--ignored=matching*'],
  ['is half built', '*" read-tree "*'],
  ['is built, but on no record', '*" update-ref "*'],
  ['is being cleaned for the next agent', '*" diff-files "*'],
])('a kill while a checkout %s leaves nothing after the next run', { timeout: 120_000 }, async (_, when) => {
  const { left, sweep } = await killed(when, 'echo work > new.txt', MANY);
  const all = () => [...left('checkouts'), ...left('tmp')];
  expect(all()).not.toEqual([]);
  await sweep();
  await expect.poll(all, { timeout: 20_000 }).toEqual([]);
});

test('the checkout of a killed chat waits for a resume, and is saved and removed once it is old', async () => {
  const { left, sweep, sql, work } = await killed(SAVING, 'echo work > new.txt');
  await sweep();
  expect(left('checkouts')).toHaveLength(1);
  sql(LONG_AGO);
  await sweep();
  expect([left('checkouts'), work()]).toEqual([[], 'work']);
});

test("one whose chat is gone stays for what git cannot save, without the user's ignored files", async () => {
  const { coppice, left, sweep, sql, work } = await killed(SAVING, 'echo work > new.txt; echo found > notes.log');
  sql('DELETE FROM checkouts');
  await sweep();
  const names = left(`checkouts/${left('checkouts')[0]}/files/workspace`);
  expect([names.includes('notes.log'), names.includes('.env'), work()]).toEqual([true, false, 'work']);
  expect(coppice.read('.env')).toBe('TOKEN=private');
});

function sweepAfter(coppice, days) {
  put(coppice.root, { 'later.cjs': `const { now } = Date; Date.now = () => now() + ${days * DAY_MS};` });
  const env = { NODE_OPTIONS: `--require ${join(coppice.root, 'later.cjs')}` };
  return coppice.start(['run', '--model', coppice.model, 'LATER'], { env }).exited;
}

test.for([
  ['goes once what a command made is past its retention', bash('mkdir out; echo x > out/app'), 90, 0],
  ['stays while retention is off', bash('mkdir out; echo x > out/app'), 'always', 1],
  ['stays for what a file tool wrote', write('out/plan.md', 'x'), 90, 1],
])('a checkout with ignored files %s', async ([, step, retention, count]) => {
  const coppice = await inRepository({
    files: { '.gitignore': 'out\n' },
    agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [step, 'Made.'], LATER: ['Hello.'] },
  });
  await coppice.run('ROOT', ...WRITABLE, '--set', `retention.days=${retention}`).exited;
  async function leftAfter(days) {
    await sweepAfter(coppice, days);
    return namesIn(join(coppice.home, 'checkouts')).length;
  }
  expect([await leftAfter(89), await leftAfter(91)]).toEqual([1, count]);
});

test("a chat's own checkout keeps the ignored files that its user put there, however old", async () => {
  const coppice = await inRepository({
    files: { '.gitignore': '.env\n' },
    agents: { ROOT: [write('a.txt', 'a'), 'Done.'], LATER: ['Hello.'] },
  });
  await coppice.run('ROOT', ...WRITABLE, '--checkout').exited;
  const all = join(coppice.home, 'checkouts');
  const top = join(all, dirname(fs.readdirSync(all, { recursive: true }).find((path) => path.endsWith('/a.txt'))));
  put(top, { '.env': 'TOKEN=mine' });
  await sweepAfter(coppice, 91);
  expect(coppice.read(join(top, '.env'))).toBe('TOKEN=mine');
});

test.each([
  ['stays if it has work', SAVING, 1],
  ['goes if it has none', '*" update-ref "*', 0],
])('one whose repository is gone %s', async (_, when, count) => {
  const { coppice, left, sweep, sql } = await killed(when, 'echo work > new.txt');
  expect(left('checkouts')).toHaveLength(1);
  fs.rmSync(join(coppice.workspace, '.git'), { recursive: true });
  sql(LONG_AGO);
  await sweep();
  expect(left('checkouts')).toHaveLength(count);
});
