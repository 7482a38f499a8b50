// How long a diff, a merge, an undo and an export take through the API, and the server's longest stall meanwhile.
// To run only some: node bench/stalls.mjs [many|large|rewritten|record]...
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { startModelServer } from '../tests/support/model-server.mjs';
import { commitAll, generateHome, withServer } from './home.mjs';

const LARGE_BYTES = 25e6;
/** Both versions together are nearly the largest diff that is shown. */
const REWRITTEN_BYTES = 3.5e6;
const MANY_FILES = 3000;
/**
 * Answers each message with the longest gap since the last between two beats of a 1 ms timer: by the clock, without the
 * time that the main thread waited for a core, and in its CPU time. Only Linux tells the last two.
 */
const PROBE = `const { existsSync, readFileSync } = require('node:fs');
  const stats = '/proc/thread-self/schedstat';
  function now() {
    const [cpu, queued] = existsSync(stats) ? readFileSync(stats, 'utf8').split(' ').map((ns) => ns / 1e6) : [];
    return [performance.now(), performance.now() - queued, cpu];
  }
  if (require('node:worker_threads').isMainThread) {
    let last = now();
    let longest = [0, 0, 0];
    function beat() {
      const times = now();
      longest = times.map((time, at) => Math.max(longest[at], time - last[at]));
      last = times;
    }
    setInterval(beat, 1).unref();
    process.on('message', () => { beat(); process.send(longest.map((ms) => ms.toFixed(0))); longest = [0, 0, 0]; });
  }`;

/** Coppice's own source stands in for what an agent reads. */
function sourceText(bytes) {
  const folder = new URL('../src/', import.meta.url);
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.ts'));
  const text = names.map((name) => readFileSync(new URL(name, folder), 'utf8')).join('\n');
  return text.repeat(Math.ceil(bytes / text.length)).slice(0, bytes);
}

async function inScratchFolder(work) {
  const base = mkdtempSync(join(tmpdir(), 'coppice-stalls-'));
  try {
    await work(base);
  } finally {
    rmSync(base, { recursive: true, force: true });
  }
}

/** Calls `use` with a server's `request`, and with `measure`, which prints a row for what it is given to do. */
function withProbedServer(base, site, shape, use) {
  writeFileSync(join(base, 'probe.cjs'), PROBE);
  return withServer({ ...site, nodeFlags: ['--require', join(base, 'probe.cjs')] }, ({ server, request }) => {
    async function longestStall() {
      server.send('');
      return (await once(server, 'message'))[0];
    }
    async function measure(name, act) {
      await longestStall();
      const start = performance.now();
      await act();
      const ms = performance.now() - start;
      console.log(`| ${name} | ${shape} | ${ms.toFixed(0)} | ${(await longestStall()).join(' | ')} |`);
    }
    return use({ request, measure });
  });
}

async function runTurn(request, chatId, text) {
  await request(`/chats/${chatId}/commands`, 'POST', { type: 'message', agent: chatId, text });
  await completed(request, chatId);
}

async function completed(request, chatId) {
  for (;;) {
    const { state } = await request(`/chats/${chatId}`);
    if (state === 'completed') return;
    if (state === 'failed') throw new Error('The chat failed.');
    await sleep(100);
  }
}

/** A sub-agent runs the command in its checkout. Asked to, its parent merges the work. */
function scriptFor(command) {
  const calling = (name, input) => ({ toolCalls: [{ name, input }] });
  return ({ messages }) => {
    const step = messages.filter(({ role }) => role === 'assistant').length;
    if (messages.some(({ role, text }) => role === 'user' && text.includes('FORMAT')))
      return step === 0 ? calling('bash', { command }) : { text: 'It is done.' };
    if (step === 0) return calling('delegate', { description: 'Format', prompt: 'FORMAT', isolation: 'checkout' });
    return step === 2 ? calling('merge_agent', { id: 'alder' }) : { text: 'Done.' };
  };
}

const measureChanges = (shape, files, command) =>
  inScratchFolder(async (base) => {
    const cwd = join(base, 'project');
    for (const [name, text] of files) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true });
      writeFileSync(join(cwd, name), text);
    }
    commitAll(cwd);
    const model = await startModelServer({ script: scriptFor(command) });
    const own = { HOME: base, COPPICE_HOME: join(base, 'home'), COPPICE_FIND_LOCAL: '0' };
    const env = { PATH: process.env.PATH, ...own, CUSTOM_BASE_URL: `${model.origin}/v1` };
    await withProbedServer(base, { cwd, env }, shape, async ({ request, measure }) => {
      const settings = { model: 'custom/mock', permissions: 'full' };
      const { id } = await request('/chats', 'POST', { text: 'Go.', settings });
      await completed(request, id);
      const [, child] = await request(`/chats/${id}/agents`);
      async function apply(action) {
        const { changed } = await request(`/agents/${child.id}/${action}`, 'POST', {});
        if (changed.length !== files.length) throw new Error(`The ${action} changed ${changed.length} files.`);
      }
      await measure('Diff of a checkout', () => request(`/agents/${child.id}/changes`));
      await measure('Merge', () => apply('merge'));
      await measure('Diff of kept edits', () => request(`/agents/${id}/changes`));
      await measure('Undo', () => apply('undo'));
      // The user has edited a file meanwhile, so its lines are merged.
      const [[name, text]] = files;
      writeFileSync(join(cwd, name), `${text}\n\n// The user's own.\n`);
      await measure('Merge by an agent', () => runTurn(request, id, 'Merge it.'));
      await apply('undo');
    }).finally(() => model.close());
  });

/** Adds tool results to the home's one chat, and gives its id. */
function addResults(home, count) {
  const db = new Sqlite(join(home, 'coppice.db'));
  const id = db.prepare('SELECT id FROM chats').pluck().get();
  const text = sourceText(LARGE_BYTES);
  const size = LARGE_BYTES / count;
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

const measureExports = (shape, count) =>
  inScratchFolder(async (base) => {
    const site = await generateHome(base, { lanes: 1, chats: 0, agentsEach: 0, entriesEach: 0 });
    const id = addResults(site.home, count);
    await withProbedServer(base, site, shape, async ({ request, measure }) => {
      const { link } = await request(`/chats/${id}/share`, 'PUT', {});
      // The search index takes the new entries in first.
      await sleep(3000);
      while ((await request('/traces')).behind);
      await measure('Export', () => request(`/chats/${id}/export`));
      await measure('Shared link', async () => (await fetch(link.url)).arrayBuffer());
      await measure('Timeline', () => request(`/chats/${id}/timeline`));
    });
  });

const SHAPES = {
  many() {
    const file = (_, n) => [`part${n % 50}/file${n}.js`, `${'let a = 1\n'.repeat(40)}// ${n}\n`];
    const command = "find . -name '*.js' | xargs perl -pi -e 's/= 1$/= 1;/'";
    return measureChanges('3,000 files', Array.from({ length: MANY_FILES }, file), command);
  },
  large() {
    const command = "perl -pi -e 's/^/ / if $. % 5000 == 1' large.ts";
    return measureChanges('One file of 25 MB', [['large.ts', sourceText(LARGE_BYTES)]], command);
  },
  rewritten() {
    const file = ['rewritten.ts', `${sourceText(REWRITTEN_BYTES)}${'\n// The end.'.repeat(9)}`];
    return measureChanges('A diff of 7 MB', [file], "perl -pi -e 's/^/ / unless /The end/' rewritten.ts");
  },
  async record() {
    await measureExports('5,000 results of 5 KB', 5000);
    await measureExports('One result of 25 MB', 1);
  },
};

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SHAPES);
console.log(
  '| Request | Size | Time, ms | Longest stall | Not waiting for a core | In CPU time |\n|---|---|--:|--:|--:|--:|',
);
for (const name of wanted) await SHAPES[name]();
