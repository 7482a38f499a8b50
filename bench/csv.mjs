// Runs one large CSV job against the scripted model server, and prints its memory as the rows go by. Linux only.
//
//   node bench/csv.mjs [ROWS]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startModelServer } from '../tests/support/model-server.mjs';

const rows = Number(process.argv[2] ?? 100_000);
const bin = process.env.COPPICE_BIN ?? fileURLToPath(new URL('../dist/coppice.cjs', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'coppice-csv-'));
const lines = Array.from({ length: rows }, (_, index) => `${index + 1},"Review ${index + 1}, a short one"\n`);
writeFileSync(join(folder, 'in.csv'), `id,review\n${lines.join('')}`);

const began = performance.now();
const seconds = () => Math.round((performance.now() - began) / 1000);
let status = '';
const megabytes = (field) => Math.round(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1] / 1024);
function sample() {
  const now = readFileSync(`/proc/${child.pid}/status`, 'utf8');
  if (now.includes('VmRSS')) status = now;
}

let answered = 0;
const server = await startModelServer({
  strict: false,
  script() {
    if (++answered % Math.ceil(rows / 10) === 0) {
      sample();
      console.log(`${answered} rows: ${megabytes('VmRSS')} MB, ${seconds()} s`);
    }
    return { text: 'positive', usage: { input: 10, output: 1 } };
  },
});
const env = { PATH: process.env.PATH, HOME: folder, COPPICE_FIND_LOCAL: '0', CUSTOM_BASE_URL: `${server.origin}/v1` };
const args = [bin, 'run', 'Classify the review.', '--model', 'custom/mock', '--csv', 'in.csv', '--out', 'out.csv'];
const child = spawn(process.execPath, args, { cwd: folder, env, stdio: ['ignore', 'inherit', 'ignore'] });
const timer = setInterval(sample, 100);
const [code] = await once(child, 'exit');
clearInterval(timer);

const completed = readFileSync(join(folder, 'out.csv'), 'utf8').split(',completed,').length - 1;
const stored = Math.round(statSync(join(folder, '.coppice/coppice.db')).size / 2 ** 20);
console.log(
  `Exit ${code}: ${completed} rows completed in ${seconds()} s. Peak ${megabytes('VmHWM')} MB; ${stored} MB stored.`,
);
await server.close();
rmSync(folder, { recursive: true });
