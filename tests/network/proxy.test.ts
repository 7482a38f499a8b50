// The proxy, with real programs in the real sandbox. The questions that it asks are in questions.test.ts.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { createRequire } from 'node:module';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isListed, parseHost } from '../../src/protocol/hosts.ts';
import { processTree, readProc } from '../../src/tools/local/process-tree.ts';
import { findProgram } from '../../src/tools/local/programs.ts';
import { put, world } from '../tools/support.ts';
import { AWAIT_DEV_SERVER, devServer, listen, startHost } from './support.ts';

vi.mock('node:dns/promises', () => {
  const require = createRequire(import.meta.url);
  require('./names.cjs');
  return require('node:dns/promises');
});

function agentWith(hosts, { w = world(), mode = 'workspace', name = 'ash' } = {}) {
  const agent = w.agent(name, { mode, settings: { 'sandbox.hosts': hosts } });
  const judge = async (destination) => (isListed(hosts, destination) ? undefined : { why: 'it is not listed' });
  agent.context.hostGate = () => ({ judge, close: async () => [] });
  return { ...agent, output: async (command, more) => (await agent.bash(command, more)).text };
}

test.for([
  ['example.com', 'example.com:443', true],
  ['Example.COM.', 'example.com:8443', true],
  ['example.com', 'www.example.com:443', false],
  ['*.example.com', 'a.b.example.com:443', true],
  ['*.example.com', 'example.com:443', false],
  ['*.example.com', 'badexample.com:443', false],
  ['example.com:8443', 'example.com:443', false],
  ['bücher.example', 'xn--bcher-kva.example:80', true],
  ['::1', '[0:0::1]:80', true],
  ['*:443', 'anything.example:443', true],
])('%s covers %s: %s', ([pattern, host, expected]) => {
  expect(isListed([pattern], parseHost(host))).toBe(expected);
});

test.for(['', 'https://example.com', 'example.com/path', 'a*.example.com', 'example.com:99999', 'me@example.com', '.'])(
  '"%s" is no host',
  (text) => expect(parseHost(text)).toBeUndefined(),
);

test('a listed host is reached by HTTP and HTTPS, and another is named in the result', async () => {
  const w = world();
  const options =
    '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a.shop.test -keyout key -out cert';
  execFileSync('openssl', ['req', ...options.split(' ')], { cwd: w.root, stdio: 'ignore' });
  const secure = createSecureServer({ key: w.text('key'), cert: w.text('cert') }, (_, r) => r.end('x'.repeat(5e6)));
  const [{ port, requests }, securePort] = [await startHost(), await listen(secure)];
  const { output } = agentWith(['*.shop.test', '127.0.0.1'], { w });

  expect(await output(`curl -s -d sent -H 'Host: other' a.shop.test:${port}/a?b`)).toBe('Hello from a.shop.test');
  expect(requests).toMatchObject([{ url: '/a?b', body: 'sent' }]);
  expect(Object.keys(requests[0].headers).join()).not.toContain('proxy');
  expect(await output(`curl -s --cacert cert https://a.shop.test:${securePort} | wc -c`)).toBe('5000000');
  const python = `python3 -c 'import urllib.request as u; print(u.urlopen("http://b.shop.test:${port}").read().decode())'`;
  expect(await output(python)).toBe('Hello from b.shop.test');

  expect(await output(`curl -s https://other.test:${securePort} || true`)).toBe(
    `[The sandbox did not reach other.test:${securePort}: it is not listed.]`,
  );
});

test('git, which waits to be asked for its password, gets through', async () => {
  const w = world({ a: '' });
  w.commitAll();
  w.git('update-server-info');
  const port = await listen(
    createServer((request, response) => {
      const path = request.url.split('?')[0];
      response.statusCode = /^\/(info\/refs|HEAD)$/.test(path) ? 200 : 404;
      response.end(response.statusCode === 200 ? w.text(`.git${path}`) : '');
    }),
  );
  const { output } = agentWith(['git.test', `127.0.0.1:${port}`], { w });
  expect(await output(`git ls-remote http://git.test:${port}/`)).toContain('refs/heads/main');
});

test('a local address is reached only where it is listed literally', async () => {
  const [listed, other] = [await startHost(), await startHost()];
  const { output } = agentWith(['*', 'shop.test', `127.0.0.1:${listed.port}`]);
  expect(await output(`curl -s 127.0.0.1:${listed.port} shop.test:${listed.port}`)).toMatch(/127.*\n.*shop\.test$/);
  for (const host of ['127.0.0.1', 'shop.test', 'localhost', '2130706433', '[::ffff:127.0.0.1]']) {
    expect(await output(`curl -sf --noproxy '' 'http://${host}:${other.port}'`)).toMatch(/local or private address/);
  }
  expect(other.requests).toEqual([]);
});

test("the workspace's own server comes before a listed one on the user's machine", async () => {
  const { output } = agentWith(['localhost']);
  await output(devServer('own'), { background: true });
  expect(await output(`${AWAIT_DEV_SERVER}; curl -s localhost:3000; curl -sp localhost:3000`)).toBe('ownownown');
  for (const host of ['[localhost]', '[127.0.0.1]', '[::1]']) {
    expect(await output(`curl -s --request-target 'http://${host}:3000/' localhost:3000`)).toBe('own');
  }
});

test("with a local port listed, a client may wait for the workspace's own server at the same address", async () => {
  const { output } = agentWith([`127.0.0.1:${(await startHost()).port}`]);
  const early = await output(`curl -s -o /dev/null -w '%{http_code} ' 127.0.0.1:3000`);
  expect(early).toMatch(/^502\n.*nothing in the workspace listened there yet/);
  await output(devServer('own'), { background: true });
  expect(await output('curl -sf --retry 30 --retry-delay 1 127.0.0.1:3000')).toMatch(/^own/);
});

test("a host that is down is named, and a background command's log names it", async () => {
  const w = world();
  const { output } = agentWith(['gone.invalid'], { w });
  expect(await output('curl -s https://gone.invalid')).toMatch(/did not reach gone\.invalid: its name was not found/);
  await output('curl -s https://other.invalid', { background: true });
  await w.processes.at(-1).exited;
  expect(readFileSync(w.processes.at(-1).log, 'utf8')).toContain('did not reach other.invalid');
});

test("a read-only agent has no proxy, and a command's pass ends with it", async () => {
  const w = world();
  const { port, requests } = await startHost();
  const { output } = agentWith(['127.0.0.1'], { w });
  await output('echo "$http_proxy" > pass');
  const reuse = `curl -s --noproxy '' -x "$(cat pass)" -o /dev/null -w '%{http_code}' 127.0.0.1:${port}`;
  expect(await output(reuse)).toBe('407');
  const reader = agentWith(['127.0.0.1'], { w, mode: 'read-only', name: 'elm' });
  expect(await reader.output(`echo "[$http_proxy]"; ${reuse}`)).toMatch(/^\[\]\n000/);
  expect(requests).toEqual([]);
});

test("it goes through the user's own proxy, whose password stays outside", async () => {
  const [host, upstream] = [await startHost(), await startHost()];
  const tunnels = [];
  upstream.server.on('connect', ({ url, headers }, client) => {
    tunnels.push([url, headers['proxy-authorization']]);
    const far = connect(host.port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => {})
      .pipe(far)
      .pipe(client);
  });
  const address = `http://me:p%40ss@127.0.0.1:${upstream.port}`;
  for (const name of ['http_proxy', 'https_proxy']) vi.stubEnv(name, address);
  vi.stubEnv('no_proxy', 'near.test');
  onTestFinished(() => vi.unstubAllEnvs());
  const w = world({}, { env: { https_proxy: address, ALL_PROXY: address } });
  const { output } = agentWith(['far.invalid', 'near.test', `127.0.0.1:${host.port}`], { w });

  await output(`curl -s far.invalid/plain near.test:${host.port}/direct; curl -sp far.invalid:8443/tunnelled`);
  const basic = `Basic ${btoa('me:p@ss')}`;
  expect(upstream.requests).toMatchObject([
    { url: 'http://far.invalid/plain', headers: { 'proxy-authorization': basic } },
  ]);
  expect(tunnels).toEqual([['far.invalid:8443', basic]]);
  expect(host.requests.map(({ url }) => url)).toEqual(['/direct', '/tunnelled']);
  expect(await output('env | grep -c p%40ss; true')).toBe('0');
});

test('no Node process is started for it until it is used, and none stays', async () => {
  const { port } = await startHost();
  const { output } = agentWith(['127.0.0.1']);
  const before = new Set(processTree(process.pid));
  const helpers = () =>
    processTree(process.pid)
      .filter((pid) => !before.has(pid) && readProc(pid, 'cmdline').includes('createServer'))
      .map((pid) => readProc(pid, 'comm').trim());
  await output('true');
  expect(helpers()).toEqual(['perl']);
  const many = `for n in $(seq 20); do curl -s 127.0.0.1:${port} & done | wc -l; wait`;
  expect(await output(many)).toBe('20');
  await expect.poll(helpers).toEqual([]);
});

test.for(['missing', 'broken'])('it works where Perl is %s', async (state) => {
  const w = world();
  const bin = join(w.base, 'bin');
  mkdirSync(bin);
  for (const name of ['bash', 'cat', 'curl', 'bwrap', 'nsenter', 'mount']) {
    symlinkSync(findProgram(name, process.env), join(bin, name));
  }
  if (state === 'broken') symlinkSync('/bin/false', join(bin, 'perl'));
  w.host.env.PATH = bin;
  const { port } = await startHost();
  expect(await agentWith(['127.0.0.1'], { w }).output(`curl -s 127.0.0.1:${port}`)).toBe('Hello from 127.0.0.1');
});

test('with no lasting sandbox there is no proxy, and the result says so', async () => {
  const w = world();
  put(w.base, { 'bin/nsenter': '#!/bin/sh\nexit 1' });
  chmodSync(join(w.base, 'bin/nsenter'), 0o755);
  w.host.env.PATH = `${join(w.base, 'bin')}:${w.host.env.PATH}`;
  const { port } = await startHost();
  expect(await agentWith(['127.0.0.1'], { w }).output(`curl -sS 127.0.0.1:${port}`)).toMatch(
    /sandbox\.hosts does not apply.*access "network"/,
  );
});

test("npm and pip ask the user's own registries, with no token", async () => {
  const { port, requests } = await startHost();
  const w = world();
  put(w.user, {
    '.npmrc': `registry=http://127.0.0.1:${port}/\n//127.0.0.1:${port}/:_authToken=a1b2c3d4e5f6a7b8\n`,
    '.config/pip/pip.conf': `[global]\nindex-url = http://me:a1b2c3d4e5f6a7b8@127.0.0.1:${port}/simple\n`,
  });
  await agentWith([`127.0.0.1:${port}`], { w }).output('npm view shop; python3 -m pip download --no-cache-dir shop');
  expect(requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ['/shop', undefined],
    ['/simple/shop/', undefined],
  ]);
});
