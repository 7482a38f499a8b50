// A generated home and a server on it, for the benchmarks of reading.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import Sqlite from 'better-sqlite3';
import { startModelServer } from '../tests/support/model-server.mjs';

export const BIN = fileURLToPath(new URL('../dist/coppice.cjs', import.meta.url));

/** A real run, in which each sub-agent reads a file four times. */
async function runWideChat({ cwd, env }, lanes) {
  const task = (_, n) => ({ name: 'delegate', input: { description: `Task ${n}`, prompt: 'LEAF' } });
  const script = ({ messages, toolResults: { length } }) => {
    if (!messages[0].text.includes('LEAF'))
      return length ? { text: 'Done.' } : { toolCalls: Array.from({ length: lanes }, task) };
    return length < 4
      ? { toolCalls: [{ name: 'read', input: { path: 'a.txt', limit: length + 1 } }] }
      : { text: 'Read.' };
  };
  const server = await startModelServer({ script });
  const limits = [`subagents.total=${lanes}`, 'subagents.parallel=50', 'budget.askAboveTokens=1000000000'];
  const args = [BIN, 'run', '--model', 'custom/mock', ...limits.flatMap((each) => ['--set', each]), 'Wide'];
  const options = { cwd, env: { ...env, CUSTOM_BASE_URL: `${server.origin}/v1` }, maxBuffer: 1e8 };
  const running = promisify(execFile)(process.execPath, args, options);
  running.child.stdin.end();
  await running.finally(() => server.close());
}

/**
 * Copies of that chat's rows. Each agent has an edit, an approval, and entries of 30 words, in which word `wN` occurs
 * about as often as 1/N, as in prose.
 */
function addEntries(home, { chats, agentsEach, entriesEach }) {
  let seed = 1;
  const word = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return `w${Math.floor(100_000 ** (seed / 2_147_483_647))}`;
  };
  const db = new Sqlite(join(home, 'coppice.db'));
  const { summary, launch } = db.prepare('SELECT summary, launch FROM agents WHERE parent_id IS NOT NULL').get();
  const addChat = db.prepare(`INSERT INTO chats (id, folder, title, settings, turn, created_at, updated_at, change)
    SELECT ?, folder, 'Generated', '{}', turn, created_at, ?, 0 FROM chats LIMIT 1`);
  const addAgent =
    db.prepare(`INSERT INTO agents (id, chat_id, parent_id, nickname, state, unlisted, change, summary, launch)
    VALUES (@id, @chatId, @parentId, @id, @state, 0, 0, ?, ?)`);
  const addEntry = db.prepare("INSERT INTO entries VALUES (?, ?, 'text', ?, ?)");
  const addBlob = db.prepare('INSERT INTO blobs (hash, content) VALUES (?, ?)');
  const addEdit = db.prepare(`INSERT INTO edits (id, chat_id, agent_id, path, after, via)
    VALUES (?, @chatId, @id, '/elsewhere/' || @id, @id, 'tool')`);
  const addApproval = db.prepare(`INSERT INTO approvals VALUES (@id, @chatId, @id, ?, '{"verdict":"once"}', 0)`);
  let change = db.prepare('SELECT change FROM counter').pluck().get();
  db.transaction(() => {
    for (let n = 0; n < chats * agentsEach; n++) {
      const chatId = `agent${n - (n % agentsEach)}`;
      const id = `agent${n}`;
      const own = { id, chatId, parentId: id === chatId ? null : chatId, state: n % 10 ? 'completed' : 'failed' };
      if (id === chatId) addChat.run(id, n);
      addAgent.run(JSON.stringify({ ...JSON.parse(summary), ...own, role: `role${n % 97}` }), launch, own);
      addBlob.run(id, Buffer.alloc(1000, id));
      addEdit.run(++change, own);
      addApproval.run(
        JSON.stringify({ id, chatId, agentId: id, path: [], question: { kind: 'question', question: id } }),
        own,
      );
      for (let e = 0; e < entriesEach; e++) {
        addEntry.run(++change, id, Date.now(), JSON.stringify({ text: Array.from({ length: 30 }, word).join(' ') }));
      }
    }
    db.prepare('UPDATE counter SET change = ?').run(change);
  })();
  db.close();
}

/** Under `base`, unless it is there already: one real chat with `lanes` sub-agents, and generated older ones. */
export async function generateHome(base, { lanes, files = 0, ...sizes }) {
  const [home, cwd] = [join(base, 'home'), join(base, 'project')];
  const site = { home, cwd, env: { PATH: process.env.PATH, HOME: base, COPPICE_HOME: home, COPPICE_FIND_LOCAL: '0' } };
  if (existsSync(home)) return site;
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, 'a.txt'), 'one\ntwo\nthree\nfour\n');
  for (let n = 0; n < files; n++) {
    const folder = join(cwd, `part${Math.floor(n / 5000)}`, `module${Math.floor(n / 50)}`);
    if (n % 50 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file${n}.ts`), `export const value = ${n};\n`);
  }
  commitAll(cwd);
  await runWideChat(site, lanes);
  addEntries(home, sizes);
  return site;
}

/** Calls `use` with a running server: its process, its `link` to a page, and `request` for its API. */
export async function withServer({ cwd, env, flags = [], nodeFlags = [] }, use) {
  const args = [...nodeFlags, BIN, 'serve', '--port', '0', '--no-open', ...flags];
  const server = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 2, 'ipc'] });
  try {
    for await (const line of createInterface(server.stdout)) {
      const [, origin, token] = /(http:\S+)\/\?token=(\w+)/.exec(line) ?? [];
      if (!origin) continue;
      async function request(path, method, body) {
        const bytes = Buffer.isBuffer(body);
        const type = bytes ? 'application/octet-stream' : 'application/json';
        const headers = { authorization: `Bearer ${token}`, 'content-type': type };
        const options = { method, headers, body: bytes ? body : JSON.stringify(body) };
        const response = await fetch(`${origin}/api${path}`, options);
        const text = await response.text();
        if (!response.ok) throw new Error(`${path}: ${text}`);
        return response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : text;
      }
      const link = (path) => `${origin}${path}${path.includes('?') ? '&' : '?'}token=${token}`;
      return await use({ server, origin, token, request, link });
    }
  } finally {
    server.kill();
    await once(server, 'exit');
  }
}

/** Commits all that is in a folder, as a new repository. */
export function commitAll(cwd) {
  const identity = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'Start']])
    execFileSync('git', args, { cwd, stdio: 'ignore' });
}
