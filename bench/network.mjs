// Measures what the proxy and the limits add to a sandboxed command. Run: node bench/network.mjs [CLONE]
// CLONE is a clone of release 0.1, whose commands then take turns with these.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'rolldown';

const ROUNDS = 200;
const WORKSPACES = 20;
const DOWNLOAD_MEGABYTES = 200;

const base = mkdtempSync(join(tmpdir(), 'coppice-bench-'));
const home = join(base, 'home');
const env = { PATH: process.env.PATH, HOME: join(base, 'user') };
const reach = { scratch: join(home, 'scratch/chat/agent'), read: [], denyRead: [], deny: [] };
const bundled = [];

async function load(source) {
  const file = join(base, `code/${bundled.push(source)}.mjs`);
  await build({
    input: source,
    platform: 'node',
    external: ['@vscode/ripgrep'],
    output: { file, codeSplitting: false },
  });
  return import(file);
}

const times = new Map();
async function timed(name, work) {
  const start = performance.now();
  await work();
  times.set(name, [...(times.get(name) ?? []), performance.now() - start]);
}

const megabyte = Buffer.alloc(1 << 20);
const server = createServer(({ url }, response) => {
  if (url === '/big') for (let n = 0; n < DOWNLOAD_MEGABYTES; n++) response.write(megabyte);
  response.end();
});

try {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  const { localWorkspace } = await load('src/tools/local/workspace.ts');
  const redactor = (await load('src/tools/secrets/redactor.ts')).Redactor.create(env);
  const release = process.argv[2] && (await load(join(process.argv[2], 'src/tools/local/workspace.ts')));

  function newRoot() {
    mkdirSync(join(base, 'projects'), { recursive: true });
    return mkdtempSync(join(base, 'projects/project-'));
  }
  const newWorkspace = () => localWorkspace({ root: newRoot(), home, env, redactor });

  async function run(workspace, command, { confinement = 'write', isBare = false } = {}) {
    const limits = isBare ? {} : { hosts: [host], megabytes: 4096 };
    const request = { command, confinement, seconds: 60, background: false, ...limits };
    const running = await workspace.start(request, reach, isBare ? undefined : async () => undefined);
    const { exit, output } = await running.result;
    if (exit !== 0) throw new Error(output);
  }

  const workspace = newWorkspace();
  const released = release?.localWorkspace({ root: newRoot(), home, env, secrets: () => [] });
  for (let round = 0; round < ROUNDS; round++) {
    await timed('no sandbox', () => run(workspace, 'true', { confinement: 'full' }));
    await timed('sandbox, no proxy or limits', () => run(workspace, 'true', { isBare: true }));
    await timed('sandbox', () => run(workspace, 'true'));
    if (!released) continue;
    await timed('release, no sandbox', () => run(released, 'true', { confinement: 'full' }));
    await timed('release, sandbox', () => run(released, 'true'));
  }
  for (let round = 0; round < WORKSPACES; round++) {
    const fresh = newWorkspace();
    await timed('first command, no proxy or limits', () => run(newWorkspace(), 'true', { isBare: true }));
    await timed('first command', () => run(fresh, 'true'));
    await timed('first curl', () => run(fresh, `curl -sSfp ${host}`));
    await timed('later curl', () => run(fresh, `curl -sSfp ${host}`));
    await timed('curl with no proxy', () => run(fresh, `curl -sSf ${host}`, { confinement: 'network' }));
  }
  for (let round = 0; round < 5; round++) {
    await timed(`${DOWNLOAD_MEGABYTES} MB by tunnel`, () => run(workspace, `curl -sSfp -o /dev/null ${host}/big`));
  }

  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
  const at = (all, share) => +all.toSorted((a, b) => a - b)[Math.floor(all.length * share)].toFixed(1);
  const rows = [...times].map(([name, all]) => [name, { 'median ms': at(all, 0.5), 'fastest tenth ms': at(all, 0.1) }]);
  console.table(Object.fromEntries(rows));
} finally {
  server.close();
  rmSync(base, { recursive: true, force: true });
}
