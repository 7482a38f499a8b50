// Measures search over a million entries, and scrolling the timeline of 500 agents. Build first, then run:
//   node bench/traces.mjs [FOLDER]
// With a folder, the generated home is kept there and used again.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import Sqlite from 'better-sqlite3';
import { launchBrowser } from '../tests/support/chromium.mjs';
import { startModelServer } from '../tests/support/model-server.mjs';

const BIN = fileURLToPath(new URL('../dist/coppice.cjs', import.meta.url));
const [CHATS, AGENTS_EACH, ENTRIES_EACH, LANES, REPEATS] = [1000, 20, 50, 500, 15];
const base = process.argv[2] ? resolve(process.argv[2]) : mkdtempSync(join(tmpdir(), 'coppice-bench-'));
const [home, cwd] = [join(base, 'home'), join(base, 'project')];
const env = { PATH: process.env.PATH, HOME: base, COPPICE_HOME: home, COPPICE_FIND_LOCAL: '0' };

/** A real run, in which each sub-agent reads a file four times. */
async function runWideChat() {
  const task = (_, n) => ({ name: 'delegate', input: { description: `Task ${n}`, prompt: 'LEAF' } });
  const script = ({ messages, toolResults: { length } }) => {
    if (!messages[0].text.includes('LEAF'))
      return length ? { text: 'Done.' } : { toolCalls: Array.from({ length: LANES }, task) };
    return length < 4
      ? { toolCalls: [{ name: 'read', input: { path: 'a.txt', limit: length + 1 } }] }
      : { text: 'Read.' };
  };
  const server = await startModelServer({ script });
  const limits = [`subagents.total=${LANES}`, 'subagents.parallel=50', 'budget.askAboveTokens=1000000000'];
  const args = [BIN, 'run', '--model', 'custom/mock', ...limits.flatMap((each) => ['--set', each]), 'Wide'];
  const options = { cwd, env: { ...env, CUSTOM_BASE_URL: `${server.origin}/v1` }, maxBuffer: 1e8 };
  const running = promisify(execFile)(process.execPath, args, options);
  running.child.stdin.end();
  await running.finally(() => server.close());
}

/** Copies of that chat's rows, with entries of 30 words each. Word `wN` occurs about as often as 1/N, as in prose. */
function addEntries() {
  let seed = 1;
  const word = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return `w${Math.floor(100_000 ** (seed / 2_147_483_647))}`;
  };
  const db = new Sqlite(join(home, 'coppice.db'));
  const { summary, launch } = db.prepare('SELECT summary, launch FROM agents WHERE parent_id IS NOT NULL').get();
  const addChat = db.prepare(`INSERT INTO chats (id, folder, title, settings, turn, created_at, updated_at, change)
    SELECT ?, folder, 'Generated', '{}', turn, created_at, 0, 0 FROM chats LIMIT 1`);
  const addAgent = db.prepare(`INSERT INTO agents (id, chat_id, parent_id, nickname, state, change, summary, launch)
    VALUES (@id, @chatId, @parentId, @id, @state, 0, ?, ?)`);
  const addEntry = db.prepare("INSERT INTO entries VALUES (?, ?, 'text', ?, ?)");
  let change = db.prepare('SELECT change FROM counter').pluck().get();
  db.transaction(() => {
    for (let n = 0; n < CHATS * AGENTS_EACH; n++) {
      const chatId = `agent${n - (n % AGENTS_EACH)}`;
      const id = `agent${n}`;
      const own = { id, chatId, parentId: id === chatId ? null : chatId, state: n % 10 ? 'completed' : 'failed' };
      if (id === chatId) addChat.run(id);
      addAgent.run(JSON.stringify({ ...JSON.parse(summary), ...own, role: `role${n % 97}` }), launch, own);
      for (let e = 0; e < ENTRIES_EACH; e++) {
        addEntry.run(++change, id, Date.now(), JSON.stringify({ text: Array.from({ length: 30 }, word).join(' ') }));
      }
    }
    db.prepare('UPDATE counter SET change = ?').run(change);
  })();
  db.close();
}

const at = (times, share) => times.toSorted((a, b) => a - b)[Math.ceil(times.length * share) - 1].toFixed(1);

async function measureSearch(get) {
  const started = performance.now();
  while ((await get('/traces?outcome=stopped')).behind) await sleep(200);
  const megabytes = (name) => Math.round(statSync(join(home, name)).size / 1e6);
  console.log(`Caught up in ${Math.round((performance.now() - started) / 1000)} s.`);
  console.log(`The records take ${megabytes('coppice.db')} MB, and the index ${megabytes('search.db')} MB.`);
  const queries = {
    'the commonest word': '/traces?search=w1',
    'a rare word': '/traces?search=w90000',
    'no match': '/traces?search=absent',
    'three common words': '/traces?search=w1+w2+w3',
    'a common and a rare word': '/traces?search=w1+w90000',
    'a phrase': '/traces?search="w20+w30"',
    'a word under two filters': '/traces?search=w500&role=role7&outcome=failed',
    'totals by definition and model': '/traces/stats',
  };
  for (const [name, path] of Object.entries(queries)) {
    const [times, counts] = [[], []];
    for (let n = 0; n < REPEATS; n++) {
      const start = performance.now();
      const { hits, roles } = await get(path);
      times.push(performance.now() - start);
      counts.push((hits ?? roles).length);
    }
    console.log(`${name}: median ${at(times, 0.5)} ms, worst ${at(times, 1)} ms, median ${at(counts, 0.5)} rows`);
  }
}

/** Scrolls from top to bottom at 64 pixels a frame. */
async function measureScroll(url) {
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
    await page.goto(url);
    const lanes = page.getByRole('group', { name: 'Lanes' });
    await lanes.getByText('Task 0').waitFor();
    const session = await page.context().newCDPSession(page);
    await session.send('Performance.enable', { timeDomain: 'threadTicks' });
    const busy = async () =>
      (await session.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration').value;
    const before = await busy();
    const frames = await lanes.evaluate(async (list) => {
      const times = [await new Promise(requestAnimationFrame)];
      while (list.scrollTop + list.clientHeight < list.scrollHeight - 1) {
        list.scrollTop += 64;
        times.push(await new Promise(requestAnimationFrame));
      }
      return times.slice(1).map((time, index) => time - times[index]);
    });
    const work = (((await busy()) - before) * 1000) / frames.length;
    await lanes.getByText(`Task ${LANES - 1}`).waitFor();
    console.log(
      `Scrolling ${LANES} lanes: ${frames.length} frames, median ${at(frames, 0.5)} ms, 95% within ${at(frames, 0.95)} ms.`,
    );
    console.log(`The page's main thread used ${work.toFixed(1)} ms of CPU a frame.`);
  } finally {
    await browser.close();
  }
}

if (!existsSync(home)) {
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, 'a.txt'), 'one\ntwo\nthree\nfour\n');
  await runWideChat();
  addEntries();
}
const server = spawn(process.execPath, [BIN, 'serve', '--port', '0', '--no-open'], {
  cwd,
  env,
  stdio: ['ignore', 'pipe', 2],
});
try {
  for await (const line of createInterface(server.stdout)) {
    const [, origin, token] = /(http:\S+)\/\?token=(\w+)/.exec(line) ?? [];
    if (!origin) continue;
    const get = async (path) =>
      (await fetch(`${origin}/api${path}`, { headers: { authorization: `Bearer ${token}` } })).json();
    await measureSearch(get);
    const [wide] = await get('/chats?limit=1');
    await measureScroll(`${origin}/chats/${wide.id}?tab=timeline&token=${token}`);
    break;
  }
  console.log(`${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, Node ${process.version}`);
} finally {
  server.kill();
  await once(server, 'exit');
  if (!process.argv[2]) rmSync(base, { recursive: true, force: true });
}
