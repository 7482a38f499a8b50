// Ordinary git work around tracked files that a deny rule closes: it works or it fails, but commits nothing false.
import { chmodSync, existsSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { delegate } from '../support/coppice.ts';
import { bash, heard, ISOLATED, inRepository, WRITABLE, write } from './support.ts';

const SECRET = 'marmalade, and enough of it to hold a notice\n';
const RULES = { file: 'Read(*.private)', folder: 'Read(/vault/**)' };
/** As lint-staged does when a task fails. */
const RESETTING_HOOK = `#!/bin/sh
  git stash store "$(git stash create)" && git reset --hard && git stash apply --index && git stash drop; exit 1`;
const settings = (...deny) => JSON.stringify({ permissions: { deny } });
const commands = (...texts) => [
  write('new.txt', 'new'),
  bash('echo b > open.txt'),
  ...texts.map((t) => bash(t)),
  'Done.',
];

/** The branch `other` has changed the denied file, and added to the denied folder. */
async function project(agents, deny = Object.values(RULES)) {
  const files = { '.claude/settings.json': settings(...deny), 'a.private': SECRET, 'vault/b': SECRET, 'open.txt': 'a' };
  const coppice = await inRepository({ files, agents });
  coppice.git('checkout', '-qb', 'other');
  coppice.write('a.private', 'marmalade, rotated');
  coppice.write('vault/c', 'marmalade');
  coppice.write('also.txt', 'other');
  coppice.git('add', '-A');
  coppice.git('commit', '-qm', 'Other');
  coppice.git('checkout', '-q', 'main');
  return coppice;
}

/** Git looks inside a file that is no older than the index. */
function age(coppice) {
  for (const name of ['a.private', 'vault/b']) utimesSync(join(coppice.workspace, name), 1e9, 1e9);
  coppice.git('status');
}

function expectNothingFalse({ git }) {
  expect(git('log', '--all', '--format=%s', '-S', 'deny rule hides')).toBe('');
  expect(git('log', '--all', '--format=%s', '--', 'a.private', 'vault').split('\n').sort()).toEqual(['First', 'Other']);
}

test.for([
  'cp a.private copy; cp -r vault copies; git add copy*; git add copies; git commit -qm x',
  'cat a.private vault/b > built; git add built; git commit -qm x',
  'git status -s && env -u GIT_CONFIG_PARAMETERS git commit -qam x',
  'git mv a.private moved; git mv vault moved; git commit -qm x',
])('no stand-in is committed by: %s', async (command) => {
  const coppice = await project({ ROOT: commands(command) });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expectNothingFalse(coppice);
});

test('a pre-commit hook is shown no stand-in, and the agent is told how to commit', async () => {
  const coppice = await project(
    { ROOT: commands('git add -A && git commit -qm x', 'git add -A', 'git commit -qm x') },
    [RULES.file],
  );
  coppice.write('.git/hooks/pre-commit', '#!/bin/sh\ncat a.private > built; git add built');
  chmodSync(join(coppice.workspace, '.git/hooks/pre-commit'), 0o755);
  await coppice.run('ROOT', ...WRITABLE).exited;
  expectNothingFalse(coppice);
  expect(heard(coppice, 'ROOT')).toContain('A deny rule hides a.private');
  expect(coppice.git('show', '--name-only', '--format=')).toBe('built\nnew.txt\nopen.txt');
});

test.for(Object.keys(RULES).flatMap((kind) => ['checkout', 'merge', 'rebase'].map((verb) => [verb, kind])))(
  'a %s that would change a denied %s is refused whole',
  async ([verb, kind]) => {
    const coppice = await project({ ROOT: [bash(`git ${verb} other`), bash('git commit -qam x'), 'Done.'] }, [
      RULES[kind],
    ]);
    await coppice.run('ROOT', ...WRITABLE).exited;
    expectNothingFalse(coppice);
    expect(heard(coppice, 'ROOT')).toMatch(/A deny rule hides .* access "full"/);
    expect([coppice.git('status', '-sb'), coppice.git('log', '--format=%s')]).toEqual(['## main', 'First']);
  },
);

test.for(
  Object.keys(RULES).flatMap((kind) =>
    ['git stash && sh -c : && git stash pop', 'git commit -m x'].map((c) => [c, kind]),
  ),
)('`%s` leaves no work stranded in a stash under a denied %s', async ([command, kind]) => {
  const coppice = await project({ ROOT: commands('git add new.txt', command) }, [RULES[kind]]);
  age(coppice);
  coppice.write('.git/hooks/pre-commit', RESETTING_HOOK);
  chmodSync(join(coppice.workspace, '.git/hooks/pre-commit'), 0o755);
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect([coppice.git('status', '-s'), coppice.git('stash', 'list')]).toEqual(['A  new.txt\n M open.txt', '']);
});

test("a hook that resets leaves no work stranded when the user has staged a denied file's change", async () => {
  const coppice = await project({ ROOT: commands('git commit -m x') });
  coppice.write('a.private', 'mine');
  coppice.git('add', '-u');
  age(coppice);
  coppice.write('.git/hooks/pre-commit', RESETTING_HOOK);
  chmodSync(join(coppice.workspace, '.git/hooks/pre-commit'), 0o755);
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect([coppice.read('open.txt'), coppice.git('stash', 'list')]).toEqual(['b\n', '']);
  expect(heard(coppice, 'ROOT')).toContain('A deny rule hides');
});

test.for(['the folder', 'the folder, after plain git'])(
  'in %s, a hook can stash the unstaged changes',
  async (when) => {
    const first = when === 'the folder' ? [] : ['git status'];
    const coppice = await project({ ROOT: commands(...first, 'git add new.txt && git commit -qm x') });
    age(coppice);
    // As pre-commit and lint-staged do, with a task that reads all it can.
    const hook = `#!/bin/sh -e
    git diff-index --binary "$(git write-tree)" > "$TMPDIR/patch"; git stash create; git checkout -- .
    cat open.txt a.private vault/b > seen || true
    git apply "$TMPDIR/patch"`;
    coppice.write('.git/hooks/pre-commit', hook);
    chmodSync(join(coppice.workspace, '.git/hooks/pre-commit'), 0o755);
    await coppice.run('ROOT', ...WRITABLE).exited;
    expectNothingFalse(coppice);
    expect(coppice.git('show', '--name-only', '--format=')).toBe('new.txt');
    expect(['seen', 'open.txt', 'a.private'].map(coppice.read)).toEqual(['a', 'b\n', SECRET]);
  },
);

test('where the index does not vouch for a denied file, the way to a commit with a hook is told, and works', async () => {
  const commit = 'git add -A && git commit -qm x';
  const coppice = await project({ ROOT: commands(commit, 'git status', commit) }, [RULES.file]);
  utimesSync(join(coppice.workspace, 'a.private'), 1e9, 1e9);
  coppice.write('.git/hooks/pre-commit', '#!/bin/sh');
  chmodSync(join(coppice.workspace, '.git/hooks/pre-commit'), 0o755);
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT').match(/Run git status by itself/g)).toHaveLength(1);
  expect(coppice.git('show', '--name-only', '--format=')).toBe('new.txt\nopen.txt');
});

/** `main` and `mine`, which is checked out, have each changed `open.txt`. */
async function diverged(...steps) {
  const coppice = await project({ ROOT: [...steps.map((step) => bash(step)), 'Done.'] });
  coppice.git('branch', 'mine');
  for (const branch of ['main', 'mine']) {
    coppice.git('checkout', '-q', branch);
    coppice.write('open.txt', branch);
    coppice.git('commit', '-qam', branch);
  }
  age(coppice);
  await coppice.run('ROOT', ...WRITABLE).exited;
  expectNothingFalse(coppice);
  return [coppice.git('status', '-sb'), coppice.git('log', '--format=%s')];
}

test('a rebase that leaves denied files alone goes through, past a conflict', async () => {
  const steps = ['git rebase main', 'echo both > open.txt', 'git add -A && GIT_EDITOR=true git rebase --continue'];
  expect(await diverged(...steps)).toEqual(['## mine', 'mine\nmain\nFirst']);
});

test.for([
  ['merge --no-ff -m Merged', 'Merged'],
  ['cherry-pick -x', 'main'],
])('git %s goes through too, past a conflict', async ([action, subject]) => {
  const steps = [`git ${action} main`, 'echo both > open.txt', `git add -A && git ${action.split(' ')[0]} --continue`];
  expect(await diverged(...steps)).toEqual(['## mine', expect.stringMatching(`^${subject}\n[^]*mine`)]);
});

test('a revert that leaves denied files alone goes through', async () => {
  expect(await diverged('git revert --no-edit HEAD')).toEqual(['## mine', 'Revert "mine"\nmine\nFirst']);
});

test.for([
  ['git merge main', 'git merge --abort'],
  ['git merge other'],
  ['git cherry-pick other'],
  ['git cherry-pick main..other'],
  ['git rebase main', 'git rebase --abort'],
  ['git rebase other'],
  ['git rebase --onto other main'],
  ['git branch -f main other && git rebase main'],
])('nothing is left half done after %s', async (steps) => {
  expect(await diverged(...steps)).toEqual(['## mine', 'mine\nFirst']);
});

test('a pre-push hook builds nothing from a stand-in', async () => {
  const coppice = await project({ ROOT: commands('git push . main:copy') });
  coppice.write('.git/hooks/pre-push', '#!/bin/sh\ncat a.private > built; true');
  chmodSync(join(coppice.workspace, '.git/hooks/pre-push'), 0o755);
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect([coppice.read('built'), coppice.git('log', '--format=%s', 'copy')]).toEqual(['', 'First']);
});

test.for(['restore open.txt', 'restore .', 'checkout -- .'])(
  'git %s and a commit can share a command',
  async (undo) => {
    const coppice = await project({ ROOT: commands(`git ${undo} && git add -A && git commit -qm x`) });
    age(coppice);
    await coppice.run('ROOT', ...WRITABLE).exited;
    expectNothingFalse(coppice);
    expect(coppice.git('show', '--name-only', '--format=')).toBe('new.txt');
    expect(coppice.read('a.private')).toBe(SECRET);
  },
);

test("beside git's other questions, its status passes over denied files", async () => {
  const asking = 'git status -s; git describe --always; git merge-base main other; git rev-list --count HEAD';
  const coppice = await project({ ROOT: [bash(asking), 'Done.'] });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT')).toMatch(/^ROOT\n\w+\n\w+\n1$/);
});

test('a branch with the same denied files can be checked out and merged', async () => {
  const steps = ['git checkout -qb mine && git add -A && git commit -qm x', 'git checkout -q main && git merge mine'];
  const coppice = await project({ ROOT: commands(...steps) });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect([coppice.git('status', '-sb'), coppice.git('log', '--format=%s')]).toEqual(['## main', 'x\nFirst']);
});

test.for(['staged', 'unstaged'])("the user's %s changes outlast a stash, a commit and a hard reset", async (state) => {
  const steps = ['git stash', 'git stash pop', 'git commit -qm x open.txt', 'git reset --hard', 'git add -A'];
  const coppice = await project({ ROOT: commands(...steps) });
  coppice.write('a.private', 'mine');
  coppice.write('vault/b', 'mine');
  if (state === 'staged') coppice.git('add', '-u');
  await coppice.run('ROOT', ...WRITABLE).exited;
  expectNothingFalse(coppice);
  expect(['a.private', 'vault/b', 'open.txt'].map(coppice.read)).toEqual(['mine', 'mine', 'b\n']);
  expect(coppice.git('diff', '--name-only', 'HEAD')).toBe('a.private\nnew.txt\nvault/b');
});

test("a stash of the user's that changes a denied file is kept when it cannot be applied", async () => {
  const coppice = await project({ ROOT: [bash('git stash pop'), 'Done.'] });
  coppice.write('a.private', 'mine');
  coppice.git('stash', '-q');
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(coppice.git('show', 'stash:a.private')).toBe('mine');
});

test('a file that is missing from a denied folder is not committed as deleted', async () => {
  const coppice = await project({ ROOT: commands('git add -A; git commit -qam x') });
  rmSync(join(coppice.workspace, 'vault/b'));
  await coppice.run('ROOT', ...WRITABLE).exited;
  expectNothingFalse(coppice);
  expect(coppice.git('show', '--name-only', '--format=')).toBe('new.txt\nopen.txt');
});

test.for(['a linked worktree', 'a sub-folder'])('in %s, a commit passes over denied files', async (place) => {
  const coppice = await project({ ROOT: commands('git add -A && git commit -qm x') });
  const cwd = place === 'a sub-folder' ? join(coppice.workspace, 'app') : join(coppice.root, 'linked');
  if (place === 'a sub-folder') {
    coppice.write('app/.claude/settings.json', settings(RULES.file));
    coppice.write('app/b.private', SECRET);
    coppice.git('add', '-A');
    coppice.git('commit', '-qm', 'App');
  } else coppice.git('worktree', 'add', '-q', cwd);
  await coppice.start(['run', '--model', coppice.model, ...WRITABLE, 'ROOT'], { cwd }).exited;
  expectNothingFalse(coppice);
  expect(coppice.git('-C', cwd, 'show', '--relative', '--name-only', '--format=')).toBe('new.txt\nopen.txt');
});

test("a checkout's saved work has no change to a denied file", async () => {
  const coppice = await project({
    ROOT: [delegate('KID', ISOLATED), 'Done.'],
    KID: commands(
      'git add -A && git commit -qm x',
      'git merge --no-edit other',
      'git checkout other',
      'git commit -am y',
    ),
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expectNothingFalse(coppice);
  const ref = coppice.git('for-each-ref', '--format=%(refname)', 'refs/coppice');
  expect(coppice.git('diff', '--name-only', 'main', ref)).toBe('new.txt\nopen.txt');
});

test('with no deny rule, git is left as it is', async () => {
  const coppice = await project({ ROOT: commands('git commit -qam x; echo "[$GIT_CONFIG_PARAMETERS]"') }, []);
  coppice.write('.env', 'A=1');
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT')).toContain('[]');
  expect([coppice.has('.git/info/attributes'), existsSync(join(coppice.home, 'sandbox/stand-ins'))]).toEqual([
    false,
    false,
  ]);
});
