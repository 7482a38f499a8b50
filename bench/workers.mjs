// npm run bench:workers -- [--seconds N]
// Throughput at 1, 2 and 4 workers, the cost of one remote call, and how soon a stop arrives. Needs Linux and Temporal.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startModelServer } from '../tests/support/model-server.mjs';
import { BIN, installSdk, lendSdk, startCluster } from '../tests/workers/cluster.mjs';
import { median } from './agents/workloads.mjs';

const { seconds } = parseArgs({ options: { seconds: { type: 'string', default: '60' } } }).values;
const [TASKS, CAPACITY, CALLS, FILES, STOPS] = [8, 2, 20, 200, 5];
const call = (name, input) => ({ toolCalls: [{ name, input }] });

installSdk();
const cluster = await startCluster();
const root = mkdtempSync(join(tmpdir(), 'coppice-bench-'));
const [home, folder] = [join(root, 'home'), join(root, 'workspace')];
const env = { PATH: process.env.PATH, HOME: join(root, 'user'), COPPICE_HOME: home };

/** What a process and its finished children have used. */
function usageOf(pid) {
  const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15);
  const mib = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
  const [own, children] = [0, 2].map((at) => (Number(ticks[at]) + Number(ticks[at + 1])) * 10);
  return { at: performance.now(), own, children, mib };
}

/** Runs a chat whose sub-agents make these calls. Gives a sample for each model request of the chat, and of them. */
async function chat(tasks, calls, { permissions = 'workspace', during } = {}) {
  const samples = { chat: [], children: [] };
  const server = await startModelServer({
    script({ system, messages }) {
      const step = messages.filter(({ role }) => role === 'assistant').length;
      const isChild = system.includes('You are a sub-agent');
      samples[isChild ? 'children' : 'chat'].push(usageOf(child.pid));
      const failed = messages.find(({ isError, text }) => isError || text.includes('state="failed"'));
      if (failed) throw new Error(failed.text);
      return (isChild ? calls : [call('delegate', { tasks })])[step] ?? { text: 'Done.' };
    },
  });
  const args = [BIN, 'run', '--model', 'custom/mock', '--permissions', permissions, 'Go.'];
  const options = { cwd: folder, env: { ...env, CUSTOM_BASE_URL: `${server.origin}/v1` }, stdio: 'ignore' };
  const child = spawn(process.execPath, args, options);
  const [[code]] = await Promise.all([once(child, 'exit'), during?.(child)]);
  await server.close();
  if (server.errors.length > 0 || code !== (during ? 130 : 0)) throw new Error(`Exit ${code}: ${server.errors}`);
  return samples;
}

async function throughput() {
  console.log('| Workers | Seconds | Commands a minute | Speed-up |\n|--:|--:|--:|--:|');
  let [started, alone] = [0, 0];
  for (const workers of [1, 2, 4]) {
    while (started < workers) await cluster.startWorker(`w${++started}`, ['--capacity', String(CAPACITY)]);
    const tasks = Array(TASKS).fill({ prompt: 'Wait.', pool: 'default' });
    const [before, after] = (await chat(tasks, [call('bash', { command: `sleep ${seconds}` })])).chat;
    const took = (after.at - before.at) / 1000;
    alone ||= took;
    console.log(
      `| ${workers} | ${took.toFixed(1)} | ${((TASKS * 60) / took).toFixed(1)} | ${(alone / took).toFixed(2)} |`,
    );
  }
}

async function overhead() {
  const kinds = {
    '`read`': (index) => call('read', { path: `${index}.txt` }),
    '`write`': (index) => call('write', { path: `new-${index}.txt`, content: `${index}` }),
    'A command that changes nothing': (index) => call('bash', { command: `echo ${index}` }),
    'A command that writes a file': (index) => call('bash', { command: `echo ${index} > out-${index}.txt` }),
  };
  const calls = Object.values(kinds).flatMap((make) => Array.from({ length: CALLS }, (_, index) => make(index)));
  const local = await chat([{ prompt: 'Work.', isolation: 'checkout' }], calls);
  const remote = await chat([{ prompt: 'Work.', pool: 'default' }], calls);
  console.log("\n| Call | Local, ms | Remote, ms | Coppice's CPU, ms | Its git's CPU, ms |\n|---|--:|--:|--:|--:|");
  for (const [index, name] of Object.keys(kinds).entries()) {
    const [here, there] = [local, remote].map(({ children }) => children.slice(index * CALLS, (index + 1) * CALLS + 1));
    const wall = (samples) => median(samples.slice(1).map(({ at }, before) => at - samples[before].at));
    const cpu = (whose) => (there.at(-1)[whose] - there[0][whose]) / CALLS;
    const figures = [wall(here), wall(there), cpu('own'), cpu('children')];
    console.log(`| ${name} | ${figures.map((ms) => ms.toFixed(0)).join(' | ')} |`);
  }
  const [here, there] = [local, remote].map((samples) => samples.chat.at(-1).mib.toFixed(0));
  console.log(`\nCoppice's peak memory: ${here} MiB local, ${there} MiB remote.`);
}

/** From SIGINT until the remote command's own connection closes. */
async function stopping() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const command = `exec 3<>/dev/tcp/127.0.0.1/${server.address().port}; read <&3`;
  const times = [];
  async function during(child) {
    const [socket] = await once(server, 'connection');
    const begun = performance.now();
    child.kill('SIGINT');
    await once(socket.resume(), 'close');
    times.push(performance.now() - begun);
  }
  while (times.length < STOPS) {
    await chat([{ prompt: 'Wait.', pool: 'default' }], [call('bash', { command })], { permissions: 'full', during });
  }
  server.close();
  console.log(
    `A stop ends a remote command in ${median(times).toFixed(0)} ms, at worst ${Math.max(...times).toFixed(0)}.`,
  );
}

try {
  lendSdk(home);
  writeFileSync(join(home, 'settings.json'), JSON.stringify({ workers: { temporal: cluster.address } }));
  mkdirSync(folder);
  for (let index = 0; index < FILES; index++) writeFileSync(join(folder, `${index}.txt`), `${index}\n`.repeat(200));
  const git = (...args) => execFileSync('git', args, { cwd: folder, env, stdio: 'ignore' });
  git('init');
  git('add', '-A');
  git('-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', 'commit', '-m', 'First');
  await throughput();
  await overhead();
  await stopping();
  console.log(`${cpus().length} cores of ${cpus()[0].model}, load ${loadavg()[1].toFixed(1)}, Node ${process.version}`);
} finally {
  await cluster.stop();
  rmSync(root, { recursive: true, force: true });
}
