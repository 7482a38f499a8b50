// Memory and CPU of one `coppice run` whose agent queries a generated log. Usage: node bench/logs.mjs [MEGABYTES]...
import { execFile } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startModelServer } from '../tests/support/model-server.mjs';

const BIN = join(import.meta.dirname, '../dist/coppice.cjs');
const QUERIES = {
  filter: { filter: 'timeout' },
  'count every entry': { group_by: ['route'], every: '6h', stat: 'duration_ms' },
};
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [100, 1024];

const folder = mkdtempSync(join(tmpdir(), 'coppice-logs-'));
const log = join(folder, 'app.jsonl');
writeFileSync(log, '');
writeFileSync(
  join(folder, 'usage.cjs'),
  "process.on('exit', () => console.log(JSON.stringify(process.resourceUsage())));",
);

let entries = 0;
function line() {
  const n = entries++;
  const time = new Date(Date.UTC(2026, 2, 14) + n * 15).toISOString();
  const [level, msg] = n % 1000 ? ['info', 'request served'] : ['error', 'database timeout'];
  const request = { route: `/api/v1/resource-${n % 12}`, status: 200, duration_ms: (n * 7919) % 900 };
  return `${JSON.stringify({ time, level, msg, ...request, trace: n.toString(16).padStart(32, '0') })}\n`;
}

let input;
const server = await startModelServer({
  script: ({ messages }) =>
    messages.length > 1
      ? { text: messages.at(-1).text.split(' in ')[0] }
      : { toolCalls: [{ name: 'query_logs', input }] },
});
const env = { PATH: process.env.PATH, HOME: folder, COPPICE_FIND_LOCAL: '0', CUSTOM_BASE_URL: `${server.origin}/v1` };
const args = ['-r', './usage.cjs', BIN, 'run', '--model', 'custom/mock', '--set', 'logs.app.path=app.jsonl', 'Query.'];
try {
  for (const megabytes of sizes.toSorted((a, b) => a - b)) {
    while (statSync(log).size < megabytes * 2 ** 20) appendFileSync(log, Array.from({ length: 5000 }, line).join(''));
    for (const [name, query] of Object.entries(QUERIES)) {
      input = query;
      const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: folder, env });
      const [answer, usage] = stdout.trim().split('\n');
      if (!answer.endsWith(`of ${entries} entries`)) throw new Error(`Not every entry was read: ${answer}`);
      const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(usage);
      const cpu = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
      console.log(`${megabytes} MB, ${name}: ${Math.round(maxRSS / 1024)} MB peak RSS, ${cpu} s CPU (${answer})`);
    }
  }
} finally {
  await server.close();
  rmSync(folder, { recursive: true });
}
