// Times the commands, API routes and screens on a small home and on a large one. Build first, then run:
//   node bench/scale/main.mjs [--keep FOLDER] [--only commands|routes|screens] [--match TEXT]
// With --keep, the generated homes stay in that folder and are used again.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startModelServer } from '../../tests/support/model-server.mjs';
import { generateHome, withServer } from '../home.mjs';
import { chatsOn, script } from './chats.mjs';
import { commands } from './commands.mjs';
import { routes } from './routes.mjs';
import { screens } from './screens.mjs';

const SIZES = {
  small: { lanes: 3, chats: 5, agentsEach: 4, entriesEach: 25, files: 100 },
  large: { lanes: 1000, chats: 10_000, agentsEach: 4, entriesEach: 25, files: 100_000 },
};
const REPEATS = 3;
/** A shorter command ends before its memory has been sampled well. */
const SAMPLED_MS = 200;
const text = { type: 'string' };
const { keep, only, match = '' } = parseArgs({ options: { keep: text, only: text, match: text } }).values;
const base = keep ? resolve(keep) : mkdtempSync(join(tmpdir(), 'coppice-bench-'));
const provider = await startModelServer({ script });
const table = {};

/** Times `work`, which is given what `prepare` made for it and may return its peak memory. */
const timer =
  (size) =>
  async (name, work, prepare = () => {}) => {
    if (!name.includes(match)) return;
    const runs = [];
    while (runs.length < REPEATS) {
      const prepared = await prepare();
      const start = performance.now();
      const { peakRssMb } = (await work(prepared)) ?? {};
      runs.push({ ms: performance.now() - start, peakRssMb });
    }
    const { ms, peakRssMb } = runs.sort((a, b) => a.ms - b.ms)[REPEATS >> 1];
    const cell = `${Math.round(ms)}${peakRssMb && ms > SAMPLED_MS ? ` (${Math.round(peakRssMb)} MiB)` : ''}`;
    table[name] = { ...table[name], [size]: cell };
  };

try {
  for (const [size, sizes] of Object.entries(SIZES)) {
    const site = await generateHome(join(base, size), sizes);
    Object.assign(site.env, { CUSTOM_BASE_URL: `${provider.origin}/v1`, COPPICE_DEMO_PACE: '0' });
    await withServer({ ...site, flags: ['--public-url', 'https://coppice.test'] }, async (api) => {
      while ((await api.request('/traces?outcome=stopped')).behind) await sleep(200);
      const chats = await chatsOn(api);
      for (const [name, group] of Object.entries({ routes, screens, commands })) {
        if (name === (only ?? name)) await group(timer(size), { site, api, chats, provider });
      }
    });
  }
} finally {
  console.log('| Median, ms | Small | Large |\n|---|--:|--:|');
  for (const [name, { small, large }] of Object.entries(table)) console.log(`| ${name} | ${small} | ${large} |`);
  console.log(`\n${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, Node ${process.version}`);
  await provider.close();
  if (!keep) rmSync(base, { recursive: true, force: true });
}
