// Measures search over a million entries, and scrolling the timeline of 500 agents. Build first, then run:
//   node bench/traces.mjs [FOLDER]
// With a folder, the generated home is kept there and used again.
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchBrowser } from '../tests/support/chromium.mjs';
import { generateHome, withServer } from './home.mjs';

const [LANES, REPEATS] = [500, 15];
const base = process.argv[2] ? resolve(process.argv[2]) : mkdtempSync(join(tmpdir(), 'coppice-bench-'));

const at = (times, share) => times.toSorted((a, b) => a - b)[Math.ceil(times.length * share) - 1].toFixed(1);

async function measureSearch(get) {
  const started = performance.now();
  while ((await get('/traces?outcome=stopped')).behind) await sleep(200);
  const megabytes = (name) => Math.round(statSync(join(base, 'home', name)).size / 1e6);
  console.log(`Caught up in ${Math.round((performance.now() - started) / 1000)} s.`);
  console.log(`The records take ${megabytes('coppice.db')} MB, and the index ${megabytes('search.db')} MB.`);
  const queries = {
    'the commonest word': '/traces?search=w1',
    'a rare word': '/traces?search=w90000',
    'no match': '/traces?search=absent',
    'three common words': '/traces?search=w1+w2+w3',
    'a common and a rare word': '/traces?search=w1+w90000',
    'a phrase': '/traces?search="w20+w30"',
    'a word under two filters': '/traces?search=w500&role=role7&outcome=failed',
    'totals by definition and model': '/traces/stats',
  };
  for (const [name, path] of Object.entries(queries)) {
    const [times, counts] = [[], []];
    for (let n = 0; n < REPEATS; n++) {
      const start = performance.now();
      const { hits, roles } = await get(path);
      times.push(performance.now() - start);
      counts.push((hits ?? roles).length);
    }
    console.log(`${name}: median ${at(times, 0.5)} ms, worst ${at(times, 1)} ms, median ${at(counts, 0.5)} rows`);
  }
}

/** Scrolls from top to bottom at 64 pixels a frame. */
async function measureScroll(url) {
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
    await page.goto(url);
    const lanes = page.getByRole('group', { name: 'Lanes' });
    await lanes.getByText('Task 0').waitFor();
    const session = await page.context().newCDPSession(page);
    await session.send('Performance.enable', { timeDomain: 'threadTicks' });
    const busy = async () =>
      (await session.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration').value;
    const before = await busy();
    const frames = await lanes.evaluate(async (list) => {
      const times = [await new Promise(requestAnimationFrame)];
      while (list.scrollTop + list.clientHeight < list.scrollHeight - 1) {
        list.scrollTop += 64;
        times.push(await new Promise(requestAnimationFrame));
      }
      return times.slice(1).map((time, index) => time - times[index]);
    });
    const work = (((await busy()) - before) * 1000) / frames.length;
    await lanes.getByText(`Task ${LANES - 1}`).waitFor();
    console.log(
      `Scrolling ${LANES} lanes: ${frames.length} frames, median ${at(frames, 0.5)} ms, 95% within ${at(frames, 0.95)} ms.`,
    );
    console.log(`The page's main thread used ${work.toFixed(1)} ms of CPU a frame.`);
  } finally {
    await browser.close();
  }
}

try {
  const site = await generateHome(base, { lanes: LANES, chats: 1000, agentsEach: 20, entriesEach: 50 });
  await withServer(site, async ({ request, link }) => {
    await measureSearch(request);
    const [wide] = await request('/chats?limit=1');
    await measureScroll(link(`/chats/${wide.id}?tab=timeline`));
  });
  console.log(`${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, Node ${process.version}`);
} finally {
  if (!process.argv[2]) rmSync(base, { recursive: true, force: true });
}
