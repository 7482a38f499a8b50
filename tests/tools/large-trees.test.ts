import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { applyAll } from '../../src/tools/checkout/apply.ts';
import { gitOn } from '../../src/tools/checkout/git.ts';
import { copyIndex } from '../../src/tools/checkout/index-file.ts';
import { readStatus } from '../../src/tools/checkout/status.ts';
import { amendTree, writeTree } from '../../src/tools/checkout/write-tree.ts';
import { world } from './support.ts';

const FILES = { a: 'a\n', 'dos.txt': 'one\r\n', 'in/b': 'b\n', 'in/deep/c': 'c\n', 'other/d': 'd\n' };
const SUBMODULE = 'git init -q lib; git -C lib commit -q --allow-empty -m 1; git add lib 2>&1; git commit -qm Lib';
const MOVE_SUBMODULE = 'git -C lib commit -q --allow-empty -m 2';

test.each([
  ['true', ''],
  ['echo x > a; echo x > in/new; rm in/deep/c; chmod +x other/d', 'M a, D in/deep/c, A in/new, M other/d'],
  ['git mv in/deep moved; echo x > a; git add a; echo a > a', 'D in/deep/c, A moved/c'],
  ['rm -r a in; mkdir a; echo x > a/x; ln -s other in', 'D a, A a/x, A in, D in/b, D in/deep/c'],
  ['git rm -q --cached a other/d; echo d > .gitignore', 'A .gitignore, D other/d'],
  ['echo x > x; echo y > y; echo z > z; git add -N x y; git add z; rm y z', 'A x'],
  ['echo x > ./\'-a, "b"\\\n é\'; git add .; echo y | tee -a ./-a*', 'A -a, "b"\\\n é'],
  ['rm -r ./*', 'D a, D dos.txt, D in/b, D in/deep/c, D other/d'],
  ['echo "* text=auto" > .gitattributes; touch -d yesterday dos.txt; echo x >> dos.txt', 'A .gitattributes, M dos.txt'],
  ['git config core.fileMode false; git update-index --chmod=+x a; echo x > a', 'M a'],
  [`${SUBMODULE}; ${MOVE_SUBMODULE}`, ''],
  [`${SUBMODULE}; ${MOVE_SUBMODULE}; git add lib`, 'M lib'],
  [`${SUBMODULE}; rm -rf lib`, ''],
  [`${SUBMODULE}; rm -rf lib; echo x > lib`, 'T lib'],
])("after `%s`, the head's tree is amended to the one that the whole index gives", async (script, changes) => {
  const w = world(FILES);
  w.commitAll();
  execFileSync('sh', ['-ec', script], { cwd: w.root, env: w.host.env });
  const repository = join(w.root, '.git');
  const look = () => [w.git('for-each-ref'), readdirSync(repository), readdirSync(join(repository, 'objects/pack'))];
  const before = look();
  const using = (index) => gitOn(w.host, repository, w.root).with({ GIT_INDEX_FILE: join(w.base, index) });
  copyIndex(join(repository, 'index'), join(w.base, 'whole'));
  const status = await readStatus(using('whole'));
  const files = [...status.changed, ...status.untracked, 'gone-meanwhile'];

  const tree = await amendTree(using('empty'), status, files);
  expect(tree).toBe(await writeTree(using('whole'), status, files));
  const listed = w.git('diff-tree', '-r', '-z', '--name-status', 'HEAD', tree);
  expect([...listed.matchAll(/(.)\0(.*?)\0/gs)].map(([, how, name]) => `${how} ${name}`).join(', ')).toBe(changes);
  expect(look()).toEqual(before);
});

test('a status with a conflict names no head to amend', async () => {
  const w = world(FILES);
  w.commitAll();
  const script = 'echo 1 > a; git stash -q; echo 2 > a; git commit -qam Two; ! git stash pop';
  execFileSync('sh', ['-ec', script], { cwd: w.root, env: w.host.env });
  expect(await readStatus(gitOn(w.host, join(w.root, '.git'), w.root))).toMatchObject({
    head: undefined,
    changed: ['a'],
  });
});

test('a merge that meets a conflict midway leaves none of its files or folders', async () => {
  const w = world(FILES);
  const before = readdirSync(w.root);
  const names = [...Array.from({ length: 40 }, (_, n) => `new/deep/${n}`), 'late'];
  const after = { content: Buffer.from('x'), kind: 'file' as const };
  const writes = names.map((name) => ({ path: join(w.root, name), before: null, after }));
  const journal = { keep: async () => {}, beforeWrites: () => writeFileSync(join(w.root, 'late'), "the user's") };
  const { conflicts } = await applyAll(w.host, writes, [], journal);
  expect(conflicts).toMatchObject([{ path: join(w.root, 'late') }]);
  expect(readdirSync(w.root).sort()).toEqual([...before, 'late'].sort());
});
