// Times each feature through each interface, on a small input and on a large one. Needs Linux. Build first, then run:
//   node bench/features/main.mjs [--match REGEX] [--through cli,chat,api,browser,acp,library] [--repeat N]
import assert from 'node:assert';
import { cpus, loadavg } from 'node:os';
import { parseArgs } from 'node:util';
import { launchBrowser } from '../../tests/support/chromium.mjs';
import { median } from '../agents/workloads.mjs';
import { SHIPPING } from './shipping.mjs';
import { signIn } from './sign-in.mjs';
import { withSite } from './site.mjs';
import { TURNS } from './turns.mjs';
import { VIEWS } from './views.mjs';

const INTERFACES = { cli: 'CLI', chat: 'Chat', api: 'API', browser: 'Browser', acp: 'ACP', library: 'Library' };
const option = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({
  options: { match: option(''), through: option(Object.keys(INTERFACES).join()), repeat: option('3') },
});
const through = values.through.split(',');
const browser = through.includes('browser') ? await launchBrowser() : undefined;
const loads = [];

/** The median time of a cell, whose every output must have what its row `shows`. */
async function time(site, { shows, before, after, repeat = Number(values.repeat) }, cell) {
  const times = [];
  while (times.length < repeat) {
    await before?.(site);
    site.expected = shows(site.size);
    site.startClock();
    const output = await cell(site);
    times.push(performance.now() - site.startedAt);
    assert.match(typeof output === 'string' ? output : JSON.stringify(output), site.expected);
    await site.tidy();
    await after?.(site);
  }
  loads.push(loadavg()[0]);
  return Math.round(median(times));
}

/** An input has `sizes`, is made by `prepare`, and is shared by its `rows`. Each size gets a home and a server. */
async function measure(input, rows) {
  const cells = rows.map(() => through.map(() => []));
  for (const size of input.sizes) {
    await withSite(input, size, browser, async (site) => {
      for (const [index, row] of rows.entries()) {
        for (const [column, name] of through.entries()) {
          if (!row[name]) continue;
          const figure = await time(site, row, row[name]).catch((error) => {
            console.error(`${row.name}, ${size}, ${name}: ${error.message.slice(0, 700)}`);
            process.exitCode = 1;
            return 'failed';
          });
          cells[index][column].push(figure);
        }
      }
    });
  }
  const sizes = `${input.sizes.map((size) => size.toLocaleString('en')).join(' / ')} ${input.unit}`;
  for (const [index, { name }] of rows.entries())
    console.log(`| ${name} | ${sizes} | ${cells[index].map((pair) => pair.join(' / ')).join(' | ')} |`);
}

try {
  console.log(`| Median, ms | Small / large | ${through.map((name) => INTERFACES[name]).join(' | ')} |`);
  console.log(`|---|---|${'--:|'.repeat(through.length)}`);
  for (const input of [...TURNS, ...VIEWS, ...SHIPPING, signIn]) {
    const rows = input.rows.filter(({ name }) => new RegExp(values.match, 'i').test(name));
    if (rows.length > 0) await measure(input, rows);
  }
  console.log(`\n${cpus().length} x ${cpus()[0].model}, load ${median(loads).toFixed(1)}, Node ${process.version}`);
} finally {
  await browser?.close();
}
