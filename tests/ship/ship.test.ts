import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { draftBranch, draftMessage } from '../../src/features/ship/drafts.ts';
import { DRAFT_REQUEST } from '../../src/protocol/ship.ts';
import { findProgram } from '../../src/tools/local/programs.ts';
import { numbered } from '../review/support.ts';
import { fileAppears } from '../runtime/driving.ts';
import { bash, edit, heard, write } from '../safety/support.ts';
import { serve } from '../support/server.ts';
import { receiveFeedback, withRemote } from './support.ts';

const shown = (bench, object) => `${bench.git('show', object)}\n`;
const crlf = (text) => text.replaceAll('\n', '\r\n');

test("a commit has the chat's changes, and the user's stay staged or unstaged, even in the same file", async () => {
  const bench = await withRemote({
    files: {
      '.gitattributes': '*.bat text eol=crlf\n',
      '.gitignore': '*.log\n',
      'a.txt': numbered(30),
      'same.txt': 'one\n',
      'gone.txt': 'gone\n',
      'run.bat': crlf(numbered(9)),
      'mine.txt': 'mine\n',
    },
    agents: {
      ROOT: [
        ...edit('a.txt', 'line 15\n', 'chat\n'),
        ...edit('same.txt', 'mine', 'mine and the chat’s'),
        ...edit('run.bat', 'line 9', 'chat'),
        write('.env', 'DB_PASSWORD=dummy-pass-5f8a1c9e77\n'),
        bash(
          `rm gone.txt; echo x > ':(top)*é.sh'; chmod +x ./:*; ln -s a.txt link; printf '\\0\\1' > b.bin; echo > x.log`,
        ),
        'Done.',
        ...edit('a.txt', 'chat\n', 'fixed\n'),
        bash('git stash -q && git stash pop -q --index'),
        'Done.',
        'Fix the middle line',
      ],
    },
  });
  const { git, put } = bench;
  put('a.txt', numbered(30, { 2: 'staged' }));
  put('mine.txt', 'staged\n');
  git('add', 'a.txt', 'mine.txt');
  put('a.txt', numbered(30, { 2: 'staged', 28: 'unstaged' }));
  put('run.bat', crlf(numbered(9, { 1: 'unstaged' })));
  put('same.txt', 'mine\n');
  put('untracked.txt', 'untracked\n');
  const chat = await bench.chat('Please tidy ROOT. And be quick');

  const first = await chat.status();
  expect(first.drafts).toMatchObject({ message: 'Tidy ROOT', branch: 'tidy-root' });
  expect(first.leftOut).toEqual([{ path: 'x.log', reason: 'git ignores it' }]);
  expect(first.files.filter(({ caution }) => caution).map(({ path, caution }) => [path, caution])).toEqual([
    ['.env', 'secret'],
    [':(top)*é.sh', 'unnamed'],
    ['same.txt', 'mixed'],
  ]);
  expect(await chat.act('commit', { paths: ['mine.txt'] })).toBe('This chat has no changes to commit in mine.txt.');
  expect(await chat.act('branch', { name: '--detach' })).toMatch('git does not take');
  await chat.act('branch', { name: 'tidy' });
  const paths = [':(top)*é.sh', 'a.txt', 'b.bin', 'gone.txt', 'link', 'run.bat'];
  expect(await chat.act('commit', { paths })).toEqual({ commit: git('rev-parse', 'tidy'), changedByHooks: [] });

  expect(git('log', '--format=%an: %s', 'main..tidy')).toBe('Test: Tidy ROOT');
  expect(git('-c', 'core.quotePath=false', 'diff', '--summary', 'main', 'tidy').split('\n')).toEqual([
    ' create mode 100755 :(top)*é.sh',
    ' create mode 100644 b.bin',
    ' delete mode 100644 gone.txt',
    ' create mode 120000 link',
  ]);
  expect(shown(bench, 'HEAD:a.txt')).toBe(numbered(30, { 15: 'chat' }));
  expect(shown(bench, 'HEAD:run.bat')).toBe(numbered(9, { 9: 'chat' }));
  expect(shown(bench, ':a.txt')).toBe(numbered(30, { 2: 'staged', 15: 'chat' }));
  expect(bench.read('a.txt')).toBe(numbered(30, { 2: 'staged', 15: 'chat', 28: 'unstaged' }));
  const usersWork = 'MM a.txt\nM  mine.txt\n M run.bat\n M same.txt\n?? .env\n?? untracked.txt';
  expect(git('status', '--short')).toBe(usersWork);

  // A fix of the same line follows an amended commit. The agent's stash takes the user's work out and in again.
  git('commit', '-q', '--amend', '--only', '-m', 'Reworded');
  await chat.turn('Fix it');
  expect(await chat.act('commit', { upTo: first.upTo })).toMatch('no longer those that you reviewed');
  await chat.turn(DRAFT_REQUEST);
  await chat.act('commit');
  expect(git('show', '--format=%s', '--name-only')).toBe('Fix the middle line\n\na.txt');
  expect(shown(bench, 'HEAD:a.txt')).toBe(numbered(30, { 15: 'fixed' }));
  expect(git('status', '--short')).toBe(usersWork);

  // A revert after a commit is a change to commit, though the chat as a whole no longer changes that file.
  await bench.api(`POST /chats/${chat.id}/review/revert`, { path: 'b.bin', upTo: (await chat.status()).upTo });
  await chat.act('commit', { paths: ['b.bin', 'same.txt'], message: '# Not a comment' });
  expect(git('show', '--format=%s', '--name-status')).toBe('# Not a comment\n\nD\tb.bin\nM\tsame.txt');
});

test("the user's hooks and signing apply, and a hook that the chat has changed waits for their word", async () => {
  const bench = await withRemote({
    files: { 'a.txt': numbered(9), 'lint.sh': 'true\n' },
    agents: { ROOT: [...edit('a.txt', 'line 9', 'chat'), ...edit('lint.sh', 'true', 'touch ../ran'), 'Done.'] },
  });
  const { git, script } = bench;
  const key = join(bench.workspace, '../key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  for (const setting of [`user.signingKey ${key}`, 'gpg.format ssh', 'commit.gpgSign true'])
    git('config', ...setting.split(' '));
  script('.git/hooks/pre-commit', 'sh ./lint.sh; echo "Lint: 1 problem" >&2; exit 1');
  script('.git/hooks/commit-msg', 'printf "\\nKey: [$ANTHROPIC_API_KEY]\\n" >> "$1"');
  bench.put('a.txt', numbered(9, { 1: 'mine' }));
  const chat = await bench.chat('ROOT');
  const state = () => [git('rev-parse', 'HEAD'), git('status', '--short'), bench.read('a.txt')];
  const before = state();

  expect((await chat.status()).hooks).toEqual(['lint.sh']);
  for (const action of ['commit', 'push']) expect(await chat.act(action)).toMatch('your git hooks run: lint.sh');
  expect(bench.has('../ran')).toBe(false);
  const commit = () => chat.act('commit', { acceptHooks: true });
  expect(await commit()).toBe('Nothing was committed:\nLint: 1 problem');
  script('.git/hooks/pre-commit', 'git add a.txt');
  expect(await commit()).toMatch('a hook added your other work in a.txt');
  bench.put('.git/MERGE_HEAD', before[0]);
  expect(await commit()).toMatch('a merge is under way');
  rmSync(join(bench.workspace, '.git/MERGE_HEAD'));
  expect(state()).toEqual(before);

  // A formatter may change the chat's own files.
  script('.git/hooks/pre-commit', 'echo "# tidy" >> lint.sh; git add lint.sh');
  expect((await commit()).changedByHooks).toEqual(['lint.sh']);
  expect(git('cat-file', 'commit', 'HEAD')).toMatch(/BEGIN SSH SIGNATURE.*Key: \[]/s);
  expect(git('status', '--short')).toBe(' M a.txt');
  expect((await chat.status()).files).toEqual([]);
});

test("a chat in its own checkout ships to a branch apart, and the user's folder stays as it is", async () => {
  const bench = await withRemote({
    files: { 'a.txt': numbered(9), '.gitignore': 'node_modules/\n.hooks/\n' },
    agents: {
      ROOT: [
        ...edit('a.txt', 'line 9', 'chat'),
        bash('echo new > new.txt'),
        'Done.',
        ...edit('a.txt', 'chat', 'fixed'),
        'Done.',
      ],
    },
  });
  const { git, remote } = bench;
  bench.script('node_modules/.bin/lint', `cat a.txt > '${bench.workspace}/../linted'`);
  bench.script('.hooks/pre-commit', 'node_modules/.bin/lint && git add -A');
  git('config', 'core.hooksPath', '.hooks');
  bench.put('a.txt', numbered(9, { 1: 'mine' }));
  bench.put('untracked.txt', 'untracked\n');
  const chat = await bench.chat('ROOT', { 'checkout.wholeChat': true });

  expect(await chat.act('commit')).toMatch('make a branch first');
  expect(await chat.act('branch', { name: 'main' })).toMatch('already exists');
  await chat.act('branch', { name: 'topic' });
  expect((await chat.act('commit')).changedByHooks).toEqual([]);
  expect(bench.read('../linted')).toBe(numbered(9, { 9: 'chat' }));
  await chat.turn('Fix it');
  await chat.act('commit');
  await chat.act('push');
  expect(remote('log', '--format=%s', '--name-only', 'main..topic')).toBe('Fix it\n\na.txt\nROOT\n\na.txt\nnew.txt');
  expect(`${remote('show', 'topic:a.txt')}\n`).toBe(numbered(9, { 9: 'fixed' }));
  expect(git('status', '--short', '--branch')).toBe('## main...origin/main\n M a.txt\n?? untracked.txt');
  expect(git('worktree', 'list').split('\n')).toHaveLength(1);
  expect(bench.has('node_modules/.bin/lint')).toBe(true);
  await bench.api(`DELETE /chats/${chat.id}`);
  expect(existsSync(join(bench.home, 'shipped', chat.id))).toBe(false);
});

test('a refused push or a missing gh loses nothing, and feedback reaches the agent as text that others wrote', async () => {
  const bench = await withRemote({
    files: { 'private.txt': 'Not for the model' },
    agents: { ROOT: [write('main.js', '12\n'), 'Added main.js, which has the price in whole euros.', 'Will do.'] },
  });
  const { git, remote, github } = bench;
  git('switch', '-q', '-c', 'topic', '--track', 'origin/main');
  const chat = await bench.chat('ROOT');
  const { commit } = await chat.act('commit');
  const draft = { title: '--web', body: '$(id) `id`', isDraft: true };
  expect(await chat.act('pull-request', draft)).toMatch('push the branch first');
  expect(await chat.act('push', { head: git('rev-parse', 'main') })).toMatch('topic has moved');
  bench.script('../origin.git/hooks/pre-receive', 'echo "Pushes are frozen"; exit 1');
  expect(await chat.act('push')).toMatch(
    /^Nothing was pushed, and the commits are still on topic:.*Pushes are frozen/s,
  );
  bench.script('../origin.git/hooks/pre-receive', 'true');
  await chat.act('push');
  expect([remote('rev-parse', 'topic'), remote('rev-parse', 'main')]).toEqual([commit, git('rev-parse', 'main')]);
  expect(await chat.status()).toMatchObject({
    isPushed: true,
    drafts: { pullRequest: { title: 'ROOT', body: 'Added main.js, which has the price in whole euros.' } },
  });
  expect(github.calls()).toEqual([]);

  const onlyGit = join(bench.workspace, '../only-git');
  mkdirSync(onlyGit);
  symlinkSync(findProgram('git', process.env), join(onlyGit, 'git'));
  const bare = await serve(bench, { env: { PATH: onlyGit } });
  const missing = await bare.request(`POST /api/chats/${chat.id}/ship/pull-request`, { body: draft });
  expect(missing.json.error.message).toMatch('`gh` is not installed');
  github.change((state) => Object.assign(state, { signedOut: true }));
  expect(await chat.act('pull-request', draft)).toMatch('gh auth login');

  // The branch is in the user's fork, and a stranger's fork has one of the same name. Nothing connects to this address.
  git('config', 'remote.origin.pushurl', 'git@github.example:Me/shop.git');
  const strangers = { headRefName: 'topic', isCrossRepository: true, headRepositoryOwner: { login: 'other' } };
  github.change((state) => Object.assign(state, { signedOut: false, pulls: [{ ...strangers, state: 'OPEN' }] }));
  const find = async () => (await bench.api(`GET /chats/${chat.id}/ship/pull-request`)).pullRequest;
  expect(await find()).toBeUndefined();
  expect(await chat.act('pull-request', draft)).toEqual({ url: 'https://github.example/acme/shop/pull/2' });
  expect(github.read().pulls[0]).toMatchObject({ ...draft, headRepositoryOwner: { login: 'me' } });

  github.change(receiveFeedback);
  const { state, checks, feedback } = await find();
  expect([state, checks]).toEqual(['draft', { passed: 1, failed: 2, pending: 1 }]);
  expect(feedback.map(({ title }) => title)).toEqual(['CI / test', 'deploy', 'main.js:1', 'visitor']);
  expect(feedback[1].url).toBeUndefined();
  expect(await chat.act('feedback', { ids: ['edited-since'] })).toMatch('the pull request has changed');
  await chat.act('feedback', { ids: feedback.map(({ id }) => id) });
  await bench.until(chat.id, 'completed');
  const told = heard(bench, 'ROOT');
  expect(told).toMatch(/log:\nExpected 1200, got 12.*Name this constant.*@private.*2 failed checks and 2 comments/s);
  expect(told).not.toContain('Not for the model');
});

test('what was committed with git in mid-chat is neither a conflict nor the subject of the next commit', async () => {
  const bench = await withRemote({
    files: { 'a.txt': 'one\n' },
    agents: {
      ROOT: [
        ...edit('a.txt', 'one', 'two'),
        write('b.txt', 'new\n'),
        'Done.',
        ...edit('a.txt', 'two', 'three'),
        write('b.txt', 'newer\n'),
        'Done.',
      ],
    },
  });
  const chat = await bench.chat('ROOT');
  bench.git('add', '-A');
  bench.git('commit', '-qm', 'By hand');
  await chat.turn('Count on');
  const { drafts, files } = await chat.status();
  expect(files).toEqual(['a.txt', 'b.txt'].map((path) => ({ path, change: 'modified' })));
  expect(drafts.message).toBe('Count on');
  await chat.act('commit');
  expect([shown(bench, 'HEAD:a.txt'), shown(bench, 'HEAD:b.txt')]).toEqual(['three\n', 'newer\n']);
});

test('a token that the user told the chat is in no draft, and code that gains it is not ticked', async () => {
  const token = ['ghp', 'aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5'].join('_');
  const bench = await withRemote({
    files: { 'a.txt': 'a' },
    agents: { ROOT: [write('b.js', `signIn('${token}');`), `It now signs in with ${token}, as you asked.`] },
  });
  const { drafts, files } = await (await bench.chat(`ROOT ${'long'.repeat(10)} with ${token}`)).status();
  expect(files).toEqual([{ path: 'b.js', change: 'added', caution: 'secret' }]);
  expect(drafts.message).toContain('as you asked');
  expect(JSON.stringify(drafts)).not.toMatch(/aB3dE5/i);
});

test.each([
  ['could you round prices? They look odd.', 'Done.', 'Round prices', 'round-prices'],
  ['Größe: fix v1.2\nin detail', 'x'.repeat(30), `Größe: fix v1.2\n\n${'x'.repeat(30)}`, 'größe-fix-v1-2'],
  ['🙂', '', '🙂', 'changes'],
  ['/compare a/b,c/d --check "npm test" fix dates. Now.', 'x'.repeat(30), 'Fix dates', 'fix-dates'],
  ['/compare --check', '', '', 'changes'],
  ['parse_size rounds up', '', 'parse_size rounds up', 'parse-size-rounds-up'],
  ['useState() loops', '', 'useState() loops', 'usestate-loops'],
  ['/migrate to date-fns', 'x'.repeat(30), 'Migrate to date-fns', 'migrate-to-date-fns'],
  ['/fix-packages {"packages": []}', '', 'Fix packages', 'fix-packages'],
])('%j is drafted as a message and a branch', (text, reply, message, branch) => {
  const turns = [
    {
      message: { id: 1, text, answeredByCommand: text.startsWith('/') },
      steps: [{ entries: [{ kind: 'text', text: reply }] }],
    },
  ];
  expect([draftMessage(turns, [2], String), draftBranch(message)]).toEqual([message, branch]);
});

test('a saved command is drafted in words, without its slash', () => {
  const turns = [{ message: { id: 1, typed: '/fix-issue dates are off', text: 'A long prompt.' }, steps: [] }];
  expect(draftMessage(turns, [2], String)).toBe('Fix issue dates are off');
});

test('a shutdown interrupts a hook as Ctrl-C would, so that it can put back what it has stashed', async () => {
  const bench = await withRemote({ agents: { ROOT: [write('a.txt', 'a'), 'Done.'] } });
  bench.script('.git/hooks/pre-commit', "trap 'echo > restored; exit 1' INT; echo > stashed; sleep 600");
  const chat = await bench.chat('ROOT');
  chat.act('commit').catch(() => {});
  await fileAppears(bench, 'stashed');
  bench.process.signal('SIGTERM');
  await fileAppears(bench, 'restored');
  expect(bench.git('log', '--format=%s')).toBe('First');
});
