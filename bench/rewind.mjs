// How long a rewind of ten files takes through the real command, from its start to its exit. Build first, then:
//   node bench/rewind.mjs
import assert from 'node:assert';
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { startModelServer } from '../tests/support/model-server.mjs';
import { BIN } from './home.mjs';
import { generateRepository } from './repository.mjs';

const { files = '1000,20000,100000' } = parseArgs({ options: { files: { type: 'string' } } }).values;
const TARGET_MS = 1000;
const REPEATS = 5;
/** The chat has this many steps before the turn that is rewound. */
const EARLIER_STEPS = 200;
const CHANGE_TEN_FILES = 'for file in part0/module1/file2?.ts; do echo "// changed" >> $file; done';

const base = mkdtempSync(join(tmpdir(), 'coppice-bench-'));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const call = (name, input) => ({ toolCalls: [{ name, input }] });

const server = await startModelServer({
  script({ messages }) {
    const step = messages.filter(({ role }) => role === 'assistant').length;
    if (step < EARLIER_STEPS) return call('write', { path: `notes/${step}.txt`, content: 'A note.\n' });
    return messages.at(-1).text === 'CHANGE' ? call('bash', { command: CHANGE_TEN_FILES }) : { text: 'Done.' };
  },
});

try {
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
  console.log('| Files | history, ms | --dry-run, ms | rewind, ms | --undo, ms |\n|--:|--:|--:|--:|--:|');
  for (const count of files.split(',').map(Number)) {
    const env = {
      PATH: process.env.PATH,
      HOME: base,
      COPPICE_HOME: join(base, `home-${count}`),
      COPPICE_FIND_LOCAL: '0',
      CUSTOM_BASE_URL: `${server.origin}/v1`,
    };
    const cwd = await generateRepository(base, count, env);
    async function timed(...args) {
      const start = performance.now();
      await promisify(execFile)(process.execPath, [BIN, ...args], { cwd, env, maxBuffer: 1 << 26 });
      return performance.now() - start;
    }
    const isChanged = () => readFileSync(join(cwd, 'part0/module1/file20.ts'), 'utf8').includes('changed');
    await timed('run', '--model', 'custom/mock', '--permissions', 'full', 'Take notes.');
    await timed('run', '--resume', 'CHANGE');

    const runs = [];
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      assert(isChanged());
      const times = [await timed('history'), await timed('rewind', '--turn', '2', '--dry-run')];
      times.push(await timed('rewind', '--turn', '2'));
      assert(!isChanged());
      runs.push([...times, await timed('rewind', '--undo')]);
    }
    const cells = runs[0].map((_, column) => Math.round(median(runs.map((run) => run[column]))));
    console.log(`| ${count.toLocaleString('en')} | ${cells.join(' | ')} |`);
    if (cells[2] >= TARGET_MS) process.exitCode = 1;
  }
  if (process.exitCode) console.log(`A rewind missed its target of ${TARGET_MS} ms.`);
} finally {
  await server.close();
  rmSync(base, { recursive: true, force: true });
}
