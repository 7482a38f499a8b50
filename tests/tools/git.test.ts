// Git behaves in the sandbox, and in a private checkout, as it does in the user's folder.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { localWorkspace } from '../../src/tools/index.ts';
import { project } from './project.ts';
import { put } from './support.ts';

const UPSTREAM = 'git clone -q --bare . ../upstream && git remote add origin ../upstream && git fetch -q';
const REFUSING_HOOK = '#!/bin/sh\necho "lint says no"; exit 1\n';

describe.for([
  ['at the project path', {}],
  ['at a path of its own', { fallback: true }],
])('a checkout %s', ([, options]) => {
  test('has the remotes, and follows the upstream of the branch that it was cut from', async () => {
    const p = project({ a: '' }, options);
    p.sh(`${UPSTREAM} && git branch -qu origin/main && git remote set-head origin main`);
    const { output } = await p.isolated();
    const asked = 'git pull -q && git rev-parse --abbrev-ref @{u} && git symbolic-ref --short refs/remotes/origin/HEAD';
    expect(await output(asked)).toBe('origin/main\norigin/main');
  });

  test.for([
    ['in .git', 'cp check .git/hooks/pre-commit'],
    ['linked to a tracked file', 'ln -s ../../check .git/hooks/pre-commit'],
    ['in core.hooksPath', 'mkdir .husky; cp check .husky/pre-commit; git config core.hooksPath .husky'],
    ['at an absolute path', 'mkdir .husky; cp check .husky/pre-commit; git config core.hooksPath "$PWD/.husky"'],
  ])('runs a hook %s for the agent, and not for Coppice', async ([, install]) => {
    const p = project({ a: '', check: REFUSING_HOOK }, options);
    p.sh(`chmod +x check; ${install}`);
    const { output, checkout } = await p.isolated();
    expect(await output('echo work > a; git commit -qam work')).toMatch(/^lint says no/);
    expect((await p.merge(checkout)).changed).toEqual([join(p.root, 'a')]);
  });

  test('runs a required filter whose key is in the git folder', async () => {
    const p = project({ a: '' }, { ...options, trusted: true });
    const filter = 'test -f "$(git rev-parse --git-dir)/git-crypt/keys/default" && tr a-z n-za-m';
    for (const name of ['clean', 'smudge']) p.git('config', `filter.crypt.${name}`, filter);
    p.git('config', 'filter.crypt.required', 'true');
    put(p.root, { '.git/git-crypt/keys/default': 'dummy', '.gitattributes': 'conf filter=crypt\n', conf: 'blue\n' });
    p.commitAll();
    const { output, checkout } = await p.isolated();
    expect(await output('cat conf; echo red > conf; git commit -qam red; git cat-file -p HEAD:conf')).toBe('blue\nerq');
    await p.merge(checkout);
    expect(p.text('conf')).toBe('red\n');
  });

  test('has the identity and settings of included files, but nothing of a closed one', async () => {
    const p = project({ 'team.conf': '[alias]\nhello = "!echo \\"hi; there\\""\n' }, options);
    put(p.user, { work: '[user]\nemail = work@example.com\n', '.ssh/tokens': '[http]\nextraHeader = canary\n' });
    put(p.root, { '.git/more': '[user]\nname = Included\n' });
    p.git('config', '--global', `includeIf.gitdir:${p.root}/.path`, '~/work');
    for (const path of ['../team.conf', 'more', '~/.ssh/tokens']) p.git('config', '--add', 'include.path', path);
    p.git('config', 'odd.a "b".c\\.key', ' #two\nlines\\ ');
    const { output } = await p.isolated();
    expect(await output('git config user.name; git config user.email; git hello')).toBe(
      'Included\nwork@example.com\nhi; there',
    );
    expect(await output('git config --get-regexp ^odd; echo .')).toBe('odd.a "b".c\\.key  #two\nlines\\ \n.');
    expect(await output('git config --list; cat .git/config')).not.toContain('canary');
  });

  test("has a linked worktree's own settings and sparse patterns", async () => {
    const p = project({ 'web/a': '', 'mobile/b': '' }, options);
    p.sh(
      'git worktree add -q ../linked; cd ../linked; git sparse-checkout set web; git config --worktree user.name Me',
    );
    const { output } = await p.isolated('ash', { from: join(p.base, 'linked') });
    expect(await output('ls; git status --short; git config user.name')).toBe('web\nMe');
  });
});

test('what is denied in the git folder is closed by each of its paths', async () => {
  const p = project({ a: '' }, { settings: { 'sandbox.denyRead': ['.git/git-crypt'] } });
  put(p.root, { '.git/git-crypt/key': 'canary' });
  const { output } = await p.isolated();
  const everywhere =
    'cat .git/git-crypt/key; for at in $(cat .git/objects/info/alternates); do cat $at/../git-crypt/key; done';
  expect(await output(everywhere)).toMatch(/^(cat: .*No such file.*\n){3}/);
});

test('git works beside a submodule', async () => {
  const p = project({ a: '' });
  p.sh(
    'git clone -q . ../library && git -c protocol.file.allow=always submodule -q add ../library && git commit -qm sub',
  );
  p.git('config', 'submodule.recurse', 'true');
  const { output } = await p.isolated();
  expect(await output('echo b > a; git status --short && git commit -qam b && git switch -q main && ls library')).toBe(
    ' M a\na',
  );
});

test('a sparse, partial clone stays so, with uncommitted work wherever it lies, also once it is rebuilt', async () => {
  const p = project({ 'web/a': 'a\n', 'mobile/b': 'b\n' });
  p.sh(`git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse "file://$PWD" ../part
    cd ../part; git sparse-checkout set web; mkdir notes; echo mine > notes/n`);
  const from = join(p.base, 'part');
  const { output, checkout } = await p.isolated('ash', { from });
  expect(await output('ls; git status --short; echo new > web/a; git commit -qam new')).toBe('notes\nweb');
  expect((await p.checkouts.remove(checkout)).unsaved).toEqual([]);
  await p.checkouts.open(checkout);
  expect(fs.readdirSync(checkout.top)).toEqual(['.git', 'notes', 'web']);
  expect((await p.merge(checkout)).changed).toEqual([join(from, 'web/a')]);
});

describe('in the sandbox', () => {
  const agentIn = (p, root) => p.agent('ash', { mode: 'workspace', workspace: localWorkspace({ ...p.host, root }) });

  test.for([
    ['an SSH key', 'git config gpg.format ssh; git config user.signingKey ~/.ssh/key.pub'],
    ['GnuPG', 'git config user.signingKey nobody'],
  ])('a commit that cannot be signed with %s says why', async ([, setUp]) => {
    const p = project({ a: '' });
    p.sh(
      `mkdir ~/.ssh ~/.gnupg; ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/key; git config commit.gpgSign true; ${setUp}`,
    );
    for (const { bash } of [agentIn(p, p.root), await p.isolated()]) {
      expect((await bash('git commit --allow-empty -m signed; true')).text).toMatch(/sandbox hides the user's keys/);
    }
  });

  test.for([
    ['a folder', 'git commit -q --allow-empty -m more; git push origin main'],
    ['SSH', `GIT_SSH_COMMAND='echo "ssh: Could not resolve hostname" >&2; false' git push host:repo main`],
    ['HTTPS', 'printf "protocol=https\\nhost=example.test\\n" | git credential fill'],
  ])('a push over %s that the sandbox stops is pointed to the access that it takes', async ([, command]) => {
    const p = project({ a: '' });
    p.sh(UPSTREAM);
    expect((await agentIn(p, p.root).bash(command)).text).toMatch(/Retry with access "full"\.\]$/);
  });

  test('a branch whose upstream could not be saved says so', async () => {
    const p = project({ a: '' });
    p.sh(UPSTREAM);
    expect((await agentIn(p, p.root).bash('git switch -c topic origin/main')).text).toMatch(/sandbox .* no upstream/);
  });

  test.for([false, true])("a checkout's branches track, with fallback %s", async (fallback) => {
    const p = project({ a: '' }, { fallback });
    p.sh(UPSTREAM);
    const { output } = await p.isolated();
    const track =
      'git switch -qc topic origin/main && git branch -q other && git branch -qu topic other && git pull -q';
    expect(await output(track)).toBe('[No output.]');
    expect(await output('git rev-parse --abbrev-ref topic@{u} other@{u}')).toBe('origin/main\ntopic');
    expect(p.git('config', '--list')).not.toContain('topic');
  });

  test.for([
    ['git config core.fsmonitor ./mine', /without core\.fsmonitor/],
    ['git config branch.topic.remote mine', /without branch\.topic\.remote/],
    ['git remote remove origin', /config back\./],
    ['echo "[user] [core] pager = ./mine" >> .git/config', /config back\./],
    ['mv .git/config mine; ln -s ../mine .git/config', /config back\./],
  ])("a checkout's config is put back after `%s`", async ([command, note]) => {
    const p = project({ a: '' });
    p.sh(UPSTREAM);
    const { output, checkout } = await p.isolated();
    expect(await output(command)).toMatch(note);
    expect(fs.readFileSync(join(checkout.top, '.git/config'), 'utf8')).toMatch(/^(?!.*mine).*\[remote "origin"\]/s);
    expect(fs.lstatSync(join(checkout.top, '.git/config')).isFile()).toBe(true);
  });

  test.for([
    ['a subfolder', 'project/app'],
    ['a linked worktree', 'linked'],
    ["a linked worktree's subfolder", 'linked/app'],
    ['a submodule', 'project/library'],
  ])('commits work in %s, whose hooks and config stay read-only', async ([, folder]) => {
    const p = project({ 'app/a': '' });
    p.sh(`git worktree add -q ../linked; git clone -q . ../library; git config extensions.worktreeConfig true
      git -c protocol.file.allow=always submodule -q add ../library`);
    const root = join(p.base, folder);
    const { bash } = agentIn(p, root);
    const commit = 'touch b && git add b && git commit -qm work && git branch x && git update-ref -d refs/heads/x';
    expect((await bash(commit)).text).toBe('[No output.]');
    expect(p.git('-C', root, 'log', '-1', '--format=%s')).toBe('work');
    for (const name of ['hooks/pre-commit', 'config', ...(folder.endsWith('library') ? [] : ['config.worktree'])]) {
      expect((await bash(`echo >> "$(git rev-parse --git-path ${name})"`)).text).toMatch(/Read-only/);
    }
    await bash('echo ../elsewhere > "$(git rev-parse --git-dir)/commondir"');
    expect(p.git('-C', root, 'log', '-1', '--format=%s')).toBe('work');
  });

  test('a .git file opens no repository that does not name the folder in turn', async () => {
    const p = project({ a: '' });
    put(p.base, { 'other/.git': `gitdir: ${p.root}/.git\n` });
    expect((await agentIn(p, join(p.base, 'other')).bash('git branch new')).text).toMatch(/Read-only/);
  });

  test('the files that the config includes, and a hooks folder in .git, are read-only', async () => {
    const p = project({ 'team.conf': '' });
    p.sh(
      'git config include.path ../team.conf; git config --add include.path more; git config core.hooksPath .git/mine',
    );
    p.git('config', 'difftool.meld.path', 'meld');
    const { bash, call } = agentIn(p, p.root);
    for (const path of ['team.conf', '.git/more', '.git/mine/pre-commit']) {
      expect((await bash(`echo >> ${path}`)).text).toMatch(/Read-only/);
    }
    expect(fs.existsSync(join(p.root, '.git/meld'))).toBe(false);
    await call('read', { path: 'team.conf' });
    expect((await call('write', { path: 'team.conf', content: '#' })).error).toBe(true);
  });
});
