// How long an export and a share of a chat with a 25 MB record take, and the server's longest stall meanwhile.
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { generateHome, withServer } from './home.mjs';

const RECORD_BYTES = 25e6;
/** Answers each message with the longest delay of the event loop since the last. */
const PROBE = `const delays = require('node:perf_hooks').monitorEventLoopDelay({ resolution: 1 });
  if (require('node:worker_threads').isMainThread) {
    delays.enable();
    process.on('message', () => { process.send(delays.max / 1e6); delays.reset(); });
  }`;

/** Coppice's own source stands in for what an agent reads. */
function sourceText(bytes) {
  const folder = new URL('../src/', import.meta.url);
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.ts'));
  const text = names.map((name) => readFileSync(new URL(name, folder), 'utf8')).join('\n');
  return text.repeat(Math.ceil(bytes / text.length)).slice(0, bytes);
}

/** Adds tool results to the home's one chat, and gives its id. */
function addResults(home, count) {
  const db = new Sqlite(join(home, 'coppice.db'));
  const id = db.prepare('SELECT id FROM chats').pluck().get();
  const text = sourceText(RECORD_BYTES);
  const size = RECORD_BYTES / count;
  db.transaction(() => {
    for (let n = 0; n < count; n++) {
      const body = JSON.stringify({ call: 0, text: text.slice(n * size, (n + 1) * size) });
      db.exec('UPDATE counter SET change = change + 1');
      db.prepare("INSERT INTO entries SELECT change, ?, 'result', ?, ? FROM counter").run(id, Date.now(), body);
    }
  })();
  db.close();
  return id;
}

async function measure(shape, count) {
  const base = mkdtempSync(join(tmpdir(), 'coppice-shares-'));
  try {
    const site = await generateHome(base, { lanes: 1, chats: 0, agentsEach: 0, entriesEach: 0 });
    const id = addResults(site.home, count);
    writeFileSync(join(base, 'probe.cjs'), PROBE);
    const nodeFlags = ['--require', join(base, 'probe.cjs')];
    await withServer({ ...site, nodeFlags }, async ({ server, request }) => {
      const longestStall = async () => {
        server.send('');
        return (await once(server, 'message'))[0];
      };
      const { link } = await request(`/chats/${id}/share`, 'PUT', {});
      // The search index takes the new entries in first.
      await sleep(3000);
      while ((await request('/traces')).behind);
      const cases = {
        Export: () => request(`/chats/${id}/export`),
        'Shared link': async () => (await fetch(link.url)).arrayBuffer(),
      };
      for (const [name, act] of Object.entries(cases)) {
        await longestStall();
        const start = performance.now();
        await act();
        const ms = performance.now() - start;
        console.log(`| ${name} | ${shape} | ${ms.toFixed(0)} | ${(await longestStall()).toFixed(0)} |`);
      }
    });
  } finally {
    rmSync(base, { recursive: true, force: true });
  }
}

console.log('| Request | Record | Time, ms | Longest stall, ms |\n|---|---|--:|--:|');
await measure('5,000 results of 5 KB', 5000);
await measure('One result of 25 MB', 1);
