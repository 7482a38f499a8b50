// Merges of work that an agent did with git, through the tool and the command line.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, delegate } from '../support/coppice.ts';
import { bash, heard, ISOLATED, inRepository, WRITABLE, write } from './support.ts';

const merge = (id, more) => call('merge_agent', { id, ...more });

test.for(['git checkout -b fix main', 'git checkout main -- .'])("the user's work survives `%s`", async (command) => {
  const coppice = await inRepository({
    files: { 'a.txt': 'committed\n' },
    agents: {
      ROOT: [delegate('KID', ISOLATED), merge('alder'), 'Done.'],
      KID: [bash(`${command}; touch aside; git stash -u -- aside`), write('fix.txt', 'fix\n'), 'Fixed.'],
    },
  });
  for (const name of ['a.txt', 'notes.md']) writeFileSync(join(coppice.workspace, name), 'mine\n');
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(['a.txt', 'notes.md', 'fix.txt'].map((name) => coppice.read(name))).toEqual(['mine\n', 'mine\n', 'fix\n']);
  expect(heard(coppice, 'ROOT')).toContain('A merge leaves out what it stashed');
});

test('a parent, and the user, are told that additions at one place can both be kept, and can do so', async () => {
  const adding = (line) => [bash(`echo ${line} >> list`), 'Added.'];
  const starts = ['ONE', 'TWO', 'THREE'].map((name) => delegate(name, ISOLATED));
  const coppice = await inRepository({
    files: { list: 'zero\n' },
    agents: {
      ROOT: [...starts, merge('alder'), merge('birch'), merge('birch', { keepBoth: true }), 'Done.'],
      ONE: adding('one'),
      TWO: adding('two'),
      THREE: adding('three'),
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT')).toContain('call again with keepBoth');
  expect((await coppice.cli('merge', 'cedar')).stderr).toMatch(/To keep both: .*--keep-both/);
  await coppice.json('merge', 'cedar', '--keep-both');
  expect(coppice.read('list')).toBe('zero\none\ntwo\nthree\n');
});

test("a big file that lasts for a step never enters the user's repository, and one that stays is saved", async () => {
  const coppice = await inRepository({
    agents: {
      ROOT: [delegate('KID', ISOLATED), merge('alder'), 'Done.'],
      KID: [bash('head -c 20M /dev/urandom > dump'), bash('rm dump; head -c 20M /dev/zero > kept'), 'Made.'],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(Number(/^size: (\d+)/m.exec(coppice.git('count-objects', '-v'))[1])).toBeLessThan(1024);
  expect([coppice.read('kept').length, coppice.has('dump')]).toEqual([20 << 20, false]);
});

test('a checkout of the first release, which has only its ref, merges, and undoes', async () => {
  const coppice = await inRepository({
    agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [write('a', 'a'), 'Made.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  rmSync(join(coppice.env.COPPICE_HOME, 'kept'), { recursive: true });
  expect((await coppice.json('merge', 'alder')).changed).toEqual(['a']);
  await coppice.json('undo', 'alder');
  expect(existsSync(join(coppice.workspace, 'a'))).toBe(false);
});
