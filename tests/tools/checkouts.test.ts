import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Checkouts } from '../../src/tools/checkout/index.ts';
import { put, world } from './support.ts';

const LINES = Array.from({ length: 40 }, (_, n) => `line ${n}\n`).join('');
const many = (folder) => Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`${folder}/${n}`, '']));

function repository(files, settings = {}) {
  const w = world(files);
  w.commitAll();
  const checkouts = new Checkouts(w.host, w.agent('root', { settings }).context.settings);
  async function enter(checkout, name = 'ash', mode = 'workspace') {
    const { workspace } = await checkouts.open(JSON.parse(JSON.stringify(checkout)));
    const agent = w.agent(name, { mode, workspace, settings });
    async function run(command) {
      const { text, error } = await agent.bash(command);
      expect(error, text).toBe(false);
      return text;
    }
    return { ...agent, checkout, run };
  }
  const writer = async (name = 'ash', from = w.root) => enter(await checkouts.create(from, name), name);
  const merge = (checkout, since) => checkouts.merge(checkout, (edits) => void w.kept.push(...edits), since);
  return { ...w, checkouts, enter, writer, merge };
}

test('saving named files gives the tree that a whole save would, and looks at no others', async () => {
  const r = repository({ 'src/run.sh': 'old', 'kept.log': 'old', was: 'a file' });
  put(r.root, { '.gitignore': '*.log\n', '.gitattributes': '*.txt text\n' });
  const { checkout, run } = await r.writer();
  const files = { 'src/run.sh': 'new', 'kept.log': 'new', 'new.log': '', 'was/a.txt': 'a\r\n', ':(ü) "\\\n': 'odd' };
  await run('rm was; chmod +x src/run.sh');
  put(checkout.root, { ...files, other: '' });
  await r.checkouts.saveFiles(checkout, [...Object.keys(files), join(r.home, 'outside')]);
  const commit = r.git('rev-parse', checkout.ref).trim();
  expect((await r.checkouts.changed(checkout, commit)).map(({ name }) => name)).toEqual([
    ':(ü) "\\\n',
    'kept.log',
    'src/run.sh',
    'was',
    'was/a.txt',
  ]);
  fs.rmSync(join(checkout.root, 'other'));
  expect((await r.checkouts.save(checkout)).commit).toBe(commit);

  fs.rmSync(join(checkout.root, 'kept.log'));
  await r.checkouts.saveFiles(checkout, ['kept.log']);
  expect(r.git('ls-tree', checkout.ref, 'kept.log')).toBe('');
});

describe('a new checkout', () => {
  test('reads a file again that changed as git read it, and says so if it never rests', async () => {
    const r = repository({ a: 'old' });
    const bin = join(r.home, '../bin');
    const git = `#!/bin/sh
      case "$*" in *"update-index --add"*) if [ -e ${bin}/always ] || rm ${bin}/once 2>/dev/null; then
        echo "fatal: confused by unstable object source data for 046d7baa" >&2; exit 128; fi;; esac
      PATH='${r.host.env.PATH}' exec git "$@"`;
    put(bin, { git, once: '' });
    fs.chmodSync(join(bin, 'git'), 0o755);
    r.host.env.PATH = `${bin}:${r.host.env.PATH}`;
    put(r.root, { a: 'newer' });
    const { root } = await r.checkouts.create(r.root, 'ash');
    expect([fs.readFileSync(join(root, 'a'), 'utf8'), fs.existsSync(join(bin, 'once'))]).toEqual(['newer', false]);
    put(bin, { always: '' });
    await expect(r.checkouts.create(r.root, 'elm')).rejects.toThrow('keeps changing as git reads it');
  });

  test("has the parent's present files, and leaves the user's branch, index and stash alone", async () => {
    const r = repository({ a: 'old', gone: '', local: 'shared', '.gitignore': '.env\n' });
    put(r.root, { a: 'stashed' });
    r.git('stash');
    r.git('checkout', '-qb', 'feature');
    put(r.root, { a: 'staged' });
    r.git('add', 'a');
    r.git('update-index', '--skip-worktree', 'local');
    put(r.root, { a: 'edited ', 'new/ü "b"': 'untracked ', '.env': 'ignored ', local: 'mine' });
    fs.rmSync(join(r.root, 'gone'));
    const state = () => [r.git('branch', '-v'), r.git('stash', 'list'), fs.readFileSync(join(r.root, '.git/index'))];
    const before = state();
    const { run, checkout } = await r.writer();
    expect(await run('cat a new/* .env local; test ! -e gone; git status --short')).toBe(
      'edited untracked ignored mine',
    );
    await run('echo work > a; git commit -qam work; git diff --quiet main feature');
    await r.merge(checkout);
    await r.checkouts.remove(checkout);
    expect([r.text('a'), state()]).toEqual(['work\n', before]);
  });

  test('has its own stash', async () => {
    const r = repository({ a: '', b: '' });
    const [ash, elm] = await Promise.all([r.writer('ash'), r.writer('elm')]);
    await ash.run('echo ash > a; git stash');
    await elm.run('echo elm > b; git stash');
    expect(await ash.run('git stash pop -q; cat a b')).toBe('ash');
    expect(await elm.run('git stash pop -q; cat a b')).toBe('elm');
    expect((await ash.bash(`echo x > ${r.root}/a; cat ${elm.checkout.root}/b`)).text).not.toMatch(/^elm/m);
    expect(r.text('a')).toBe('');
  });

  test.each([
    ['small ones', {}, {}],
    ['big ones', many('node_modules/big'), {}],
    ['big ones without a sandbox', many('node_modules/big'), { 'sandbox.enabled': false }],
  ])('can use ignored dependencies, and cannot change them for others: %s', async (_, more, settings) => {
    const r = repository({ '.gitignore': 'node_modules/\n', 'lib/index.js': 'exports.v = "parent"' }, settings);
    put(r.root, { 'node_modules/dep/index.js': 'exports.v = "dep"', ...more });
    fs.mkdirSync(join(r.root, 'node_modules/@own'));
    fs.symlinkSync('../../lib', join(r.root, 'node_modules/@own/lib'));
    const ash = await r.writer();
    await ash.run(`echo 'exports.v = "mine"' > lib/index.js; mkdir node_modules/.cache; rm .gitignore`);
    const use = `node -p 'require("dep").v + require("@own/lib").v'`;
    expect(await ash.run(use)).toBe('depmine');
    expect(await (await r.writer('oak', ash.checkout)).run(use)).toBe('depmine');
    const path = 'node_modules/dep/index.js';
    expect((await ash.intent('read', { path })).effect).toBe('read');
    for (const { bash, call } of [ash, await r.enter(ash.checkout, 'elm', 'full')]) {
      await bash(`echo broken >> ${path}`);
      await call('read', { path });
      await call('write', { path, content: 'broken' });
    }
    expect((await r.checkouts.diff(ash.checkout)).files.map(({ name }) => name)).toEqual([
      '.gitignore',
      'lib/index.js',
    ]);
    await r.checkouts.remove(ash.checkout);
    expect(r.text(path)).toBe('exports.v = "dep"');
  });

  test('can read a submodule but not change it', async () => {
    const r = repository({ a: '' });
    put(r.root, { 'sub/file': 'inner', 'loose/file': ' loose' });
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'x'],
    ])
      r.git('-C', 'sub', ...args);
    r.git('add', 'sub');
    r.git('init', '-q', 'loose');
    const { run, bash, checkout } = await r.writer();
    expect(await run('cat sub/file loose/file; git status --short')).toBe('inner loose');
    expect((await bash('touch sub/new || echo x > sub/file')).error).toBe(true);
    expect(await r.checkouts.remove(checkout)).toEqual({ commit: checkout.base, unsaved: [] });
  });

  test('works for a subfolder, a linked worktree and a repository with no commit', async () => {
    const r = repository({ 'app/a': 'a', top: 'top' });
    r.git('worktree', 'add', '-q', '../linked');
    put(r.base, { 'fresh/app/a': 'a', 'fresh/top': 'top' });
    r.git('init', '-q', '../fresh');
    for (const root of [r.root, join(r.base, 'linked'), join(r.base, 'fresh')].map((top) => join(top, 'app'))) {
      const { run, bash, checkout } = await r.writer('ash', root);
      await run('cat ../top >> a; git commit -qam work');
      expect((await bash('echo x > ../top')).error).toBe(true);
      expect((await r.merge(checkout)).changed).toEqual([join(root, 'a')]);
      expect(fs.readFileSync(join(root, 'a'), 'utf8')).toBe('atop');
    }
  });

  test('is refused where it could not be faithful or safe', async () => {
    const r = repository({ '.gitignore': 'ignored\n', 'ignored/a': '', '.gitattributes': '* filter=own' });
    put(r.base, { 'plain/a': '' });
    await expect(r.writer('ash', join(r.base, 'plain'))).rejects.toThrow(/not in a git repository/);
    await expect(r.writer('ash', join(r.root, 'ignored'))).rejects.toThrow(/git ignores this folder/);
    r.git('config', 'filter.own.smudge', `touch ${r.base}/ran`);
    await expect(r.writer()).rejects.toThrow(/filter.own.smudge runs a program/);
    expect([r.git('for-each-ref', 'refs/coppice'), fs.existsSync(join(r.base, 'ran'))]).toEqual(['', false]);
  });

  test('keeps denied paths closed in the copy', async () => {
    const settings = {};
    const r = repository({ '.gitignore': '.env', '.env': 'canary' }, settings);
    settings['sandbox.denyRead'] = [join(r.root, '.env')];
    expect((await (await r.writer()).bash('cat .env')).text).toMatch(/Permission denied/);
  });
});

describe('saving', () => {
  test('puts files, detached commits, other branches and every stash on the ref, and reopening restores the files', async () => {
    const r = repository({ a: '' });
    const { run, checkout } = await r.writer();
    await run('echo 1 > a; git stash -m first; echo 2 > a; git stash -m second');
    await run('git checkout -b side; git commit --allow-empty -m aside; git checkout --detach main');
    await run('echo 3 > a; git commit -am detached; echo 4 > new');
    const { commit } = await r.checkouts.save(checkout);
    expect(await r.checkouts.remove(checkout)).toMatchObject({ commit, unsaved: [] });
    expect(fs.readdirSync(join(r.home, 'checkouts'))).toEqual([]);
    r.git('gc', '-q', '--prune=now');
    for (const subject of ['first', 'second', 'aside', 'detached'])
      expect(r.git('log', checkout.ref)).toContain(subject);
    expect((await r.checkouts.diff(checkout)).patch).toMatch(/\+3\n.*\+4/s);
    expect((await r.checkouts.open(checkout)).rebuilt).toBe(true);
    expect(await (await r.enter(checkout)).run('cat a new')).toBe('3\n4');
  });

  test.each([
    ['echo broken > .git/HEAD', /own commits/],
    ['git init -q inner; touch inner/a', /repository inner/],
    ['echo findings > report.log', /report.log, which git ignores/],
    ['echo more >> notes.log', /notes.log, which git ignores/],
  ])('keeps the folder after `%s`', async (command, why) => {
    const r = repository({ '.gitignore': '*.log\ndist\n', 'notes.log': '', 'untouched.log': '' });
    const { run, checkout } = await r.writer();
    await run(`echo work > new; mkdir dist; touch dist/a; ${command}`);
    expect((await r.checkouts.remove(checkout)).unsaved).toEqual([expect.stringMatching(why)]);
    expect([r.git('show', `${checkout.ref}:new`), fs.existsSync(checkout.root)]).toEqual(['work', true]);
  });

  test('keeps the folder when the ref cannot be written', async () => {
    const r = repository({ a: '' });
    const { run, checkout } = await r.writer();
    await run('echo work > new');
    put(r.root, { [`.git/${checkout.ref}.lock`]: '' });
    await expect(r.checkouts.remove(checkout)).rejects.toThrow(/update-ref failed/);
    expect(fs.existsSync(join(checkout.root, 'new'))).toBe(true);
  });

  test("runs no hook or configured program of the checkout, and none of the user's hooks", async () => {
    const r = repository({ a: '' });
    const { run, checkout } = await r.writer();
    await run('echo "* filter=x diff=x" > .gitattributes; git add -A; git commit -m one; echo work > a');
    const program = join(r.base, 'program');
    fs.writeFileSync(program, `#!/bin/sh\ntouch ${r.base}/ran; exit 1`, { mode: 0o755 });
    for (const key of ['core.fsmonitor', 'filter.x.clean', 'diff.x.textconv', 'uploadpack.packObjectsHook']) {
      r.git('-C', checkout.root, 'config', key, program);
    }
    for (const hook of ['pre-commit', 'post-checkout', 'reference-transaction', 'post-index-change']) {
      for (const top of [r.root, checkout.top]) fs.copyFileSync(program, join(top, '.git/hooks', hook));
    }
    await r.checkouts.create(checkout, 'inner');
    await r.checkouts.diff(checkout);
    await r.merge(checkout);
    expect((await r.checkouts.remove(checkout)).unsaved).toEqual([]);
    expect([r.text('a'), fs.existsSync(join(r.base, 'ran'))]).toEqual(['work\n', false]);
  });
});

describe('merging', () => {
  test("eight writers' changes to one file all arrive, beside the user's", async () => {
    const r = repository({ f: LINES });
    const writers = await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map((n) => r.writer(`w${n}`)));
    await Promise.all(writers.map(({ run }, n) => run(`sed -i 's/^line ${n * 4}$/writer ${n}/' f`)));
    put(r.root, { f: `${LINES}user\n` });
    const merged = await Promise.all(writers.map(({ checkout }) => r.merge(checkout)));
    expect(merged.flatMap(({ conflicts }) => conflicts)).toEqual([]);
    expect(r.text('f').match(/^(writer \d|user)$/gm)).toHaveLength(9);
  });

  test('a conflict changes nothing and names each file', async () => {
    const r = repository({ both: 'a\n', clean: 'a\n', dropped: 'a\n', 'linked/a': '' });
    const { run, checkout } = await r.writer();
    await run('for f in both clean added linked/b; do echo agent > $f; done; rm dropped');
    put(r.root, { both: 'user\n', added: 'user\n', dropped: 'user\n' });
    fs.renameSync(join(r.root, 'linked'), join(r.base, 'away'));
    fs.symlinkSync('../away', join(r.root, 'linked'));
    const { changed, conflicts } = await r.merge(checkout);
    expect(conflicts.map(({ path }) => path.slice(r.root.length + 1))).toEqual([
      'added',
      'both',
      'dropped',
      'linked/b',
    ]);
    expect([changed, r.kept, r.text('clean')]).toEqual([[], [], 'a\n']);
  });

  test('edits are kept before any is written, and a change meanwhile stops the merge', async () => {
    const r = repository({ a: 'old', b: 'old' });
    const { run, checkout } = await r.writer();
    await run('printf new | tee a b');
    const { conflicts } = await r.checkouts.merge(checkout, (edits) => {
      expect(edits.map(({ before, after }) => `${before}>${after}`)).toEqual(['old>new', 'old>new']);
      put(r.root, { b: 'user' });
    });
    expect([conflicts.length, r.text('a'), r.text('b')]).toEqual([1, 'old', 'user']);
  });

  test('a change that comes between the batches of a large merge takes back those before it', async () => {
    const names = Array.from({ length: 40 }, (_, n) => `f${n + 10}`);
    const r = repository(Object.fromEntries(names.map((name) => [name, 'old\n1\n2\n3\n'])));
    const { run, checkout } = await r.writer();
    await run('perl -pi -e s/old/new/ f*');
    let hasCome = false;
    const comeBetween = () => {
      if (hasCome || !r.text('f10').startsWith('new')) return;
      hasCome = true;
      put(r.root, { f10: 'new\n1\n2\n3\nuser\n', f49: 'user' });
    };
    const { conflicts } = await new Checkouts(r.checkouts.host, r.checkouts.settings, comeBetween).merge(
      checkout,
      () => {},
    );

    expect(conflicts.map(({ path }) => path)).toEqual([join(r.root, 'f49')]);
    expect(names.map((name) => r.text(name))).toEqual([
      'old\n1\n2\n3\nuser\n',
      ...Array(38).fill('old\n1\n2\n3\n'),
      'user',
    ]);
  });

  test('links, modes, binary files and swaps of file and folder merge, and Undo takes them back', async () => {
    const r = repository({ script: 'x', image: Buffer.from([0, 1]), file: 'f', 'folder/a': 'a', 'old/deep/a': '' });
    const { run, checkout } = await r.writer();
    await run(`chmod +x script; printf '\\0\\2' > image; ln -s script link`);
    await run('rm -r old file folder; mkdir file; echo in > file/in; echo flat > folder');
    expect((await r.merge(checkout)).conflicts).toEqual([]);
    expect(fs.existsSync(join(r.root, 'old'))).toBe(false);
    expect([r.text('file/in'), r.text('folder'), r.text('image')]).toEqual(['in\n', 'flat\n', '\0\x02']);
    expect([fs.readlinkSync(join(r.root, 'link')), fs.statSync(join(r.root, 'script')).mode & 0o100]).toEqual([
      'script',
      0o100,
    ]);
    expect((await r.checkouts.undo(r.kept, () => {})).conflicts).toEqual([]);
    expect(r.git('status', '--porcelain')).toBe('');
  });

  test("a file keeps the user's line endings where git normalises them", async () => {
    const r = repository({ '.gitattributes': '* text=auto\n', f: 'a\r\nb\r\n' });
    const { run, checkout } = await r.writer();
    await run('sed -i s/a/c/ f');
    await r.merge(checkout);
    expect(r.text('f')).toBe('c\r\nb\r\n');
  });

  test('a follow-up merges on top of the first merge, and a nested checkout merges into its parent', async () => {
    const r = repository({ f: 'zero\n' });
    const ash = await r.writer();
    await ash.run('echo one > f');
    const { commit } = await r.merge(ash.checkout);
    const elm = await r.writer('elm', ash.checkout);
    await elm.run('sed -i s/one/two/ f');
    for (const { checkout } of [elm, ash]) await r.checkouts.remove(checkout);
    await r.merge(elm.checkout);
    expect(r.text('f')).toBe('one\n');
    await r.merge(ash.checkout, commit);
    expect(r.text('f')).toBe('two\n');
  });
});

describe('undo', () => {
  async function edited() {
    const w = world({ f: LINES });
    const [ash, elm] = [w.agent('ash'), w.agent('elm')];
    const edit = async ({ call }, old, replacement) => {
      await call('read', { path: 'f' });
      expect((await call('edit', { path: 'f', old, new: replacement })).changed).toBe('f');
    };
    await edit(ash, 'line 10', 'ash 1');
    await edit(elm, 'line 20', 'elm');
    await edit(ash, 'ash 1', 'ash 2');
    await ash.call('write', { path: 'made', content: 'new' });
    const checkouts = new Checkouts(w.host, ash.context.settings);
    return {
      ...w,
      undo: () =>
        checkouts.undo(
          w.kept.filter(({ by }) => by === 'ash'),
          () => {},
        ),
    };
  }

  test("takes back one agent's edits and keeps those of others and the user", async () => {
    const w = await edited();
    put(w.root, { f: `${w.text('f')}user\n` });
    expect((await w.undo()).changed).toHaveLength(2);
    expect([w.text('f'), fs.readdirSync(w.root)]).toEqual([`${LINES.replace('line 20', 'elm')}user\n`, ['f']]);
  });

  test('refuses, says why and changes nothing when others built on the edits', async () => {
    const w = await edited();
    put(w.root, { f: w.text('f').replace('ash 2', 'ash 2 and more') });
    expect(await w.undo()).toEqual({
      changed: [],
      conflicts: [{ path: join(w.root, 'f'), reason: 'the same lines have been changed since' }],
    });
    expect(w.text('made')).toBe('new');
  });
});
