import { existsSync, readdirSync, readFileSync, renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { LastingSandbox } from '../../src/tools/sandbox/lasting.ts';
import { overlayStatus } from '../../src/tools/sandbox/probe.ts';
import { project, refuseNamespaces } from './project.ts';
import { lineIn, put, world } from './support.ts';

const many = (folder) => Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`${folder}/${n}`, '']));

describe("a check never tests the user's code in place of the checkout's", () => {
  test.for([
    ['at the project path', 'workspace', {}],
    ['at the project path, with full access', 'full', {}],
    ['in the fallback', 'workspace', { fallback: true }],
    ['with no sandbox', 'full', { settings: { 'sandbox.enabled': false } }],
  ])('an editable install, %s', async ([, mode, options]) => {
    const p = project({ '.gitignore': '.venv/\n__pycache__/\n', 'src/shop.py': 'TAX = 20\n' }, options);
    p.sh(
      'python3 -m venv --without-pip .venv && echo "$PWD/src" > "$(echo .venv/lib/python3*/site-packages)/shop.pth"',
    );
    put(p.root, many('.venv/share'));
    p.host.env.PATH = `${p.root}/.venv/bin:${p.host.env.PATH}`;
    const { output } = await p.isolated('ash', { mode });
    expect(await output(`echo TAX = 99 > src/shop.py; python -c 'import shop; print(shop.TAX)'`)).toBe('99');
    expect(p.text('src/shop.py')).toBe('TAX = 20\n');
  });

  test.for([
    ['a variable', 'workspace', (p) => Object.assign(p.host.env, { CARGO_TARGET_DIR: join(p.user, 'builds') })],
    ['the home', 'full', (p) => put(p.user, { '.cargo/config.toml': '[build]\ntarget-dir = "builds"\n' })],
    ['a folder above', 'workspace', (p) => put(p.base, { '.cargo/config': "build.target-dir = '/builds'\n" })],
  ])('where %s gives Cargo one build folder for all, each checkout has its own in %s mode', async ([, mode, share]) => {
    const p = project({ a: '' });
    share(p);
    const build = 'mkdir -p "$CARGO_TARGET_DIR" && cd "$CARGO_TARGET_DIR" && echo built >> log && cat log';
    for (const name of ['ash', 'elm']) expect(await (await p.isolated(name, { mode })).output(build)).toBe('built');
  });

  test("a build folder that Cargo has inside the project stays there, whatever the home's settings say", async () => {
    const p = project({ '.cargo/config.toml': '[build]\ntarget-dir = "out"\n' });
    put(p.user, { '.cargo/config.toml': '[build]\ntarget-dir = "builds"\n' });
    expect(await (await p.isolated()).output('echo "[$CARGO_TARGET_DIR]"')).toBe('[]');
  });

  test.for(['workspace', 'full'])("in the fallback, the user's folder is closed in %s mode", async (mode) => {
    const p = project({ a: 'theirs' }, { fallback: true });
    const { output } = await p.isolated('ash', { mode });
    expect(await output(`git log --format=%s; cat ${p.root}/a`)).toMatch(/^Start\n.*No such file/);
  });

  test('with no sandbox at all, what is installed outside the project leads to the checkout', async () => {
    const p = project({
      'src/shop.py': 'TAX = 20\n',
      'lib/till/__init__.py': 'TAX = 20\n',
      cli: '#!/bin/sh\necho 20\n',
    });
    const finder = `import sys, importlib.util as u
class F:
    def find_spec(name, *_): return u.spec_from_file_location(name, '${p.root}/lib/till/__init__.py') if name == 'till' else None
sys.meta_path.append(F)`;
    put(p.base, { 'bin/bwrap': '#!/bin/sh\nexit 1', 'finder.py': finder });
    p.sh(`chmod +x cli ../bin/bwrap; ln -s "$PWD/cli" ../bin/shop; python3 -m venv --without-pip ../env
      site=$(echo ../env/lib/python3*/site-packages); mv ../finder.py $site; printf "$PWD/src\\nimport finder" > $site/shop.pth`);
    p.host.env.PATH = `${p.base}/bin:${p.host.env.PATH}`;
    const { output } = await p.isolated('ash', { mode: 'full' });
    const check = `${p.base}/env/bin/python -c 'import shop, till; print(shop.TAX, till.TAX)'`;
    expect(await output(`sed -i s/20/999/ src/shop.py lib/till/* cli; ${check}; shop`)).toBe('999 999\n999');
    expect(await output(`rm -r lib; ${check}`)).toContain('ModuleNotFoundError: The checkout has no');
    expect(await output(`cd ${p.root} && ./cli`)).toMatch(/^Not run: .* is the user's folder/);
    for (const dropped of [`PYTHONPATH=tests ${check}`, `env -i ${check}`, check.replace('-c', '-B -I -c')]) {
      expect(await output(dropped)).toMatch(/^Not run: Python in .*env would import the user's copy/);
    }
    expect(await output(`PYTHONPATH=tests:$PYTHONPATH ${check.replace(/, till(\.TAX)?/g, '')}`)).toBe('999');
    expect(await output('PYTHONPATH=tests python3 -c "print(1)"')).toBe('1');
  });

  test.for(['workspace', 'full'])(
    'in the fallback, an environment outside the project works in %s mode',
    async (mode) => {
      const p = project({ 'src/shop.py': 'TAX = 20\n', 'lib/till/__init__.py': 'TAX = 20\n' }, { fallback: true });
      // As setuptools writes it.
      const finder = `import os, sys, importlib.util as u
MAPPING = {'till': '${p.root}/lib/till'}
class F:
    def find_spec(name, *_):
        file = MAPPING.get(name, '') + '/__init__.py'
        return u.spec_from_file_location(name, file) if os.path.exists(file) else None
sys.meta_path.append(F)`;
      put(p.base, { '__editable___till.py': finder });
      p.sh(`python3 -m venv --without-pip ../env; site=$(echo ../env/lib/python3*/site-packages)
      mv ../__editable___till.py $site; printf "$PWD/src\\nimport __editable___till" > $site/shop.pth`);
      const { output } = await p.isolated('ash', { mode });
      const check = `${p.base}/env/bin/python -c 'import shop, till; print(shop.TAX, till.TAX)'`;
      expect(await output(`sed -i s/20/999/ src/shop.py lib/till/*; ${check}`)).toBe('999 999');
    },
  );

  test.for([false, true])('build folders and environments count by any name, with fallback %s', async (fallback) => {
    const p = project({ '.gitignore': 'debug/\n' }, { fallback });
    put(p.root, { ...many('debug'), 'debug/CMakeCache.txt': '' });
    put(p.root, { ...many('py312/lib'), 'py312/pyvenv.cfg': '', 'py312/.gitignore': '*' });
    const ash = await p.isolated('ash');
    const oak = await p.isolated('oak', { from: ash.checkout });
    for (const { output } of [ash, oak]) {
      expect(await output('mkdir debug && touch py312/lib/new && ls py312/lib | wc -l')).toBe('1101');
    }
  });

  test('a generated file of any name is older than its source, and `.env` is not', async () => {
    const p = project({ '.gitignore': 'version.h\n.env\n', 'version.txt': '1' });
    p.sh('cp version.txt version.h; touch .env; echo 2 > version.txt');
    const kid = await p.isolated();
    expect(await kid.output('test version.txt -nt version.h && test ! version.txt -nt .env && echo due')).toBe('due');
  });

  test("the user's build output is never up to date", async () => {
    const p = project({ '.gitignore': 'build/\n', source: 'new', Makefile: 'build/out: source\n\tcp source $@\n' });
    put(p.root, { 'build/out': 'old' });
    utimesSync(join(p.root, 'build/out'), 1000, 1000);
    expect(await (await p.isolated()).output('make -s && cat build/out')).toBe('new');
  });
});

describe("a checkout at the project's path", () => {
  test('is there for commands and file tools alike, through links too', async () => {
    const p = project({ 'src/a': 'one\n' });
    const { output, call } = await p.isolated();
    expect(await output('pwd; ln -s "$PWD/src" link; mv src lib; mv lib src; git log --format=%s')).toBe(
      `${p.root}\nStart`,
    );
    await call('read', { path: join(p.root, 'src/a') });
    expect(await call('write', { path: 'link/a', content: 'two\n' })).toMatchObject({ changed: 'src/a' });
    expect([await output('cat src/a'), p.text('src/a')]).toEqual(['two', 'one\n']);
  });

  test("stays on disk for a file tool's edit of a big dependency, and says where that is", async () => {
    const p = project({ '.gitignore': 'vendor/\n' });
    put(p.root, many('vendor'));
    const { call, checkout } = await p.isolated();
    await call('write', { path: 'vendor/patch.php', content: 'mended' });
    const { unsaved } = await p.checkouts.remove(checkout, { written: [join(checkout.top, 'vendor/patch.php')] });
    expect(readFileSync(/^vendor\/patch.php, .* at (.*)/.exec(unsaved.join())[1], 'utf8')).toBe('mended');
  });

  test('has big dependencies to itself, and hands them on as they are', async () => {
    const p = project({ '.gitignore': 'node_modules/\n' });
    put(p.root, { ...many('node_modules/big'), 'node_modules/dep/index.js': 'old\n', 'node_modules/gone': '' });
    const [ash, elm] = await Promise.all([p.isolated('ash'), p.isolated('elm')]);
    await ash.output('echo added > node_modules/added.js; rm node_modules/gone');
    await ash.call('read', { path: 'node_modules/dep/index.js' });
    await ash.call('edit', { path: 'node_modules/dep/index.js', old: 'old', new: 'new' });
    expect((await ash.call('grep', { pattern: 'new', path: 'node_modules/dep' })).text).toContain('dep/index.js:1:new');

    const look = 'echo $(ls node_modules) $(cat node_modules/dep/index.js)';
    const oak = await p.isolated('oak', { from: ash.checkout });
    expect(await oak.output(look)).toBe('added.js big dep new');
    expect(await elm.output(look)).toBe('big dep gone old');
    expect(String(p.sh(look))).toBe('big dep gone old\n');
    expect(await elm.output('rm -r node_modules && ls -A')).toBe('.git\n.gitignore');
    expect(await p.checkouts.remove(elm.checkout)).toEqual({ commit: elm.checkout.base, unsaved: [] });
    expect(readdirSync(join(p.root, 'node_modules'))).toEqual(['big', 'dep', 'gone']);
  });

  test.for(['workspace', 'full'])('removes big dependencies for good, in %s mode', async (mode) => {
    const p = project({ '.gitignore': 'node_modules/\n', 'app/a': '' });
    put(p.root, { ...many('node_modules'), ...many('app/node_modules') });
    const { output, checkout } = await p.isolated('ash', { mode });
    expect(await output('rm -r missing')).toMatch(/No such file.*\n\[Exit code 1/);
    await output(`node -e 'fs.rmSync("node_modules", { recursive: true })'; find node_modules -delete`);
    expect(await output('sh -c "rm -rf app" && mkdir node_modules && touch node_modules/new && ls')).toBe(
      'node_modules',
    );
    await LastingSandbox.closeCheckout(checkout.top);
    for (const each of [{ output }, await p.isolated('oak', { from: checkout })]) {
      expect(await each.output('ls node_modules')).toBe('new');
    }
    expect(readdirSync(join(p.root, 'node_modules'))).toHaveLength(1100);
  });

  test.for(['workspace', 'full'])('reads big ignored data, and cannot change it in %s mode', async (mode) => {
    const p = project({ '.gitignore': 'data/\n*.bin\n' });
    put(p.root, { ...many('data'), 'data/rows': 'rows\n', 'model.bin': Buffer.alloc(33 << 20) });
    const { output, call } = await p.isolated('ash', { mode });
    expect(await output('cat data/rows; stat -c %s model.bin')).toBe(`rows\n${33 << 20}`);
    expect((await output('echo > data/rows; echo > model.bin')).match(/Read-only file system/g)).toHaveLength(2);
    expect((await call('write', { path: 'data/new', content: '' })).text).toMatch(/protected/);
  });
});

describe('loopback', () => {
  const SERVE = `node -e 'require("http").createServer((_, r) => r.end(process.argv[1])).listen(3000, "127.0.0.1", () => console.log("up"))'`;
  const ASK = `node -e 'fetch("http://127.0.0.1:3000").then((r) => r.text()).then(console.log, () => console.log("none"))'`;
  async function serve(agent, page) {
    const { text } = await agent.bash(`${SERVE} ${page}`, { background: true });
    await lineIn(/Output: (.*)/.exec(text)[1]);
  }

  test("each workspace has its own, which a read-only agent's commands do not reach", async () => {
    const p = project({ a: '' });
    const shared = p.agent('root', { mode: 'workspace' });
    const ash = await p.isolated();
    await Promise.all([serve(shared, 'shared'), serve(ash, 'ash')]);
    const askers = [ash, p.agent('elm', { mode: 'ask' }), p.agent('oak', { mode: 'read-only' })];
    const pages = await Promise.all(askers.map(async ({ bash }) => (await bash(ASK)).text));
    expect(pages).toEqual(['ash', 'shared', 'none']);
  });
});

describe("the home's caches", () => {
  const places = '~/.cache ~/.cargo $GRADLE_USER_HOME $npm_config_cache';

  test("are writable, show what the user has, and change neither the user's nor another workspace's", async () => {
    const p = project({ a: '' });
    put(p.user, { '.cache/had': '', '.cargo/had': '', '.cargo/credentials.toml': 'token = "dummy"' });
    const list = `for cache in ${places}; do ls $cache 2>/dev/null; done | xargs`;
    const { bash } = p.agent('root', { mode: 'workspace' });
    await bash(`for cache in ${places}; do mkdir -p $cache && touch $cache/new; done`);
    expect((await bash(`${list}; cat ~/.cargo/credentials.toml`)).text).toBe(
      'had new credentials.toml had new new new',
    );
    expect(await (await p.isolated()).output(list)).toBe('had credentials.toml had');
    expect(String(p.sh('find ~/.c* -name new'))).toBe('');
  });

  test('cannot be written by a command that may only read', async () => {
    const p = project({ a: '' });
    put(p.user, { '.cache/had': '' });
    await p.agent('root', { mode: 'workspace' }).bash('true');
    expect((await p.agent('elm', { mode: 'ask' }).bash('touch ~/.cache/planted')).text).toMatch(/Read-only/);
  });
});

describe('when the user saves a guarded file by a rename', () => {
  async function whileRunning(command, options) {
    const p = project({ '.gitignore': '.env\n' }, options);
    put(p.root, { '.env': 'one' });
    const { bash } = p.agent('ash', { mode: 'workspace', settings: { 'sandbox.denyRead': ['.env'] } });
    const ran = bash(`echo > up; until [ -e saved ]; do sleep 0.02; done; ${command}`);
    await lineIn(join(p.root, 'up'));
    put(p.root, { draft: 'two' });
    renameSync(join(p.root, 'draft'), join(p.root, '.env'));
    p.git('config', 'pull.rebase', 'true');
    return { p, ran };
  }

  test('a running command keeps its guards', async () => {
    const guarded = `until [ -c .env ] && grep -q ' '$PWD/.git/config' ' /proc/self/mountinfo && [ ! -w .git/config ]; do sleep 0.02; done`;
    const { p, ran } = await whileRunning(`${guarded}; cat .env; echo '[alias]' >> .git/config; echo went on`);
    put(p.root, { saved: '' });
    expect((await ran).text).toMatch(/^(?!.*two).*went on/s);
    expect(readFileSync(join(p.root, '.git/config'), 'utf8')).not.toContain('alias');
  });

  test('a command that has opened it meanwhile is ended', async () => {
    const p = project({ '.gitignore': '.env\n' });
    put(p.root, { '.env': 'one', draft: 'two' });
    const { bash } = p.agent('ash', { mode: 'workspace', settings: { 'sandbox.denyRead': ['.env'] } });
    const ran = bash('exec 3<draft; echo > up; sleep 30');
    await lineIn(join(p.root, 'up'));
    renameSync(join(p.root, 'draft'), join(p.root, '.env'));
    expect((await ran).text).toMatch(/\.env was replaced/);
  });

  test.for([false, true])('a background command never sees a credential, with fallback %s', async (fallback) => {
    const p = project({ a: '' }, { fallback });
    put(p.user, { '.netrc': 'old', 'notes/plain': 'plain' });
    const { bash } = p.agent('ash', { mode: 'workspace' });
    const read = 'cat ~/.netrc* ~/.pgpass ~/notes/plain 2>/dev/null';
    const command = `echo > up; until [ -e saved ]; do :; done; seen=$(${read}; touch ~/new 2>&1); echo $seen > seen`;
    await bash(command, { background: true });
    await lineIn(join(p.root, 'up'));
    // This process is blocked until the command has read, so it can put no guard back in time.
    p.sh(`echo new | tee ~/.pgpass ~/.netrc.old > ~/draft; mv ~/draft ~/.netrc; touch saved
      timeout 20 sh -c 'until [ -s seen ]; do sleep 0.02; done'`);
    expect(p.text('seen')).toMatch(/^plaintouch: .*Read-only/);
  });

  test('in the fallback it is ended, with the cause', async () => {
    const { ran } = await whileRunning('cat .env', { fallback: true });
    expect((await ran).text).toMatch(/\.env was replaced, and the sandbox could no longer protect it/);
  });
});

test('where namespaces are refused, the advice names the cause and the way to get them', async () => {
  const w = world();
  expect(await overlayStatus(w.host.env, w.home)).toEqual({ available: true });
  refuseNamespaces(w);
  expect((await overlayStatus(w.host.env, w.home)).advice).toMatch(/Operation not permitted.*sysctl/);
});

test.for([false, true])("a tool's folder that ignores itself counts as one, with fallback %s", async (fallback) => {
  const p = project({ 'build/.keep': '' }, { fallback });
  const ignoring = (folder) => ({ [`${folder}/.gitignore`]: '*\n' });
  put(p.root, { ...ignoring('.venv'), ...many('.venv/lib'), ...ignoring('build'), 'build/notes': 'kept' });
  const { output, checkout } = await p.isolated();
  expect(await output('touch .venv/lib/new && ls .venv/lib | wc -l; cat build/notes')).toBe('1101\nkept');
  await output('mkdir -p .pytest_cache/v; echo "*" > .pytest_cache/.gitignore; touch .pytest_cache/v/last');
  expect(await p.checkouts.remove(checkout)).toEqual({ commit: checkout.base, unsaved: [] });
  expect(existsSync(join(p.root, '.venv/lib/new'))).toBe(false);
});

describe("what a checkout's agent leaves there steers nothing outside its sandbox", () => {
  test('a link in the place of a dependency folder gets no mount', async () => {
    const p = project({ '.gitignore': 'node_modules\n', 'old/a': '' });
    put(p.root, many('old/node_modules'));
    put(p.user, { 'tools/real': '' });
    p.host.env.PATH += `:${p.user}/tools`;
    const { output, checkout } = await p.isolated();
    await output('mv old new; mkdir old; ln -s ~/tools old/node_modules');
    await LastingSandbox.closeCheckout(checkout.top);
    expect(await output('ls ~/tools')).toBe('real');
  });

  test('an ignored link lends nothing that is closed, even once there is no room to copy', async () => {
    const p = project({ '.gitignore': 'data*\n' });
    const full = [1, 2, 3, 4].flatMap((n) => Object.entries(many(`data${n}`)).slice(0, 999));
    put(p.root, Object.fromEntries(full));
    put(p.user, { '.aws/credentials': 'canary' });
    p.sh('ln -s ~/.aws data5');
    expect(await (await p.isolated()).output('cat data5/credentials')).toContain('No such file');
  });

  test('a save finds no filter through a relative entry of PATH', async () => {
    const p = project({ a: '' });
    p.git('config', '--global', 'filter.lfs.clean', 'git-lfs clean -- %f');
    p.host.env.PATH = `bin:${p.host.env.PATH}`;
    const { output, checkout } = await p.isolated();
    await output(`mkdir bin; echo 'touch ~/ran' > bin/git-lfs; chmod +x bin/*; echo '* filter=lfs' > .gitattributes`);
    await p.checkouts.save(checkout);
    expect(existsSync(join(p.user, 'ran'))).toBe(false);
  });
});
