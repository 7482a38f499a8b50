// Measures masking, and the search for secret files in a large folder. Run: node bench/secrets.mjs
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'rolldown';

const base = mkdtempSync(join(tmpdir(), 'coppice-bench-'));
const root = join(base, 'project');

async function measure(work) {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await sleep(5);
  const start = performance.now();
  const usage = process.cpuUsage();
  await work();
  const ms = performance.now() - start;
  const { user, system } = process.cpuUsage(usage);
  await sleep(5);
  delays.disable();
  return {
    ms: Math.round(ms),
    'CPU ms': Math.round((user + system) / 1000),
    'longest stall ms': Math.round(delays.max / 1e6),
  };
}

try {
  const file = join(base, 'redactor.mjs');
  await build({ input: 'src/tools/secrets/redactor.ts', platform: 'node', output: { file } });
  const { Redactor } = await import(file);

  const values = Array.from({ length: 200 }, () => randomBytes(24).toString('base64url'));
  const variables = values.map((value, n) => [`SERVICE${n}_TOKEN`, value]);
  const redactor = Redactor.create(Object.fromEntries(variables));
  const withFew = Redactor.create(Object.fromEntries(variables.slice(0, 10)));
  const source = readFileSync(file, 'utf8').repeat(10).slice(0, 50_000);
  const text = Buffer.from(values.map((value) => source + value).join('\n')).toString();

  for (let folder = 0; folder < 10_000; folder++) {
    const path = join(root, `part${folder % 100}/${folder}`);
    mkdirSync(path, { recursive: true });
    for (let n = 0; n < 10; n++) writeFileSync(join(path, `${n}.js`), '');
  }
  await sleep(2000); // A folder that has only just changed is always listed again.

  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
  console.table({
    'masking 10 MB, 10 secrets': await measure(() => withFew.mask(text)),
    'masking 10 MB, 200 secrets': await measure(() => redactor.mask(text)),
    'first scan of 100,000 files in 10,000 folders': await measure(() => redactor.scan(root)),
    'a later scan': await measure(() => redactor.rescan(root)),
  });
} finally {
  rmSync(base, { recursive: true, force: true });
}
