import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, statSync, truncateSync } from 'node:fs';
import { basename, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { createApp } from '../../src/app/app.ts';
import { mayDestroy, onlyReads } from '../../src/features/changes/danger.ts';
import { fewEnough } from '../../src/features/changes/protection.ts';
import { mirrorFolder } from '../../src/history/snapshots/mirror.ts';
import { trimHistory } from '../../src/history/sweep.ts';
import { analyse } from '../../src/tools/shell/parse.ts';
import { withAgent } from '../engines/fake-acp.ts';
import { claudeHooks, SETTINGS } from '../hooks/support.ts';
import { ATTENDED, asked, bash, heard, inRepository, WRITABLE, write } from '../safety/support.ts';
import { delegate, hold, setUp } from '../support/coppice.ts';

const sh = ({ workspace, env }, script) =>
  execFileSync('sh', ['-c', script], { cwd: workspace, env, encoding: 'utf8' });
/** Each name with its type, mode, target and checksum. */
const listing = (coppice) =>
  sh(coppice, 'find . -name .git -prune -o -printf "%p %y %m %l\\n" -type f -exec cksum {} \\; | sort');
function checkoutOf(coppice) {
  const [id] = readdirSync(join(coppice.home, 'checkouts'));
  return { ...coppice, workspace: join(coppice.home, 'checkouts', id, 'files', basename(coppice.workspace)) };
}
const paths = (items) => items.map(({ path }) => path);
const manyFiles = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/${n % 31}/${n}.txt`, `${n}\n`]));

test.each([
  ['ls -l | grep x && git log -3', true, false],
  ['cat a > b', false, true],
  ['find . -name x -delete', false, true],
  ['echo $(rm a)', false, true],
  ['git clean -fdx', false, true],
  ['npm test', false, false],
])('%s: only reads, %s; may destroy, %s', (command, reads, destroys) => {
  const intent = { tool: 'bash', ...analyse(command) };
  expect([onlyReads(intent), mayDestroy(intent)]).toEqual([reads, destroys]);
});

test.each([
  ['a repository', inRepository],
  ['a plain folder', setUp],
])('undo puts back the bytes, modes, links and folders that commands changed in %s', async (_, begin) => {
  const commands = [
    "rm -rf src empty; sed -i 's/one/ONE/' crlf.txt; chmod 755 crlf.txt",
    'echo TOKEN=dummy-second-0123456789 > .env; rm link; mkdir -p link/deep; echo x > link/deep/x',
    'rm .env; mkdir -p node_modules/left; head -c 9000000 /dev/zero > made.bin',
  ];
  const coppice = await begin({
    files: {
      '.gitattributes': '* text=auto\n',
      '.gitignore': '.env\n',
      '.env': 'TOKEN=dummy-first-0123456789\n',
      'crlf.txt': 'one\r\ntwo\r\n',
      'src/data.bin': Buffer.from([0, 255, 1]),
    },
    agents: { ROOT: [delegate('KID'), 'Done.', 'Noted.'], KID: [...commands.map((each) => bash(each)), 'Ran.'] },
  });
  sh(coppice, 'echo draft > src/draft.txt; chmod 600 .env; chmod 750 src; mkdir empty; ln -s crlf.txt link');
  const before = listing(coppice);
  const { done } = await coppice.run('ROOT', ...WRITABLE).exited;
  const after = listing(coppice);
  await coppice.json('rewind', done.id, '--turn', '1');
  await coppice.json('rewind', done.id, '--undo');
  expect(listing(coppice)).toBe(after);
  expect(heard(coppice, 'ROOT')).toMatch(/saw="[^"]*src\/draft\.txt/);

  const diff = await coppice.json('diff', 'alder');
  expect(paths(diff.notKept)).toEqual(['made.bin', 'node_modules']);
  const views = [diff, await coppice.json('rewind', 'alder', '--step', '3', '--dry-run')];
  expect(JSON.stringify(views)).toContain('TOKEN=');
  expect(JSON.stringify(views)).not.toMatch(/dummy-(first|second)/);

  expect(paths((await coppice.json('undo', 'alder')).notKept)).toEqual(['made.bin', 'node_modules']);
  sh(coppice, 'rm -r node_modules made.bin');
  expect(listing(coppice)).toBe(before);
  await coppice.resume(done.id, 'Go on').exited;
  expect(heard(coppice, 'ROOT')).toMatch(/The user undid .*crlf\.txt/);
});

test('in a large folder, files that only git held, and its history, outlast the repository', async () => {
  const coppice = await inRepository({
    files: manyFiles(3100),
    agents: { ROOT: [bash('echo x >> src/5/5.txt'), bash('rm -rf .git src/7'), 'Done.'] },
  });
  const head = coppice.git('rev-parse', 'HEAD');
  const { done } = await coppice.run('ROOT', '--permissions', 'full').exited;
  await coppice.json('undo', done.id);
  expect([coppice.git('rev-parse', 'HEAD'), coppice.git('status', '--short')]).toEqual([head, '']);
});

test('a large checkout, which is never read whole, is put back exactly', async () => {
  const commands = [
    'echo x >> src/5/5.txt; chmod 600 src/6/6.txt; rm -r gone; echo x >> deep/dos/run.bat; echo x >> deep/env/.env',
    'mv left swap; mv right left; mv swap right; mkdir src/7/empty; rm deep/bin/*; echo x >> src/8/new.txt',
  ];
  const coppice = await inRepository({
    files: {
      ...manyFiles(1300),
      ...Object.fromEntries(['left', 'right', 'gone'].map((side) => [`${side}/in/[a]/side.txt`, side.padEnd(9)])),
      '.gitattributes': '*.bat eol=crlf\n',
      '.gitignore': '.env\n',
      'deep/dos/run.bat': 'one\r\n',
      'deep/env/.env': 'A=1\n',
      'deep/env/tracked': '',
      'deep/bin/run': 'true',
    },
    agents: { ROOT: [write('src/8/new.txt', 'new\n'), ...commands.map((each) => bash(each)), 'Done.'] },
  });
  sh(coppice, 'chmod +x deep/bin/run; ln -s run deep/bin/link');
  const { done } = await coppice.run('ROOT', '--checkout', ...WRITABLE).exited;
  const checkout = checkoutOf(coppice);
  const mirror = new Sqlite(join(mirrorFolder(coppice.home, checkout.workspace), 'mirror.db'));
  expect(mirror.prepare("SELECT listing FROM folders WHERE name = 'src/20'").get()).toEqual({ listing: null });
  mirror.close();

  await coppice.json('rewind', done.id, '--step', '2', '--files-only');
  expect(sh(checkout, 'cat src/8/new.txt; rm src/8/new.txt')).toBe('new\n');
  expect(listing(checkout)).toBe(listing(coppice));
});

test("what a file tool wrote in a sub-agent's large checkout is not put down to its first command", async () => {
  const coppice = await inRepository({
    files: manyFiles(1300),
    agents: {
      ROOT: [delegate('KID', { isolation: 'checkout' }), 'Done.'],
      KID: [write('src/8/new.txt', 'new\n'), bash('echo x | tee -a src/8/new.txt src/5/5.txt'), 'Ran.'],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  await coppice.json('rewind', 'alder', '--step', '2', '--files-only');
  expect(sh(checkoutOf(coppice), 'cat src/8/new.txt src/5/5.txt')).toBe('new\n5\n');
});

test("what the user saves in place in a chat's large checkout is not put down to its first command", async () => {
  const saved = hold('I will add a line.');
  const reply = { ...saved.reply, ...bash('echo x >> src/5/5.txt') };
  const coppice = await inRepository({ files: manyFiles(1300), agents: { ROOT: [reply, 'Done.'] } });
  const running = coppice.run('ROOT', '--checkout', ...WRITABLE);
  await saved.reached;
  sh(checkoutOf(coppice), 'echo mine >> src/5/5.txt');
  saved.release();
  const { done } = await running.exited;
  await coppice.json('rewind', done.id, '--step', '1', '--files-only');
  expect(sh(checkoutOf(coppice), 'cat src/5/5.txt')).toBe('5\nmine\n');
});

test('a package that is installed into a virtual environment is named as not kept', async () => {
  const packages = '.venv/lib/python3.12/site-packages';
  const coppice = await inRepository({
    files: { '.gitignore': '.venv', '.venv/pyvenv.cfg': '', [`${packages}/old.py`]: '' },
    agents: { ROOT: [bash(`touch ${packages}/new.py`), 'Done.'] },
  });
  const { done } = await coppice.run('ROOT', ...WRITABLE).exited;
  expect((await coppice.json('diff', done.id)).notKept).toMatchObject([{ path: '.venv', kind: 'generated' }]);
});

test('a move of HEAD is named, and a save during a command is marked', async () => {
  const commit = 'git -c user.name=A -c user.email=a@example.invalid commit -qam Mine';
  const coppice = await inRepository({
    files: { 'a.txt': 'a\n', 'make.sh': 'echo x > unnamed.txt' },
    agents: { ROOT: [bash(`echo b > a.txt; sh make.sh; ${commit}`), 'Done.'] },
  });
  const { done } = await coppice.run('ROOT', '--permissions', 'full').exited;
  const { files, notKept } = await coppice.json('diff', done.id);
  expect(files.map(({ path, uncertain }) => [path, uncertain])).toEqual([
    ['a.txt', undefined],
    ['unnamed.txt', true],
  ]);
  expect(notKept).toMatchObject([{ kind: 'head', reason: expect.stringContaining('HEAD moved from main') }]);
});

test('a change that two commands could have made goes to one, and is named to the other', async () => {
  const wait = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
  const held = hold();
  const coppice = await setUp({
    files: { 'short.sh': `touch began; ${wait('made')}`, 'long.sh': `${wait('began')}; touch made; ${wait('over')}` },
    agents: {
      ROOT: [delegate(['SHORT', 'LONG']), 'Done.'],
      SHORT: [bash('sh short.sh'), held.reply],
      LONG: [bash('sh long.sh'), 'Ran.'],
    },
  });
  const run = coppice.run('ROOT', ...WRITABLE);
  await held.reached;
  coppice.write('over', '');
  held.release();
  const { done } = await run.exited;
  expect((await coppice.json('diff', 'birch')).notKept).toContainEqual(
    expect.objectContaining({ kind: 'contested', path: 'made' }),
  );
  const undone = await coppice.json('undo', done.id);
  expect([undone.notKept, undone.uncertain]).toEqual([undefined, expect.arrayContaining(['made'])]);
});

test("the user's huge file is read-only to a script, and a command that names it asks", async () => {
  const coppice = await setUp({
    files: { 'data.bin': '', 'clean.sh': 'rm data.bin' },
    agents: { ROOT: [bash('sh clean.sh'), bash('rm data.bin'), 'Done.'] },
  });
  truncateSync(join(coppice.workspace, 'data.bin'), 40 << 20);
  const run = coppice.run('ROOT', ...WRITABLE, ATTENDED);
  const { id, question } = await asked(run, 'tool');
  expect(question.intent).toMatchObject({ subject: 'rm data.bin', warning: expect.stringContaining('too large') });
  expect(heard(coppice, 'ROOT')).toContain('data.bin cannot be kept');
  expect(statSync(join(coppice.workspace, 'data.bin')).size).toBe(40 << 20);
  await coppice.cli('approve', id);
  const { done } = await run.exited;
  expect(existsSync(join(coppice.workspace, 'data.bin'))).toBe(false);
  expect((await coppice.cli('undo', done.id)).stderr).toContain('data.bin (too large to keep)');
});

test('a script cannot destroy a nested repository, a large ignored folder, or files past the room for copies', async () => {
  const dumps = Array.from({ length: 10 }, (_, n) => `dumps/${n}.bin`);
  const coppice = await inRepository({
    files: { '.gitignore': 'src\ndumps\n', 'clean.sh': 'rm -rf a src dumps/9.bin', ...manyFiles(2000) },
    agents: { ROOT: [bash('sh clean.sh'), 'Done.'] },
  });
  sh(coppice, `git init -q a/b/c/d; mkdir dumps; truncate -s 30M ${dumps.join(' ')}`);
  const names = () => sh(coppice, 'find a src dumps | sort');
  const before = names();
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(names()).toBe(before);
  expect(heard(coppice, 'ROOT')).toContain('cannot be kept for Undo');
});

test.each([
  ['a b/1 b/2', 'a b/1 b/2'],
  ['a b/1 c/1 c/2', 'a b/1 c'],
  ['a/1/x a/2/x a/3/x a/4/x', 'a'],
  ['a b c d/1', undefined],
])('three mounts protect %s as %s', (names, covering) => {
  expect(fewEnough(names.split(' '), 3)?.join(' ')).toBe(covering);
});

test('a command does not run unasked when no snapshot can be taken', async () => {
  const coppice = await setUp({
    files: { 'a.txt': 'a', '../home/history/mirrors': 'not a folder' },
    agents: { ROOT: [bash('rm a.txt'), 'Done.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect(heard(coppice, 'ROOT')).toContain('No snapshot of the folder could be taken');
  expect(coppice.read('a.txt')).toBe('a');
});

test("what a command did before a kill is undone, and the user's later edit is not", async () => {
  const coppice = await setUp({
    files: { 'a.txt': 'a', 'mine.txt': 'old' },
    agents: { ROOT: [bash('rm a.txt; sleep 600'), 'Done.'] },
  });
  const run = coppice.run('ROOT', ...WRITABLE);
  await expect.poll(() => existsSync(join(coppice.workspace, 'a.txt')), { timeout: 60_000 }).toBe(false);
  run.signal('SIGKILL');
  await expect.poll(() => readdirSync(join(coppice.home, 'history/ends')), { timeout: 60_000 }).toHaveLength(1);
  await run.exited;
  const { id } = await coppice.show();
  coppice.write('mine.txt', 'new');
  await coppice.cli('stop', id);
  await coppice.json('undo', id);
  expect([coppice.read('a.txt'), coppice.read('mine.txt')]).toEqual(['a', 'new']);
});

test("a hook's writes belong to the step that it follows, for a read-only agent too", async () => {
  const format = 'sed -i s/one/ONE/ new.txt old.txt';
  const coppice = await setUp({
    files: { 'old.txt': 'one\n' },
    agents: { ROOT: [write('new.txt', 'one\n'), delegate('KID', { agent: 'explore' }), 'Done.'], KID: ['Looked.'] },
  });
  const hooks = claudeHooks({ 'PostToolUse Write': format, SubagentStart: 'echo x > started' });
  coppice.write(join(coppice.env.HOME, SETTINGS), hooks);
  const { done } = await coppice.run('ROOT', ...WRITABLE).exited;
  expect(coppice.read('old.txt')).toBe('ONE\n');
  expect(paths((await coppice.json('diff', done.id)).files)).toEqual(['new.txt', 'old.txt', 'started']);
  await coppice.json('rewind', done.id, '--step', '1', '--files-only');
  expect([readdirSync(coppice.workspace), coppice.read('old.txt')]).toEqual([['old.txt'], 'one\n']);
});

test("an outside engine's writes are undone, whether or not it tells of them", async () => {
  const coppice = await withAgent(
    async ({ update, say }) => {
      const { rmSync, writeFileSync } = process.getBuiltinModule('node:fs');
      const call = { toolCallId: 'c', title: 'Edit', kind: 'edit', locations: [{ path: 'a.txt' }] };
      writeFileSync('a.txt', 'theirs');
      update('top', { sessionUpdate: 'tool_call', ...call, status: 'completed' });
      rmSync('b.txt');
      say('top', 'Done.');
    },
    { files: { 'a.txt': 'a', 'b.txt': 'b' } },
  );
  const { done } = await coppice.go().exited;
  expect((await coppice.json('undo', done.id)).changed.sort()).toEqual(['a.txt', 'b.txt']);
  expect([coppice.read('a.txt'), coppice.read('b.txt')]).toEqual(['a', 'b']);
});

test("a CSV worker's commands are undone with its job", async () => {
  const coppice = await setUp({
    files: { 'in.csv': 'n\n1\n2\n', log: '' },
    script: ({ toolResults }) => (toolResults.length ? { text: 'Ran.' } : bash('echo x >> log')),
  });
  const { done } = await coppice.run('Do it.', ...WRITABLE, '--csv', 'in.csv', '--out', 'out.csv').exited;
  expect(coppice.read('log')).toBe('x\nx\n');
  await coppice.json('undo', done.id);
  expect([coppice.read('log'), coppice.read('out.csv')]).toEqual(['', expect.stringContaining('Ran.')]);
});

test('old versions go with the size limit and with retention, a backup has the rest, and the mirror goes with the chat', async () => {
  const names = ['first', 'second', 'third'];
  const coppice = await setUp({
    files: Object.fromEntries(names.map((name) => [name, name.padEnd(100)])),
    agents: { ROOT: [...names.map((name) => bash(`rm ${name}`)), 'Done.'], NEXT: ['Done.'] },
  });
  const { done } = await coppice.run('ROOT', ...WRITABLE).exited;
  const app = createApp({ env: { COPPICE_HOME: coppice.home }, kind: 'run', attended: false });
  onTestFinished(() => app.close());
  await trimHistory(coppice.home, app.store, 250);
  const aged = "UPDATE entries SET at = 1; UPDATE edits SET at = 1 WHERE path LIKE '%second'";
  new Sqlite(join(coppice.home, 'coppice.db')).exec(aged).close();
  const next = await coppice.run('NEXT').exited;

  const copy = join(coppice.root, 'copy');
  await coppice.cli('backup', copy);
  expect(existsSync(join(copy, 'history/mirrors'))).toBe(false);
  const undone = await coppice.start(['undo', done.id, '--json'], { env: { COPPICE_HOME: copy } }).exited;
  expect(JSON.parse(undone.stdout)).toMatchObject({
    changed: ['third'],
    notKept: [
      { path: 'first', reason: expect.stringContaining('the history passed') },
      { path: 'second', reason: 'removed after 90 days' },
    ],
  });

  const mirrors = () => readdirSync(join(coppice.home, 'history/mirrors'));
  await app.delete(done.id);
  expect(mirrors()).toHaveLength(1);
  await app.delete(next.done.id);
  expect(mirrors()).toEqual([]);
});

test('a `node_modules` that git tracks is source, and comes back', async () => {
  const coppice = await inRepository({
    files: { 'fixture/node_modules/dep/index.js': 'committed\n' },
    agents: { ROOT: [bash('rm -r fixture'), 'Done.'] },
  });
  sh(coppice, 'cd fixture/node_modules/dep; echo mine | tee -a index.js new.js');
  const before = listing(coppice);
  const { done } = await coppice.run('ROOT', ...WRITABLE).exited;
  expect((await coppice.json('undo', done.id)).notKept).toBeUndefined();
  expect(listing(coppice)).toBe(before);
});

test.each(['git stash drop', 'git stash clear', 'git stash clear; git gc -q --prune=now', 'rm -rf .git; git init -q'])(
  'each stash entry comes back once after `%s`',
  async (command) => {
    const coppice = await inRepository({ files: { a: '' }, agents: { ROOT: [bash(command), 'Done.'] } });
    sh(coppice, 'for n in 1 2 3; do echo $n > a; git -c user.name=T -c user.email=t@example.com stash -qm $n; done');
    const entries = () => coppice.git('stash', 'list', '--format=%H %gs');
    const before = entries();
    const { done } = await coppice.run('ROOT', '--permissions', 'full').exited;
    expect(entries()).not.toBe(before);
    await coppice.json('undo', done.id);
    expect(entries()).toBe(before);
  },
);
