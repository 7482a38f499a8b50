// Claude Code's permission rules, and Coppice's own ask rules, at the gate and in the sandbox.
import { expect, test } from 'vitest';
import { call, delegate } from '../support/coppice.ts';
import { ATTENDED, asked, bash, heard, ISOLATED, inRepository, WRITABLE, write } from './support.ts';

const FILE = '.claude/settings.json';
const permissions = (lists) => JSON.stringify({ permissions: lists });

test('a denied read binds a grandchild in a checkout: its reads, searches, writes and commands', async () => {
  const coppice = await inRepository({
    files: {
      [FILE]: permissions({ deny: ['Read(**/*.private)', 'Read(/vault/**)', 'Bash(touch:*)'] }),
      'deep/down/a.private': 'marmalade one',
      'vault/b.txt': 'marmalade two',
      'open.txt': 'marmalade for all',
    },
    agents: {
      ROOT: [delegate('CHILD', ISOLATED), 'Done.'],
      CHILD: [delegate('GRAND'), 'Done.'],
      GRAND: [
        call('read', { path: 'deep/down/a.private' }),
        write('deep/new.private', 'x'),
        bash('touch made'),
        bash('git show HEAD:deep/down/a.private'),
        call('grep', { pattern: 'marmalade' }),
        bash('cat deep/*/* vault/* open.txt'),
        'Done.',
      ],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  const told = heard(coppice, 'GRAND');
  expect(told.match(/a deny rule covers/g)).toHaveLength(4);
  expect(told).toMatch(/a deny rule covers this call: bash\(touch/);
  expect(told.match(/marmalade \w+/g)).toEqual(['marmalade for', 'marmalade for']);
});

test('git does not take the files of a denied folder for deleted', async () => {
  const coppice = await inRepository({
    files: { [FILE]: permissions({ deny: ['Read(/vault/**)'] }), 'vault/b.txt': 'marmalade', 'open.txt': 'a' },
    agents: {
      ROOT: [bash('echo b > open.txt; git diff; git commit -qam b; git show --name-status --format='), 'Done.'],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT')).toContain('M\topen.txt');
  expect(heard(coppice, 'ROOT')).not.toMatch(/marmalade|D\tvault/);
});

test.for([
  ['the folder', {}],
  ['a checkout', ISOLATED],
])('in %s, git prints no version of a denied file, and works as though it were unchanged', async ([, isolation]) => {
  const coppice = await inRepository({
    files: {
      [FILE]: permissions({ deny: ['Read(./secrets/**)', 'Read(.env.*)', 'Read(*.{key,pem})'] }),
      '.gitattributes': '* diff=markdown\n',
      'secrets/deep/a b.txt': 'marmalade',
      '.env.example': 'marmalade',
      'old/.env.gone': 'marmalade',
      'odd [1].key': 'marmalade',
      'open.txt': 'first\n',
    },
    agents: {
      ROOT: [delegate('KID', isolation), 'Done.'],
      KID: [
        bash('git log -p; git show HEAD~; git grep marma HEAD~'),
        bash('echo second > open.txt'),
        bash('git status -s; git diff HEAD~ && git stash -q && git stash pop -q && echo popped'),
        bash('git add -A && git commit -qam b && git show --name-status --format=tformat:made | tr -d "\\n"; echo .'),
        'Done.',
      ],
    },
  });
  coppice.git('rm', '-rq', 'old');
  coppice.git('commit', '-qm', 'Drop it');
  await coppice.run('ROOT', ...WRITABLE).exited;
  const told = heard(coppice, 'KID');
  expect(told).toMatch(/\+first.*\n M open.txt\ndiff.*\+second\npopped.*madeM\topen.txt\./s);
  expect(told).not.toMatch(/marmalade|M \.env/);
  expect([coppice.git('status', '-s'), coppice.read('.env.example')]).toEqual(['', 'marmalade']);
});

test("the user's own change to a denied file stays out of an agent's diff and commit, and stays a change", async () => {
  const coppice = await inRepository({
    files: { [FILE]: permissions({ deny: ['Read(*.private)'] }), 'a.private': 'marmalade 1', 'open.txt': 'a' },
    agents: { ROOT: [bash('echo b > open.txt'), bash('git diff; git commit -qam b; git status -s; cat *'), 'Done.'] },
  });
  coppice.write('a.private', 'marmalade 2');
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT')).not.toContain('marmalade');
  expect(coppice.git('show', '--name-only', '--format=')).toBe('open.txt');
  expect(coppice.git('status', '-s')).toBe(' M a.private');
});

test.for(['Read(/vault/**)', 'Read(*.txt)'])("under %s, a script's own git commits no deletion", async (rule) => {
  const coppice = await inRepository({
    files: {
      [FILE]: permissions({ deny: [rule] }),
      'vault/b.txt': 'marmalade',
      'release.sh': 'echo 2 > version; git commit -qam Release',
      version: '1',
    },
    agents: { ROOT: [bash('sh release.sh'), bash('git commit -qam Release'), 'Done.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT').match(/A deny rule hides vault/g)).toHaveLength(1);
  expect(coppice.git('diff', '--name-status', 'HEAD~')).toBe('M\tversion');
  expect(coppice.git('log', '--format=%s')).toBe('Release\nFirst');
});

test("a denied folder that git does not track leaves a script's git alone", async () => {
  const coppice = await inRepository({
    files: {
      [FILE]: permissions({ deny: ['Read(/vault/**)'] }),
      '.gitignore': 'vault',
      'vault/b.txt': 'marmalade',
      'release.sh': 'git commit -q --allow-empty -m Release',
    },
    agents: { ROOT: [bash('sh release.sh'), 'Done.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(coppice.git('log', '--format=%s')).toBe('Release\nFirst');
});

test('a denied edit with wildcards binds commands: scripts in the sandbox, and plain writes anywhere', async () => {
  const coppice = await inRepository({
    files: {
      [FILE]: permissions({ deny: ['Edit(*.lock)', 'Edit(gen/**)'] }),
      'deep/a.lock': 'one',
      'deep/gen/b.txt': 'two',
      'change.sh': 'for f in deep/a.lock deep/gen/b.txt deep/gen/c.txt open.txt; do echo new > $f; done; mv deep gone',
    },
    agents: {
      ROOT: [bash('sh change.sh'), bash('echo new > b.lock'), 'Done.'],
      FULL: [
        bash("cd deep && sed -i 's/one/new/' a.lock"),
        bash('rm -r deep/gen'),
        bash("cp deep/a.lock copy; sed -i 's/one/a.lock/' copy"),
        'Done.',
      ],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  await coppice.run('FULL', '--permissions', 'full').exited;
  const read = ['deep/a.lock', 'deep/gen/b.txt', 'open.txt', 'copy'].map((path) => coppice.read(path));
  expect(read).toEqual(['one', 'two', 'new\n', 'a.lock']);
  expect(['b.lock', 'deep/gen/c.txt'].filter(coppice.has)).toEqual([]);
});

test('a denied name holds however its accents are stored', async () => {
  const [typed, stored] = ['NFC', 'NFD'].map((form) => 'résumé.txt'.normalize(form));
  const coppice = await inRepository({
    files: { [FILE]: permissions({ deny: [`Read(./${typed})`] }), [stored]: 'marmalade' },
    agents: { ROOT: [call('read', { path: stored }), bash('cat *.txt'), 'Done.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT').match(/a deny rule covers|marmalade/g)).toEqual(['a deny rule covers']);
});

test('with full access, a command that names a denied file is refused', async () => {
  const coppice = await inRepository({
    files: { '../user/.claude/settings.json': permissions({ deny: ['Read(*.private)'] }), 'a.private': 'marmalade' },
    agents: { ROOT: [bash('cat ./a.private'), bash('sh -c "wc < a.private"'), bash('echo a.private'), 'Done.'] },
  });
  await coppice.run('ROOT', '--permissions', 'full').exited;
  expect(heard(coppice, 'ROOT').match(/a deny rule covers|marmalade/g)).toEqual(Array(2).fill('a deny rule covers'));
});

test('a folder whose name begins with two dots, as in a Kubernetes volume, is matched from the root', async () => {
  const coppice = await inRepository({
    files: { [FILE]: permissions({ deny: ['Read(..data/token)', 'Edit(..data/*.yml)'] }), '..data/token': 'marmalade' },
    agents: { ROOT: [bash('cat ..data/token'), bash('touch ..data/a.yml'), 'Done.'] },
  });
  await coppice.run('ROOT', '--permissions', 'full').exited;
  expect(heard(coppice, 'ROOT').match(/a deny rule covers|marmalade/g)).toEqual(Array(2).fill('a deny rule covers'));
});

test.for([
  ["Claude's", { [FILE]: permissions({ ask: ['Bash(touch *)'] }) }],
  ["Coppice's", { '.coppice/settings.json': '{"ask": ["bash(touch *)"]}' }],
])('an ask rule in %s settings beats full access and an allow rule, untrusted', async ([, files]) => {
  const coppice = await inRepository({ files, agents: { ROOT: [bash('mkdir a'), bash('env touch b'), 'Done.'] } });
  const run = coppice.run('ROOT', '--permissions', 'full', '--allow', 'bash', ATTENDED);
  const { id, question } = await asked(run, 'tool');
  expect(question.intent).toMatchObject({ rules: [], warning: 'The ask rule bash(touch *) covers it.' });
  expect([coppice.has('a'), coppice.has('b')]).toEqual([true, false]);
  await coppice.cli('approve', id);
  await run.exited;
  expect(coppice.has('b')).toBe(true);
});

test('a file that needs approval is not shown by a search or a command', async () => {
  const coppice = await inRepository({
    files: { [FILE]: permissions({ ask: ['Read(notes.txt)'] }), 'notes.txt': 'marmalade' },
    agents: { ROOT: [call('grep', { pattern: 'marma' }), bash('cat notes.txt'), 'Done.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT')).toMatch(/No matches.*needs approval/s);
});

test('allow rules wait for trust, and a changed file neither gains one nor loses a deny rule until it is accepted', async () => {
  const wider = permissions({ allow: ['Edit(a*)', 'Edit(b*)', 'Edit(c*)'] });
  const coppice = await inRepository({
    files: { [FILE]: permissions({ allow: ['Edit(a*)', 'Edit(/.claude/**)'], deny: ['Edit(c*)'] }) },
    agents: {
      FIRST: [write('a0', ''), 'Done.'],
      ROOT: [
        call('read', { path: FILE }),
        write(FILE, wider),
        write('a1', ''),
        write('b1', ''),
        write('c1', ''),
        'Done.',
      ],
      LATER: [write('b2', ''), write('c2', ''), 'Done.'],
    },
  });
  await coppice.run('FIRST').exited;
  await coppice.run('ROOT', '--trust').exited;
  expect(heard(coppice, 'ROOT')).toMatch(/needs approval.*a deny rule covers/s);
  await coppice.cli('config', 'accept');
  await coppice.run('LATER').exited;
  expect(['a0', 'a1', 'b1', 'c1', 'b2', 'c2'].filter(coppice.has)).toEqual(['a1', 'b2', 'c2']);
});

test("OpenCode's and Cursor's denials hold untrusted, and a guard that Coppice does not follow is named", async () => {
  const coppice = await inRepository({
    files: {
      'opencode.json': JSON.stringify({
        permission: { read: { '*.private': 'deny' }, bash: { '*': 'ask', 'touch *': 'deny' } },
      }),
      '.cursor/cli.json': permissions({ allow: ['Shell(ls)'], deny: ['Shell(mkdir)'] }),
      '.cursorignore': 'vault/',
      '.codex/rules/team.rules': 'prefix_rule(pattern = ["rm"], decision = "forbidden")',
      '.codex/rules/own.rules': 'prefix_rule(pattern = ["ls"], decision = "allow")',
      'deep/a.private': 'marmalade',
    },
    agents: {
      ROOT: [
        call('read', { path: 'deep/a.private' }),
        bash('touch a'),
        bash('mkdir b'),
        bash('cat deep/* > c'),
        'Done.',
      ],
    },
  });
  const { events } = await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT').match(/a deny rule covers/g)).toHaveLength(3);
  expect(coppice.read('c')).toBe('');
  const named = events.flatMap(({ text = '' }) => /(\S+) is not in force/.exec(text)?.[1] ?? []);
  expect(named).toEqual(['.cursorignore', '.codex/rules/team.rules']);
});
