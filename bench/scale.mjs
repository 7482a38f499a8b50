// Times commands, API routes and screens on a small home and on a large one. Build first, then run:
//   node bench/scale.mjs [FOLDER]
// With a folder, the generated homes are kept there and used again.
import assert from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchBrowser } from '../tests/support/chromium.mjs';
import { startModelServer } from '../tests/support/model-server.mjs';
import { BIN, generateHome, withServer } from './home.mjs';

const SIZES = {
  small: { lanes: 3, chats: 5, agentsEach: 4, entriesEach: 25, files: 100 },
  large: { lanes: 1000, chats: 10_000, agentsEach: 4, entriesEach: 25, files: 100_000 },
};
const REPEATS = 3;
const base = process.argv[2] ? resolve(process.argv[2]) : mkdtempSync(join(tmpdir(), 'coppice-bench-'));
const table = {};
const provider = await startModelServer({ script: () => ({ text: 'Done.' }) });
const succeeded = ([code]) => assert.equal(code, 0);

async function time(size, name, work) {
  const times = [];
  while (times.length < REPEATS) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  table[name] = { ...table[name], [size]: Math.round(times.sort((a, b) => a - b)[REPEATS >> 1]) };
}

async function timeCommands(size, { cwd, env }, { chat, child }) {
  const commands = [
    'list',
    'show CHAT',
    'show CHILD',
    'agents',
    'config',
    'doctor',
    'diff CHILD',
    'trace CHAT',
    'run --model demo survey',
  ];
  for (const command of commands) {
    const args = [BIN, ...command.replace('CHAT', chat).replace('CHILD', child).split(' ')];
    const options = { cwd, env: { ...env, COPPICE_DEMO_PACE: '0' }, stdio: 'ignore' };
    await time(size, `coppice ${command}`, () => once(spawn(process.execPath, args, options), 'exit').then(succeeded));
  }
}

async function timeRoutes(size, request, { chat, child }) {
  const inChat = ['', '/agents', '/jobs', '/timeline'].map((rest) => `/chats/CHAT${rest}`);
  const ofAgents = ['/agents/CHILD', '/agents/CHAT/record', '/agents/CHAT/changes'];
  const others = [
    '/projects',
    '/projects/files?search=file99',
    '/chats',
    '/approvals',
    '/traces',
    '/traces?search=w30',
  ];
  for (const path of [
    ...others,
    '/traces/stats',
    ...inChat,
    ...ofAgents,
    '/settings',
    '/definitions',
    '/models',
    '/routines',
  ]) {
    await time(size, `GET ${path}`, () => request(path.replace('CHAT', chat).replace('CHILD', child)));
  }
  const forks = [];
  await time(size, 'POST /chats/CHAT/fork', async () => forks.push(await request(`/chats/${chat}/fork`, 'POST', {})));
  await time(size, 'DELETE /chats/FORK', () => request(`/chats/${forks.pop().id}`, 'DELETE'));
}

async function timeScreens(size, link, { chat, child }) {
  const screens = {
    'new chat': ['/', (page) => page.getByRole('link', { name: 'Wide' })],
    chat: [`/chats/${chat}`, (page) => page.getByText('Done.', { exact: true })],
    timeline: [`/chats/${chat}?tab=timeline`, (page) => page.getByRole('group', { name: 'Lanes' }).getByText('Task 0')],
    'sub-agent': [`/chats/${chat}/agents/${child}`, (page) => page.getByText('Read.', { exact: true })],
    traces: ['/traces', (page) => page.getByText(/^Task \d+$/)],
  };
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
    for (const [name, [path, landmark]] of Object.entries(screens)) {
      await time(size, `Load the page: ${name}`, async () => {
        await page.goto(link(path));
        await landmark(page).first().waitFor();
      });
    }
  } finally {
    await browser.close();
  }
}

try {
  for (const [size, sizes] of Object.entries(SIZES)) {
    const site = await generateHome(join(base, size), sizes);
    site.env.CUSTOM_BASE_URL = `${provider.origin}/v1`;
    const ids = await withServer(site, async ({ request, link }) => {
      while ((await request('/traces?outcome=stopped')).behind) await sleep(200);
      const { id: chat } = (await request('/chats')).find(({ title }) => title === 'Wide');
      const found = { chat, child: (await request(`/chats/${chat}/agents`))[1].id };
      await timeRoutes(size, request, found);
      await timeScreens(size, link, found);
      return found;
    });
    await timeCommands(size, site, ids);
  }
  console.log('| Median, ms | Small | Large |\n|---|--:|--:|');
  for (const [name, { small, large }] of Object.entries(table)) console.log(`| ${name} | ${small} | ${large} |`);
  console.log(`\n${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, Node ${process.version}`);
} finally {
  await provider.close();
  if (!process.argv[2]) rmSync(base, { recursive: true, force: true });
}
