// node bench/chat.mjs [start,keys,resume] [--repeat N] [--agents N] [--steps N] [--peers FOLDER] [--peer-node FILE]
// Times `coppice chat` in a pseudo-terminal, beside pi and Claude Code. Needs Linux. docs/performance.md has the method.
import { execFile, fork, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs, promisify } from 'node:util';
import { startModelServer } from '../tests/support/model-server.mjs';
import { enterLoopbackOnly } from './agents/loopback.mjs';
import { cpuTime, memoryOf } from './agents/process-tree.mjs';
import { median } from './agents/workloads.mjs';
import { PEER_OPTIONS, preparePrograms } from './programs.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    repeat: { type: 'string', default: '7' },
    agents: { type: 'string', default: '200' },
    steps: { type: 'string', default: '5000' },
    ...PEER_OPTIONS,
    'no-netns': { type: 'boolean' },
    'model-server': { type: 'boolean' },
  },
});
const [REPEAT, AGENTS, STEPS] = [values.repeat, values.agents, values.steps].map(Number);
/** A frame holds none of these by itself. */
const LETTERS = [...'бвгджзклмнпфцчшщ'];

/** In a process of its own, so that its work is not counted as the wait for a key. */
async function serveModel() {
  let [streaming, steps] = [0, 0];
  function script({ messages, tools }) {
    const first = messages[0].text;
    if (first.includes('STREAM')) {
      if (++streaming === AGENTS) process.send('streaming');
      return { text: 'word '.repeat(4000), pace: { firstTokenMs: 0, tokensPerSecond: 40 } };
    }
    if (first.includes('FAN')) {
      const task = (_, index) => ({ name: 'delegate', input: { description: `Part ${index}`, prompt: 'STREAM' } });
      return { toolCalls: Array.from({ length: AGENTS }, task) };
    }
    if (!tools.length || /summar|notes/i.test(messages.at(-1).text)) return { text: 'Notes.' };
    if (++steps >= STEPS) return { text: 'THE END' };
    return {
      text: `Step **${steps}**.`,
      toolCalls: [{ name: 'read', input: { path: 'a.txt', offset: steps, limit: 3 } }],
    };
  }
  process.send((await startModelServer({ script, strict: false })).origin);
}

/** Starts a program in a terminal of 100 by 40 that echoes nothing by itself. */
function inTerminal(command, options) {
  const line = `stty cols 100 rows 40 -echo; echo "pid $$."; exec ${command.map((word) => `'${word}'`).join(' ')}`;
  const child = spawn('script', ['-qfec', line, '/dev/null'], { ...options, stdio: ['pipe', 'pipe', 'inherit'] });
  const changes = new EventEmitter();
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    output += text;
    changes.emit('change');
  });
  async function shows(pattern) {
    const signal = AbortSignal.timeout(30_000);
    while (!pattern.test(output)) await once(changes, 'change', { signal });
    return pattern.exec(output);
  }
  const pid = shows(/pid (\d+)\./).then(([, id]) => Number(id));
  return {
    pid,
    shows,
    forget: () => {
      output = '';
    },
    type: (text) => child.stdin.write(text),
    async close() {
      // A clean exit lets a program save its compiled code.
      process.kill(await pid, 'SIGTERM');
      await once(child, 'close');
    },
  };
}

/** Ready means that a key shows. One is pressed every 10 ms, since a program may drop what comes early. */
async function untilReady(command, options, alsoShown = /^/) {
  const terminal = inTerminal(command, options);
  const pid = await terminal.pid;
  const started = performance.now();
  const typing = setInterval(() => terminal.type('^'), 10);
  await terminal.shows(/\^(?![[A-Z])/);
  await terminal.shows(alsoShown);
  const ready = { 'ready, ms': performance.now() - started, 'CPU until then, ms': cpuTime(pid) };
  clearInterval(typing);
  await sleep(1000);
  const memory = { 'memory a second later, MiB': memoryOf(pid) };
  await terminal.close();
  return { ...ready, ...memory };
}

/** The programs take turns, and the first round, which fills their caches, is left out. */
async function compare(workload, runs) {
  const results = Object.fromEntries(Object.keys(runs).map((name) => [name, []]));
  for (let round = 0; round <= REPEAT; round++) {
    for (const [name, run] of Object.entries(runs)) results[name].push(await run());
  }
  for (const [name, [first, ...rest]] of Object.entries(results)) {
    for (const measure of Object.keys(first))
      report(workload, name, measure, median(rest.map((each) => each[measure])));
  }
}

const report = (...cells) => console.log(`| ${cells.slice(0, -1).join(' | ')} | ${cells.at(-1).toFixed(1)} |`);
const settings = (given) => Object.entries(given).flatMap((pair) => ['--set', pair.join('=')]);

const workloads = {
  start: (all) =>
    compare(
      'start',
      Object.fromEntries(
        Object.entries(all).map(([name, { command, options }]) => [name, () => untilReady(command, options)]),
      ),
    ),

  async keys({ coppice: { command, options } }, server) {
    const limits = {
      'subagents.parallel': AGENTS,
      'subagents.total': 10_000,
      'budget.usd': 10_000,
      'budget.askAboveUsd': 10_000,
    };
    const terminal = inTerminal([...command, ...settings(limits), 'FAN'], options);
    await once(server, 'message');
    await sleep(1000);
    const pid = await terminal.pid;
    const [waits, cpu, started] = [[], cpuTime(pid), performance.now()];
    for (let count = 0; count < 320; count++) {
      const letter = LETTERS[count % LETTERS.length];
      await sleep(20 + (count % 7) * 10);
      terminal.forget();
      const pressed = performance.now();
      terminal.type(count ? `\x7f${letter}` : letter);
      await terminal.shows(new RegExp(letter));
      waits.push(performance.now() - pressed);
    }
    waits.sort((a, b) => a - b);
    const workload = `${AGENTS} streaming`;
    for (const share of [50, 95, 99])
      report(workload, 'coppice', `key shown, p${share}, ms`, waits[Math.floor((waits.length * share) / 100)]);
    report(workload, 'coppice', 'CPU, % of a core', (100 * (cpuTime(pid) - cpu)) / (performance.now() - started));
    report(workload, 'coppice', 'memory, MiB', memoryOf(pid));
    await terminal.close();
  },

  async resume({ coppice: { command, options } }) {
    // A small window is compacted often, which keeps the making of the chat quick.
    const limits = { 'providers.anthropic.contextWindow': 16_000, 'budget.usd': 10_000 };
    await promisify(execFile)(command[0], [command[1], 'run', ...settings(limits), 'Read on'], {
      ...options,
      maxBuffer: 1e9,
    });
    await compare(`resume ${STEPS} steps`, { coppice: () => untilReady([...command, '--resume'], options, /THE END/) });
  },
};

async function main() {
  enterLoopbackOnly(values['no-netns']);
  const server = fork(process.argv[1], [...process.argv.slice(2), '--model-server']);
  const [origin] = await once(server, 'message');
  const root = mkdtempSync(join(tmpdir(), 'coppice-bench-'));
  const cwd = join(root, 'project');
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'a.txt'), Array.from({ length: STEPS + 9 }, (_, index) => `line ${index}\n`).join(''));
  const prepared = preparePrograms({ origin, root, cwd }, values);
  prepared.coppice.command.push('chat');
  console.log('| Workload | Program | Measure | Value |\n|---|---|---|--:|');
  try {
    for (const name of positionals[0]?.split(',') ?? Object.keys(workloads)) await workloads[name](prepared, server);
    console.log(`\nNode ${process.versions.node}, load ${loadavg()[0].toFixed(1)}`);
  } finally {
    server.kill();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}

await (values['model-server'] ? serveModel() : main());
