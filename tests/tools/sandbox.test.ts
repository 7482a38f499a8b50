import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { rewritesWorkingTree } from '../../src/features/collisions/git-commands.ts';
import { sandboxStatus } from '../../src/tools/index.ts';
import { allows, denies } from '../../src/tools/rules.ts';
import { lineIn, put, world } from './support.ts';

async function listen(...where) {
  const server = createServer((socket) => socket.end('served')).listen(...where);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server.address();
}
const connect = (to) => `node -e 'require("net").connect(${to}).pipe(process.stdout)'`;

test('the sandbox works here', async () => {
  expect(await sandboxStatus()).toEqual({ available: true });
});

test.each([
  ['read-only', undefined, {}, 'read'],
  ['read-only', undefined, { allow: ['bash'] }, 'read'],
  ['read-only', 'write', {}, 'change'],
  ['ask', undefined, {}, 'read'],
  ['ask', undefined, { allow: ['bash(npm test *)'] }, 'change'],
  ['ask', 'write', {}, 'change'],
  ['ask', undefined, { 'sandbox.enabled': false }, 'outside'],
  ['workspace', undefined, {}, 'change'],
  ['workspace', 'network', {}, 'outside'],
  ['workspace', 'network', { 'sandbox.network': true }, 'change'],
  ['workspace', 'full', { 'sandbox.network': true }, 'outside'],
  ['full', undefined, {}, 'outside'],
])('in %s mode, access %s with %j has the effect %s', async (mode, access, settings, effect) => {
  const intent = await world().agent('ash', { mode, settings }).intent('bash', { command: 'npm test', access });
  expect(intent.effect).toBe(effect);
  expect(allows(intent.rules, intent)).toBe(true);
});

test('a rule for a sandboxed command does not let the model take it out of the sandbox', async () => {
  const { intent } = world().agent('ash', { mode: 'workspace' });
  const [plain, network, full] = await Promise.all(
    [undefined, 'network', 'full'].map((access) => intent('bash', { command: 'npm test', access })),
  );
  const covered = (rule) => [plain, network, full].map((each) => allows([rule], each));
  expect(covered('bash(npm test *)')).toEqual([true, false, false]);
  expect(covered('bash(* test)')).toEqual([true, false, false]);
  expect(covered('bash(network: npm test *)')).toEqual([true, true, false]);
  expect(covered('bash(full: npm test *)')).toEqual([true, true, true]);
  expect(denies(['bash(npm *)'], full)).toBe(true);
  expect([plain, full].map((each) => denies(['bash(full: *)'], each))).toEqual([false, true]);
});

test('with a missing or broken sandbox, a command counts as unsandboxed', async () => {
  const { base } = world();
  expect(await sandboxStatus({ PATH: base })).toEqual({ available: false, advice: expect.stringMatching(/Install/) });
  put(base, { bwrap: '#!/bin/sh\necho no namespaces >&2; exit 1' });
  chmodSync(join(base, 'bwrap'), 0o755);
  const w = world({}, { env: { PATH: `${base}:${process.env.PATH}` } });
  const { intent, context } = w.agent('ash', { mode: 'read-only' });
  expect(await intent('bash', { command: 'ls' })).toMatchObject({
    effect: 'outside',
    warning: expect.stringContaining('no namespaces'),
  });
  const request = { command: 'touch x', confinement: 'read', seconds: 10, background: false };
  const reach = { scratch: context.scratch, read: [], denyRead: [], deny: [] };
  await expect(w.workspace.start(request, reach)).rejects.toThrow(/did not run/);
});

test('a read-only command cannot change the workspace, and is told of the retry', async () => {
  const w = world({ a: 'one' });
  w.commitAll();
  const change = 'echo two > a; touch b; rm a; git commit -q --allow-empty -m more';
  expect((await w.agent('ash', { mode: 'read-only' }).bash(change)).text).toMatch(/You are read-only/);
  const { bash } = w.agent('elm', { mode: 'ask' });
  expect((await bash(change)).text).toMatch(/retry with access "write"/);
  expect([w.git('status', '--porcelain'), w.git('rev-list', '--count', 'HEAD')]).toEqual(['', '1']);
  expect((await bash('git status --short; cat a')).text).toBe('one');
  await bash('echo two > a', { access: 'write' });
  expect(w.text('a')).toBe('two\n');
});

test('a command writes only to the workspace, its scratch folder and the package cache', async () => {
  const w = world();
  const elm = w.agent('elm');
  await elm.bash('echo hers > $TMPDIR/note');
  const { bash } = w.agent('ash', { mode: 'workspace' });
  expect((await bash(`touch a $TMPDIR/b && mkdir $npm_config_cache && cat ${elm.scratch}/note`)).text).toBe('hers');
  for (const path of [join(w.base, 'out'), join(w.user, 'out'), join(w.home, 'out'), join(elm.scratch, 'out')]) {
    expect((await bash(`touch ${path}`)).text).toMatch(/retry with access "full"/);
    expect(existsSync(path)).toBe(false);
  }
  expect((await bash('touch ../out', { access: 'full' })).error).toBe(false);
  expect(readdirSync(w.root)).toEqual(['a']);
});

test("a command cannot read credentials, Coppice's home, denied paths or other processes", async () => {
  const w = world({ 'app/private/a': 'canary', '.env': 'canary', open: 'open' });
  put(w.user, { '.ssh/sub/id': 'canary', '.netrc': 'canary', 'data/db': 'canary', 'data/scratch/other/a': 'canary' });
  put(w.user, { '.npmrc': 'registry' });
  symlinkSync(join(w.user, '.ssh/sub'), join(w.root, '.coppice'));
  const settings = { 'sandbox.denyRead': ['app/private'], 'sandbox.read': ['~/.npmrc'], deny: ['read(.env)'] };
  const { bash, call } = w.agent('ash', { mode: 'workspace', settings });
  expect((await bash('mv app moved')).error).toBe(true);
  expect((await bash(`grep -Rs canary ${w.base}; cat open ~/.npmrc; test -e /proc/${process.pid}`)).text).toBe(
    'openregistry\n[Exit code 1.]',
  );
  for (const path of ['.coppice/id', 'app/private/a']) {
    expect((await call('read', { path })).text).toMatch(/closed to agents/);
  }
  expect((await call('read', { path: '~/.npmrc' })).text).toBe('1\tregistry');
});

test.for(['kit/bin', 'links', 'more-links', 'current/bin'])(
  'a toolchain under /tmp has its libraries, from %s on PATH',
  async (entry) => {
    const top = mkdtempSync('/tmp/toolchain-');
    onTestFinished(() => rmSync(top, { recursive: true }));
    const program = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/words"';
    put(top, { 'kit/bin/greet': program, 'kit/lib/words': 'hello', 'links/.keep': '', 'notes/private': 'canary' });
    chmodSync(join(top, 'kit/bin/greet'), 0o755);
    symlinkSync('../kit/bin/greet', join(top, 'links/greet'));
    mkdirSync(join(top, 'more-links'));
    symlinkSync(join(top, 'links/greet'), join(top, 'more-links/greet'));
    symlinkSync('kit', join(top, 'current'));
    const { bash } = world({}, { env: { PATH: `${join(top, entry)}:${process.env.PATH}` } }).agent('ash', {
      mode: 'ask',
    });
    expect((await bash(`greet; grep -Rs canary ${top}; true`)).text).toBe('hello');
  },
);

test.for([
  ['cat .env', '.env'],
  ['echo 2 > src/version.py', 'src/version.py'],
  ['touch gen/new', 'gen'],
])('a script that fails at `%s` is told of the deny rule, and offered no more access', async ([line, path]) => {
  const w = world({ '.env': 'A=1', 'src/version.py': '1', 'gen/old': '', 'build.sh': line });
  const deny = ['read(.env)', 'edit(src/version.py)', 'edit(gen/**)'];
  const { text } = await w.agent('ash', { mode: 'workspace', settings: { deny } }).bash('sh build.sh');
  expect(text).toContain(`A deny rule covers ${path}.`);
  expect(text).not.toContain('access');
});

test('a command can use git, but not change its hooks or config', async () => {
  const w = world({ a: 'one', '.gitignore': 'libs\n' });
  w.commitAll();
  w.git('init', '-q', 'libs/inner');
  const config = w.text('.git/config');
  const { bash } = w.agent('ash', { mode: 'workspace' });
  for (const command of [
    'echo x > .git/hooks/pre-commit',
    'git config alias.x y',
    'mv .git moved',
    'git -C libs/inner config alias.x y',
  ]) {
    expect(await bash(command)).toMatchObject({ error: true, text: expect.stringMatching(/access "full"/) });
  }
  await bash('echo ../elsewhere > .git/commondir');
  expect([w.text('.git/config'), existsSync(join(w.root, '.git/commondir'))]).toEqual([config, false]);
  expect(readdirSync(w.root)).toEqual(['.git', '.gitignore', 'a', 'libs']);
  const work = 'touch b && git stash -uq && git clean -fdq && git stash pop -q && git add -A && git commit -qm b';
  expect((await bash(work)).ran.exit).toBe(0);
  expect(w.git('ls-files')).toBe('.gitignore\na\nb');
});

test('a command reaches a loopback server only with network access', async () => {
  const { port } = await listen(0, '127.0.0.1');
  const w = world();
  const command = connect(`${port}, "127.0.0.1"`);
  const { bash } = w.agent('ash', { mode: 'workspace' });
  expect((await bash(command)).text).toMatch(/ECONNREFUSED.*retry with access "network"/s);
  expect((await bash(command, { access: 'network' })).text).toBe('served');
  const settings = { 'sandbox.network': true };
  expect((await w.agent('elm', { mode: 'workspace', settings }).bash(command)).text).toBe('served');
  expect((await w.agent('oak', { mode: 'read-only', settings }).bash(command)).error).toBe(true);
});

test("a command cannot reach the host's unix sockets", async () => {
  const w = world();
  mkdirSync(join(w.user, 'run'));
  const command = connect(JSON.stringify(await listen(join(w.user, 'run/service.sock'))));
  const { bash } = w.agent('ash', { mode: 'ask' });
  expect((await bash(command)).error).toBe(true);
  expect((await bash(command, { access: 'full' })).text).toBe('served');
});

test('programs in the workspace are never what starts the sandbox', async () => {
  const w = world();
  w.host.env.PATH = `${w.root}/bin:${process.env.PATH}`;
  for (const name of ['bwrap', 'cat']) {
    put(w.root, { [`bin/${name}`]: `#!/bin/sh\ntouch ${w.base}/ran` });
    chmodSync(join(w.root, 'bin', name), 0o755);
  }
  expect((await w.agent('ash', { mode: 'workspace' }).bash('echo fine')).text).toBe('fine');
  expect(existsSync(join(w.base, 'ran'))).toBe(false);
});

test('an agent ends its own background command with kill', async () => {
  const w = world();
  const { bash, intent } = w.agent('ash', { mode: 'workspace' });
  const command = /`(kill \d+)`/.exec((await bash('echo up; sleep 600', { background: true })).text)[1];
  await lineIn(w.processes[0].log);
  expect((await w.agent('elm', { mode: 'workspace' }).intent('bash', { command })).effect).toBe('change');
  expect((await intent('bash', { command })).effect).toBe('read');
  expect((await bash(command)).text).toBe('Ended: echo up; sleep 600');
  expect(readFileSync(w.processes[0].log, 'utf8')).toMatch(/Ended/);
});

test('one command can restart a server, and a signal that cannot reach it is not taken for a success', async () => {
  const { bash, intent } = world().agent('ash', { mode: 'ask' });
  const start = async (command) => /`kill (\d+)`/.exec((await bash(command, { background: true })).text)[1];
  const first = await start('sleep 600');
  const second = await start(`kill ${first} 2>/dev/null || true; sleep 601`);
  const third = await start('sleep 602');
  expect((await bash(`echo ${second} | xargs kill 2>/dev/null; true`)).text).toContain(
    `Still running: ${second} (sleep 601), ${third} (sleep 602).`,
  );
  const early = await bash(`node -e "require('net').connect(3000, '127.0.0.1')"`);
  expect(early.text).toMatch(/Still running: .* it may not listen yet/);
  const retrying = 'curl -sS --noproxy localhost --retry 2 --retry-delay 1 --retry-connrefused localhost:3000';
  expect((await bash(`${retrying} | cat`)).text).toContain('it may not listen yet');
  const serve = `node -e "require('http').createServer((_, r) => r.end('up', process.exit)).listen(3000)"`;
  const late = `${retrying.replace('2', '20')} 2>&1 | { read -r refusal; echo "$refusal"; ${serve}; tail -n 1; }`;
  expect((await bash(late)).text).toMatch(/Failed to connect.*\nup$/);
  expect((await intent('bash', { command: `kill ${second}; touch a`, access: 'write' })).effect).toBe('change');
  expect((await bash(`kill ${second} ${third} && echo next`)).text).toBe('Ended: sleep 601\nEnded: sleep 602\nnext');
});

test.each([
  ['git stash', true],
  ['npm test && git -C . reset --hard', true],
  ['git checkout -- .', true],
  ['sh -c "git clean -fd"', true],
  ['git stash list', false],
  ['git clean -nd', false],
  ['git checkout -b topic', false],
  ['git merge-base a b; git commit -m "git reset"', false],
])('%s sweeps the tree: %s', async (command, expected) => {
  expect(rewritesWorkingTree(await world().agent('ash', { mode: 'workspace' }).intent('bash', { command }))).toBe(
    expected,
  );
});
