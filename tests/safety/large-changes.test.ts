import { expect, test } from 'vitest';
import { delegate, setUp } from '../support/coppice.ts';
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
