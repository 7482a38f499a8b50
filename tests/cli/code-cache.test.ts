import { cpSync, existsSync, readdirSync, realpathSync, statSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, delegate, setUp } from '../support/coppice.ts';

test('compiled code is kept from a run that did not fail, and serves the next even if V8 was tuned', async () => {
  const crowd = Array.from({ length: 20 }, () => 'CHILD');
  const coppice = await setUp({ agents: { ROOT: [delegate(crowd), 'Done.'], CHILD: ['Done.'] } });
  const dist = join(coppice.root, 'dist');
  cpSync(join(BIN, '..'), dist, { recursive: true, filter: (path) => !['web', '.cache'].includes(basename(path)) });
  symlinkSync(realpathSync(join(BIN, '../../node_modules')), join(coppice.root, 'node_modules'));
  const command = [process.execPath, join(dist, 'coppice.cjs')];
  const run = async (model) =>
    (await coppice.start(['run', '--model', model, '--set', 'budget.askAboveUsd=100', 'ROOT'], { command }).exited)
      .code;
  const cache = join(dist, '.cache/run');
  // A cache that V8 rejects is replaced by a new file.
  const inode = () =>
    statSync(
      join(
        cache,
        readdirSync(cache).find((name) => name.startsWith('app.cjs')),
      ),
    ).ino;

  expect(await run('nobody/nothing')).toBe(2);
  expect(existsSync(cache)).toBe(false);
  expect(await run(coppice.model)).toBe(0);
  const first = inode();
  expect(await run(coppice.model)).toBe(0);
  expect(inode()).toBe(first);
});
