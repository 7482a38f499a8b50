import { watch } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { delegate, setUp } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { bash, ISOLATED, WRITABLE, withGit } from './support.ts';

test('a file of several megabytes is merged by its lines, shown as a diff, and taken back', async () => {
  const lines = Array.from({ length: 300_000 }, (_, n) => `line ${n}\n`).join('');
  const agents = {
    ROOT: [delegate('KID', ISOLATED), 'Done.'],
    KID: [bash("perl -pi -e 's/^line 1$/changed/' large.txt"), 'Changed.'],
  };
  const coppice = withGit(await setUp({ files: { 'large.txt': lines }, agents }));
  await coppice.run('ROOT', ...WRITABLE).exited;
  const { id, children } = await coppice.show();
  const users = `${lines}the user's\n`;
  coppice.write('large.txt', users);

  await coppice.json('merge', children[0].id);
  expect(coppice.read('large.txt') === users.replace('line 1\n', 'changed\n')).toBe(true);
  const heading = 'diff --git a/large.txt b/large.txt\n--- a/large.txt\n+++ b/large.txt\n';
  const hunk = '@@ -1,5 +1,5 @@\n line 0\n-line 1\n+changed\n line 2\n line 3\n line 4\n';
  expect((await coppice.cli('diff', id)).stdout).toBe(heading + hunk);
  await coppice.json('undo', children[0].id);
  expect(coppice.read('large.txt') === users).toBe(true);
});

test('the API gives a diff of megabytes whole, with each secret in it masked', async () => {
  const secret = 'hV7sQ2mXp9LkR4tZw8Nb';
  const line = `🌳🌳🌳🌳 ${secret} "quoted"`;
  const agents = {
    ROOT: [delegate('KID', ISOLATED), 'Done.'],
    KID: [bash('yes "🌳🌳🌳🌳 $DEPLOY_TOKEN \\"quoted\\"" | head -n 100000 > large.txt'), 'Written.'],
  };
  const bench = withGit(await startWorkbench({ agents, env: { DEPLOY_TOKEN: secret } }));
  const { id } = await bench.startChat('ROOT', { permissions: 'workspace' });
  await bench.until(id, 'completed');
  const [, kid] = await bench.api(`GET /chats/${id}/agents`);

  const [{ patch }] = (await bench.api(`GET /agents/${kid.id}/changes`)).files;
  const added = patch.trimEnd().split('\n').slice(6);
  expect([added.length, ...new Set(added)]).toEqual([100_000, `+${line.replace(secret, '[redacted:DEPLOY_TOKEN]')}`]);
});

test('a merge or an undo that is killed midway can be finished, or taken back', async () => {
  const names = Array.from({ length: 400 }, (_, n) => `many/${n}.txt`);
  const agents = {
    ROOT: [delegate('KID', ISOLATED), 'Done.'],
    KID: [bash('for file in many/*; do echo new > $file; done'), 'Changed.'],
  };
  const coppice = withGit(await setUp({ files: Object.fromEntries(names.map((name) => [name, 'old\n'])), agents }));
  await coppice.run('ROOT', ...WRITABLE).exited;
  const [{ id }] = (await coppice.show()).children;
  const contents = () => [...new Set(names.map((name) => coppice.read(name)))].sort();

  async function killMidway(command) {
    const run = coppice.start([command, id]);
    const watcher = watch(join(coppice.workspace, 'many'), (_, name) => name.endsWith('.txt') && run.signal('SIGKILL'));
    await run.exited;
    watcher.close();
  }

  for (const [killed, next, content] of [
    ['merge', 'undo', 'old\n'],
    ['merge', 'merge', 'new\n'],
    ['undo', 'undo', 'old\n'],
  ]) {
    await killMidway(killed);
    expect((await coppice.json(next, id)).conflicts).toEqual([]);
    expect(contents()).toEqual([content]);
  }
});
