import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parsePatch } from 'diff';
import { describe, expect, test } from 'vitest';
import { processesLeft } from '../engines/support.ts';
import { call, delegate, hold, setUp } from '../support/coppice.ts';
import { ATTENDED, asked, bash, edit, heard, ISOLATED, inRepository, WRITABLE, write } from './support.ts';

const LINES = 'one\n2\n3\n4\n5\n6\n7\n8\nnine\n';

test.for([
  ['a file tool', {}],
  ['a merge', ISOLATED],
])("undo removes the folders that %s made, but none of the user's", async ([, isolation]) => {
  const paths = ['new/deep/a.txt', 'new/b.txt', 'empty/inner/c.txt', 'used/d.txt'];
  const coppice = await inRepository({
    agents: { ROOT: [delegate('KID', isolation), 'Done.'], KID: [...paths.map((path) => write(path, 'x')), 'Made.'] },
  });
  mkdirSync(join(coppice.workspace, 'empty'));
  await coppice.run('ROOT', ...WRITABLE).exited;
  if (isolation.isolation) await coppice.cli('merge', 'alder');
  coppice.write('used/mine.txt', 'mine');
  expect((await coppice.json('undo', 'alder')).changed).toEqual(paths.toSorted());
  expect(['new', 'empty', 'empty/inner', 'used/mine.txt'].filter(coppice.has)).toEqual(['empty', 'used/mine.txt']);
});

test('undo removes folders that a file tool and a command made in turn', async () => {
  const steps = [
    bash('mkdir a'),
    write('a/b/one.txt', 'x'),
    bash('mkdir a/b/c'),
    write('d/two.txt', 'x'),
    bash('rm -r d'),
  ];
  const coppice = await inRepository({ agents: { ROOT: [delegate('KID'), 'Done.'], KID: [...steps, 'Made.'] } });
  await coppice.run('ROOT', ...WRITABLE).exited;
  await coppice.cli('undo', 'alder');
  expect(['a', 'd'].filter(coppice.has)).toEqual([]);
});

describe('in a shared folder', () => {
  async function afterTwoWriters() {
    const coppice = await setUp({
      files: { 'a.txt': LINES },
      agents: {
        ROOT: [delegate('FIRST'), delegate('SECOND'), 'Done.'],
        FIRST: [...edit('a.txt', 'one', 'ONE'), delegate('HELPER'), 'Edited.'],
        HELPER: [write('new.txt', 'new\n'), 'Made.'],
        SECOND: [...edit('a.txt', 'nine', 'NINE'), 'Edited.'],
      },
    });
    expect((await coppice.run('ROOT', ...WRITABLE).exited).stdout).not.toContain('Warning');
    return coppice;
  }

  test("diff is a patch of the agent's and its descendants' edits alone", async () => {
    const coppice = await afterTwoWriters();
    const { stdout, stderr } = await coppice.cli('diff', 'alder');
    expect(stdout).toContain('-one\n+ONE\n');
    expect(stdout).not.toContain('NINE');
    expect(stderr).toContain('changed 2 files');
    execFileSync('git', ['apply', '--reverse', '--check'], { cwd: coppice.workspace, env: coppice.env, input: stdout });
  });

  test('undo keeps the later edits of other agents and the user', async () => {
    const coppice = await afterTwoWriters();
    coppice.write('a.txt', coppice.read('a.txt').replace('5', 'five'));
    expect(await coppice.json('undo', 'alder')).toEqual({ changed: ['a.txt', 'new.txt'], conflicts: [] });
    expect(coppice.read('a.txt')).toBe(LINES.replace('5', 'five').replace('nine', 'NINE'));
    expect(await coppice.cli('undo', 'alder')).toMatchObject({ code: 2, stderr: expect.stringContaining('no edits') });
    expect(await coppice.json('diff', 'alder')).toMatchObject({ canUndo: false, files: { length: 2 } });
  });

  test('undo refuses, says why and changes nothing where the same lines have changed', async () => {
    const coppice = await afterTwoWriters();
    coppice.write('a.txt', coppice.read('a.txt').replace('ONE', 'mine'));
    expect(await coppice.cli('undo', 'alder')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/a.txt +the same lines/),
    });
    expect(coppice.read('new.txt')).toBe('new\n');
    expect((await coppice.cli('merge', 'alder')).stderr).toContain('has no private checkout');
  });

  test.each([
    ['CRLF and a byte order mark', Buffer.from('\ufeffone\r\ntwo\r\n')],
    ['UTF-16', Buffer.from('\ufeffone\r\ntwo', 'utf16le')],
    ['Latin-1', Buffer.from('one\ncaf\xe9', 'latin1')],
  ])('undo restores a file with %s byte for byte', async (_, bytes) => {
    const name = 'my notes é.txt';
    const coppice = await setUp({
      files: { [name]: bytes },
      agents: { ROOT: [delegate('KID'), 'Done.'], KID: [...edit(name, 'one', 'ONE'), 'Edited.'] },
    });
    await coppice.run('ROOT', ...WRITABLE).exited;
    expect((await coppice.json('diff', 'alder')).files).toMatchObject([{ path: name, change: 'modified' }]);
    expect((await coppice.json('undo', 'alder')).changed).toEqual([name]);
    expect(readFileSync(join(coppice.workspace, name))).toEqual(bytes);
  });

  test("a command's changes are in the diff, and the user's later ones are not", async () => {
    const coppice = await inRepository({
      files: { 'gone.txt': '', 'same.txt': '', 'mine.txt': '' },
      agents: {
        ROOT: [delegate('KID'), 'Done.'],
        KID: [write('tool.txt', 'x'), bash('echo x > made.txt; rm gone.txt'), 'Ran.'],
      },
    });
    await coppice.run('ROOT', ...WRITABLE).exited;
    coppice.write('mine.txt', 'later');
    coppice.write('made.txt', 'changed again');
    expect((await coppice.json('diff', 'alder')).files).toMatchObject([
      { path: 'gone.txt', change: 'deleted' },
      { path: 'made.txt', change: 'added', patch: expect.stringMatching(/\n\+x\n$/) },
      { path: 'tool.txt', change: 'added' },
    ]);
  });

  test('nothing is put down to a command that could only read', async () => {
    const coppice = await inRepository({
      agents: { ROOT: [delegate('KID'), 'Done.'], KID: [bash('until [ -e mine.txt ]; do sleep 0.05; done'), 'Ran.'] },
    });
    const run = coppice.run('ROOT', '--permissions', 'ask');
    await expect
      .poll(() => processesLeft(coppice).some(({ command }) => command.includes('until')), { timeout: 30_000 })
      .toBe(true);
    coppice.write('mine.txt', '');
    await run.exited;
    expect((await coppice.json('diff', 'alder')).files).toEqual([]);
  });

  /** WRITER edits a.txt and stays live, and only then does OTHER take its steps. */
  async function beside([first, ...rest], ...flags) {
    const held = hold();
    const coppice = await inRepository({
      files: { 'a.txt': LINES },
      agents: {
        ROOT: [delegate(['WRITER', 'OTHER']), 'Done.'],
        WRITER: [...edit('a.txt', 'one', 'ONE'), held.reply],
        OTHER: [() => held.reached.then(() => first), ...rest],
      },
    });
    return { coppice, held, run: coppice.run('ROOT', ...flags) };
  }

  test('a tree-wide git command asks while another writer is live, whatever is allowed', async () => {
    const flags = ['--permissions', 'full', '--allow', 'bash(git *)', ATTENDED];
    const { coppice, held, run } = await beside([bash('git status && git stash'), 'Tried.'], ...flags);
    const { id, question } = await asked(run, 'tool');
    expect(question.intent).toMatchObject({ rules: [], warning: expect.stringContaining('alder') });
    await coppice.cli('deny', id);
    held.release();
    await run.exited;
    expect(coppice.read('a.txt')).toContain('ONE');
  });

  test('a lone writer runs a tree-wide git command unasked', async () => {
    const coppice = await inRepository({
      agents: { ROOT: [delegate('KID'), 'Done.'], KID: [bash('git stash'), 'Ran.'] },
    });
    expect((await coppice.run('ROOT', ...WRITABLE).exited).code).toBe(0);
    expect(heard(coppice, 'KID')).toContain('No local changes');
  });

  test('two live agents editing one file raise one warning, at once', async () => {
    const steps = [...edit('a.txt', 'nine', 'NINE'), call('edit', { path: 'a.txt', old: '5', new: 'V' }), 'Edited.'];
    const { coppice, held, run } = await beside(steps, ...WRITABLE);
    await run.event({ type: 'note', text: 'Warning: alder and birch are editing a.txt at the same time.' });
    expect((await coppice.cli('undo', 'alder')).stderr).toContain('still working');
    held.release();
    expect((await run.exited).events.filter(({ type }) => type === 'note')).toHaveLength(1);
  });
});

test('a merge can be undone and made again, with modes and binary files', async () => {
  const coppice = await inRepository({
    files: { 'run.sh': 'echo\n', 'old.txt': 'old\n' },
    agents: {
      ROOT: [delegate('KID', ISOLATED), 'Done.'],
      KID: [bash("chmod +x run.sh; rm old.txt; printf 'a\\0b' > data.bin"), 'Made.'],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  expect((await coppice.cli('undo', 'alder')).stderr).toContain('nothing merged');
  for (const _ of [1, 2]) {
    expect(await coppice.json('diff', 'alder')).toMatchObject({ canMerge: true, canUndo: false });
    await coppice.json('merge', 'alder');
    expect([coppice.read('data.bin'), coppice.has('old.txt')]).toEqual(['a\0b', false]);
    expect(statSync(join(coppice.workspace, 'run.sh')).mode & 0o100).toBeTruthy();
    expect(await coppice.json('diff', 'alder')).toMatchObject({ canMerge: false, canUndo: true });
    await coppice.json('undo', 'alder');
    expect(coppice.git('status', '--short')).toBe('');
  }
});

test("each file of a checkout's diff has its own patch, whatever its name or kind", async () => {
  const commands = [
    'rm link; ln -s moved link; mv old.txt moved; chmod +x run.sh; touch empty',
    "echo 'diff --git a/x b/x' > 'a \"b\" é'; printf 'a\\0b' > data.bin; printf last > zz",
  ];
  const coppice = await inRepository({
    files: { link: 'was a file\n', 'old.txt': 'old\n', 'run.sh': 'echo\n' },
    agents: { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID: [bash(commands.join('; ')), 'Made.'] },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  const { files } = await coppice.json('diff', 'alder');
  const linesOf = (patch) => parsePatch(patch).flatMap(({ hunks }) => hunks.map(({ lines }) => lines[0]));
  expect(Object.fromEntries(files.map(({ path, patch }) => [path, linesOf(patch)]))).toEqual({
    'a "b" é': ['+diff --git a/x b/x'],
    'data.bin': [],
    empty: [],
    link: ['-was a file', '+moved'],
    moved: ['+old'],
    'old.txt': ['-old'],
    'run.sh': [],
    zz: ['+last'],
  });
});

describe.each([
  ['a shared folder', {}],
  ['a private checkout', ISOLATED],
])('a file with keys in %s', (_, options) => {
  const [long, own] = [`dummy-secret-${'0123456789'.repeat(10)}`, 'dummy-secret-of-my-endpoint'];
  // Git would head the second hunk with the start of the first line.
  const original = `ANTHROPIC_API_KEY=${long}\n#1\n${'#\n'.repeat(9)}#2\nMINE_API_KEY=${own}\n`;

  test('shows none in a diff, even to a process that lacks them, and is restored exactly', async () => {
    const coppice = await inRepository({
      files: { '.env': original, '../home/settings.json': '{"providers.mine.baseUrl": "http://127.0.0.1:9/v1"}' },
      env: { ANTHROPIC_API_KEY: long, MINE_API_KEY: own },
      agents: {
        ROOT: [delegate('KID', options), 'Done.'],
        KID: [...edit('.env', '#1', '#one'), ...edit('.env', '#2', '#two'), 'Edited.'],
      },
    });
    await coppice.run('ROOT', ...WRITABLE).exited;
    for (const env of [{}, { ANTHROPIC_API_KEY: 'dummy-that-replaced-it', MINE_API_KEY: undefined }]) {
      const { stdout } = await coppice.start(['diff', 'alder'], { env }).exited;
      expect(stdout).not.toContain('dummy-secret');
      expect(stdout).toMatch(/ ANTHROPIC_API_KEY=\[[\w :]+\]\n-#1\n.*\+#two\n MINE_API_KEY=\[[\w :]+\]\n/s);
    }
    if (options.isolation) await coppice.json('merge', 'alder');
    expect(coppice.read('.env')).toBe(original.replace('#1', '#one').replace('#2', '#two'));
    await coppice.json('undo', 'alder');
    expect(coppice.read('.env')).toBe(original);
  });
});

describe("a task's check", () => {
  const checked = (check) => setUp({ agents: { ROOT: [delegate('KID', { check }), 'Done.'], KID: () => 'Ready.' } });

  test('runs unasked where it only reads', async () => {
    const coppice = await checked('true');
    expect((await coppice.run('ROOT').exited).code).toBe(0);
  });

  test('asks for write access where it needs that', async () => {
    const coppice = await checked('echo built > out.txt');
    const run = coppice.run('ROOT', ATTENDED);
    const { id, question } = await asked(run, 'tool');
    expect(question.intent.effect).toBe('change');
    await coppice.cli('approve', id);
    await run.exited;
    expect((await coppice.show('alder')).state).toBe('completed');
    expect(coppice.read('out.txt')).toBe('built\n');
  });

  test('fails, and writes nothing, in a read-only chat', async () => {
    const coppice = await checked('echo built > out.txt');
    await coppice.run('ROOT', '--permissions', 'read-only').exited;
    expect(await coppice.show('alder')).toMatchObject({ state: 'failed', reason: 'check' });
    expect(() => coppice.read('out.txt')).toThrow();
  });
});
