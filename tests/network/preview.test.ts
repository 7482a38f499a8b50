import { describe, expect, test } from 'vitest';
import { previewPolicy } from '../../src/server/previews/policy.ts';
import { bash, edit, ISOLATED, withGit } from '../safety/support.ts';
import { describeBrowser, describeSizes, expectAccessible, openPage, shows } from '../support/browser.ts';
import { delegate, hold } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { button, send } from '../web/parts.ts';
import { AWAIT_DEV_SERVER, devServer, startHost, VITE_SERVER, VITE_SETTINGS } from './support.ts';

describe("a preview's policy", () => {
  test.each([
    ['a name', ['cdn.test'], [], 'http://cdn.test:* https://cdn.test:* ws://cdn.test:* wss://cdn.test:*'],
    ['a port', ['localhost:81'], [], 'http://localhost:81 https://localhost:81 ws://localhost:81 wss://localhost:81'],
    ['every host', ['*'], [], 'https://*:* wss://*:*'],
    ["Coppice's own address", ['localhost', 'localhost:4280'], [], ''],
    ['what a deny rule cuts into', ['*.shop.test', '*'], ['pay.shop.test'], ''],
    ['a rule that denies all', ['cdn.test'], [undefined], ''],
    ['what a policy cannot say', ['[::1]', 'a_b.test', "x; script-src 'self'"], [], ''],
  ])('with %s', (_, hosts, denied, sources) => {
    const isCoppice = (name, port = 4280) => name === 'localhost' && port === 4280;
    const policy = previewPolicy('http://localhost:4280', { hosts, denied, isCoppice });
    expect(/form-action 'self' ?([^;]*)/.exec(policy)[1]).toBe(sources);
  });
});

const serving = (text, held) => [bash(devServer(text), { background: true }), bash(AWAIT_DEV_SERVER), held.reply];

describeSizes('previews', (size) => {
  test("show two agents' versions of one port, each closed in on itself", async () => {
    const [listed, unlisted] = [await startHost(), await startHost()];
    const [red, blue] = [hold(), hold()];
    const agents = {
      ROOT: [delegate(['RED', 'BLUE'], ISOLATED), 'Done.'],
      RED: serving('A red shop', red),
      BLUE: serving('A blue shop', blue),
    };
    const bench = withGit(await startWorkbench({ agents }));
    const hosts = [`127.0.0.1:${listed.port}`, `127.0.0.1:${bench.port}`];
    const chat = await bench.startChat('ROOT', { permissions: 'workspace', 'sandbox.hosts': hosts });
    await Promise.all([red.reached, blue.reached]);
    const page = await openPage(bench.link(`/chats/${chat.id}`), { size, expectsBlocked: true });
    if (size === 'phone') await button(page, '2 background tasks').click();
    await button(page, 'Preview 3000').first().click();
    await button(page, 'Show another beside it').click();
    await page.getByRole('menuitem').click();
    const body = (name) => page.frameLocator(`[title="${name}, port 3000"]`).locator('body');
    await shows(body('RED'), 'A red shop');
    await shows(body('BLUE'), 'A blue shop');
    await expectAccessible(page);

    const blueOrigin = await body('BLUE').evaluate(() => location.origin);
    const urls = [
      `http://127.0.0.1:${listed.port}/`,
      `http://127.0.0.1:${unlisted.port}/`,
      bench.origin,
      blueOrigin,
      '/',
    ];
    const reached = await body('RED').evaluate(
      (_, urls) => Promise.all(urls.map((url) => fetch(url, { mode: 'no-cors' }).then(Boolean, () => false))),
      urls,
    );
    expect(reached).toEqual([true, false, false, false, true]);
    expect(unlisted.requests).toEqual([]);
    expect(await body('RED').evaluate(() => localStorage.length)).toBe(0);

    await bench.command(chat.id, { type: 'kill' });
    await shows(page.getByText('Its command has ended').first());
  });
});

describeBrowser('a preview of a Vite server', () => {
  test("takes an agent's edit by hot reload, and keeps the page's state", async () => {
    const files = {
      'index.html': '<h1></h1><input aria-label="Name"><script type="module" src="/main.js"></script>',
      'main.js': "document.querySelector('h1').textContent = 'Old shop';\nimport.meta.hot.accept();\n",
      'about.html': '<h1>About us</h1>',
    };
    const start = [bash(VITE_SERVER, { background: true }), bash(AWAIT_DEV_SERVER), 'Up.'];
    const bench = await startWorkbench({
      files,
      agents: { ROOT: [...start, ...edit('main.js', 'Old', 'New'), 'Renamed.'] },
    });
    const chat = await bench.startChat('ROOT', { permissions: 'workspace', ...VITE_SETTINGS });
    await bench.until(chat.id, 'completed');
    const page = await openPage(bench.link(`/chats/${chat.id}`));
    const connected = page.waitForEvent('console', (message) => message.text() === '[vite] connected.');
    await button(page, 'Preview 3000').click();
    const app = page.frameLocator('iframe');
    await shows(app.getByRole('heading'), 'Old shop');
    await connected;
    await app.getByLabel('Name').fill('Typed before');
    await send(page, 'Rename it');
    await shows(app.getByRole('heading'), 'New shop');
    expect(await app.getByLabel('Name').inputValue()).toBe('Typed before');

    await page.getByLabel('Path').fill('about.html');
    await page.keyboard.press('Enter');
    await shows(app.getByRole('heading'), 'About us');
  });
});

const APP = `require('http').createServer((request, response) => {
  if (request.url === '/away') response.writeHead(302, { location: 'http://localhost:3000/home?a=1' });
  else response.writeHead(200, { 'set-cookie': 'id=1; SameSite=Lax', 'x-frame-options': 'DENY', 'content-security-policy': 'default-src *' });
  response.write(request.url + ' ' + request.headers.cookie + ' ');
  request.pipe(response);
}).listen(3000, '127.0.0.1')`;

test('a preview needs its own token, and keeps its headers whatever its server says', async () => {
  const agents = { ROOT: [bash('node app.cjs', { background: true }), bash(AWAIT_DEV_SERVER), 'Up.'] };
  const args = ['--host', '0.0.0.0', '--public-url', 'http://bench.test'];
  const bench = await startWorkbench({ agents, files: { 'app.cjs': APP }, args });
  const chat = await bench.startChat('ROOT', { permissions: 'workspace' });
  await bench.until(chat.id, 'completed');
  const stream = await bench.stream({ [`tree:${chat.id}`]: 0 });
  const job = await stream.until(({ jobs }) => Object.values(jobs).find(({ endedAt }) => !endedAt));
  const route = `POST /api/chats/${chat.id}/jobs/${job.id}/preview`;
  const open = (origin, port = 3000) => bench.request(route, { body: { port, origin } });
  expect((await open('http://other.test')).status).toBe(400);
  expect((await open(bench.origin, 3001)).json.error.message).toMatch('does not listen on port 3001');

  const { host, origin } = new URL((await open(bench.origin)).json.url);
  const ask = (request, headers, body) =>
    bench.request(request, { headers: { host, authorization: undefined, ...headers }, body });
  const page = await ask('POST /api/chats', { origin, cookie: 'id=1; coppice-preview-1=x' }, 'sent');
  expect(String(page.bytes)).toBe('/api/chats id=1 sent');
  expect(page.headers['content-security-policy']).toMatch(/^default-src 'self' data:/);
  expect(page.headers['x-frame-options']).toBeUndefined();
  expect(page.headers['set-cookie']).toEqual(['id=1; SameSite=None; Secure; Partitioned']);
  expect((await ask('GET /away')).headers.location).toBe('/home?a=1');
  for (const headers of [
    { origin: 'http://other.test' },
    { 'service-worker': 'script' },
    { 'sec-fetch-dest': 'document' },
  ])
    expect((await ask('GET /', headers)).status).toBe(403);
  expect((await ask('GET /', { host: `${bench.token}.localhost` })).status).toBe(404);
  expect((await bench.request('GET /api/chats', { headers: { origin } })).status).toBe(403);

  // Another device gets a port, with the token in a cookie.
  const { port, pathname } = new URL((await open('http://bench.test')).json.url);
  const visit = (path, headers) => fetch(`http://127.0.0.1:${port}${path}`, { headers, redirect: 'manual' });
  expect((await visit('/')).status).toBe(401);
  expect((await visit(`/.coppice-preview/${bench.token}/`)).status).toBe(401);
  const { headers } = await visit(`${pathname}/cart?a=1`);
  expect(headers.get('location')).toBe('/cart?a=1');
  const cookie = headers.get('set-cookie').split(';')[0];
  expect(await (await visit('/cart', { cookie })).text()).toBe('/cart undefined ');

  await bench.command(chat.id, { type: 'end_job', job: job.id });
  const status = () => ask('GET /').then(({ status }) => status, String);
  await expect.poll(status, { timeout: 30_000 }).toBe(404);
});
