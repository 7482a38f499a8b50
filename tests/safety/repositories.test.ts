import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, delegate } from '../support/coppice.ts';
import { bash, heard, ISOLATED, inRepository, WRITABLE, write } from './support.ts';

const LINES = Array.from({ length: 40 }, (_, n) => `line ${n}\n`).join('');
/** Root is held to file permissions only without these. */
const BOUND = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];

test('an ordinary user gets a checkout beside ignored files that they cannot read, and it is cleared away', async () => {
  const coppice = await inRepository({
    files: { '.gitignore': 'data/\n*.pem\n', 'data/db/table': '', 'key.pem': '' },
    agents: {
      ROOT: [delegate('KID', ISOLATED), 'Done.'],
      KID: [bash('mkdir frozen && echo x > frozen/file && chmod 555 frozen'), 'Made.'],
    },
  });
  const closed = ['data/db', 'key.pem'].map((name) => join(coppice.workspace, name));
  for (const path of closed) chmodSync(path, 0);
  const command = [...BOUND, process.execPath, BIN];
  await coppice.start(['run', '--model', coppice.model, ...WRITABLE, 'ROOT'], { command }).exited;
  for (const path of closed) chmodSync(path, 0o700);
  const [kid] = (await coppice.show()).children;
  expect([kid.state, kid.detail ?? undefined]).toEqual(['completed', undefined]);
  expect(readdirSync(join(coppice.home, 'checkouts'))).toEqual([]);
  expect((await coppice.json('merge', 'alder')).changed).toEqual(['frozen/file']);
});

test('a file whose name is not UTF-8 is not deleted with its checkout', async () => {
  const coppice = await inRepository({
    agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [bash("echo kept > $'caf\\xe9.txt'"), 'Made.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  const [, folder] = /whose name is not UTF-8\. See (\S+?)\.(?=["\s<]|$)/.exec(heard(coppice, 'ROOT'));
  expect(readFileSync(Buffer.from(`${folder}/caf\xe9.txt`, 'latin1'), 'utf8')).toBe('kept\n');
});

test('a file written in an ignored folder that is named like build output is not deleted with its checkout', async () => {
  const coppice = await inRepository({
    files: { '.gitignore': 'build\n' },
    agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [write('src/build/plan.ts', 'kept'), 'Made.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  const [, folder] = /plan\.ts, which git ignores\. See (\S+?)\.(?=["\s<]|$)/.exec(heard(coppice, 'ROOT'));
  expect(coppice.read(join(folder, 'src/build/plan.ts'))).toBe('kept');
});

test("the user's ignored files stay out of the ref when the agent rewrites .gitignore", async () => {
  const coppice = await inRepository({
    files: { '.gitignore': '.env\nlogs\n', '.env': 'CANARY=1', 'logs/today': '' },
    agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [bash('echo dist > .gitignore'), 'Made.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect((await coppice.json('diff', 'alder')).files.map(({ path }) => path)).toEqual(['.gitignore']);
});

test('merges of one file by several processes at once all arrive', async () => {
  const kids = [0, 10, 20, 30].map((line) => [`KID-${line}-`, [bash(`sed -i 's/^line ${line}$/kid/' a.txt`), 'Made.']]);
  const coppice = await inRepository({
    files: { 'a.txt': LINES },
    agents: {
      ROOT: [
        delegate(
          kids.map(([name]) => name),
          ISOLATED,
        ),
        'Done.',
      ],
      ...Object.fromEntries(kids),
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  await Promise.all((await coppice.show()).children.map(({ id }) => coppice.json('merge', id)));
  expect(coppice.read('a.txt')).toBe(LINES.replace(/^line \d?0$/gm, 'kid'));
});

test('undo does not take away a change that another merged writer made too', async () => {
  const shared = "sed -i 's/^line 1$/shared/' a.txt";
  const coppice = await inRepository({
    files: { 'a.txt': LINES },
    agents: {
      ROOT: [delegate(['ONE', 'TWO', 'THREE'], ISOLATED), 'Done.'],
      ONE: [bash(shared), 'Made.'],
      TWO: [bash(shared), 'Made.'],
      THREE: [bash("sed -i 's/^line 30$/three/' a.txt"), 'Made.'],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  const [one, two, three] = (await coppice.show()).children;
  for (const { id } of [one, two, three]) await coppice.json('merge', id);
  const refused = await coppice.cli('undo', one.id, '--json');
  expect(JSON.parse(refused.stdout).conflicts).toEqual([
    { path: 'a.txt', reason: expect.stringContaining('made the same change') },
  ]);
  expect(coppice.read('a.txt')).toContain('shared');
  for (const { id } of [two, one]) await coppice.json('undo', id);
  expect(coppice.read('a.txt')).toBe(LINES.replace('line 30', 'three'));
});

test('a subfolder of a detached, linked worktree with staged work merges and undoes exactly', async () => {
  const crlf = LINES.replaceAll('\n', '\r\n');
  const work = [
    "git mv 'ü b.txt' 'new näme.txt'",
    "sed -i 's/^line 1\\r$/kid\\r/' dos.txt",
    "printf '\\0\\2' > bin",
    'git commit -qam work',
  ];
  const coppice = await inRepository({
    files: { 'app/ü b.txt': 'moved', 'app/dos.txt': crlf, 'app/bin': '\0\x01', 'app/old': 'old' },
    agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [bash(work.join(' && ')), 'Made.'] },
  });
  const cwd = join(coppice.root, 'linked tree/app');
  const git = (...args) => coppice.git('-C', cwd, ...args);
  const cli = async (...args) => expect(await coppice.start(args, { cwd }).exited).toMatchObject({ code: 0 });
  coppice.git('worktree', 'add', '-q', '--detach', join(cwd, '..'));
  git('mv', 'old', 'staged');
  await cli('run', '--model', coppice.model, ...WRITABLE, 'ROOT');
  expect(heard(coppice, 'KID')).not.toMatch(/exit code/i);
  const mine = crlf.replace('line 30', 'mine');
  coppice.write(join(cwd, 'dos.txt'), mine);
  const state = () => [git('rev-parse', 'HEAD'), git('ls-files', '--stage'), git('branch'), git('stash', 'list')];
  const [before, status] = [state(), git('status', '--short')];
  await cli('merge', 'alder');
  expect(['dos.txt', 'bin', 'new näme.txt'].map((name) => coppice.read(join(cwd, name)))).toEqual([
    mine.replace('line 1\r', 'kid\r'),
    '\0\x02',
    'moved',
  ]);
  expect(existsSync(join(cwd, 'ü b.txt'))).toBe(false);
  await cli('undo', 'alder');
  expect([state(), git('status', '--short'), coppice.read(join(cwd, 'dos.txt'))]).toEqual([before, status, mine]);
});
