import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  describeBrowser,
  describeSizes,
  eventually,
  expectAccessible,
  openChat,
  openPage,
  shows,
} from '../support/browser.ts';
import { call, delegate } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';

async function downloaded(page, figure, format) {
  const button = figure.getByRole('button', { name: `Download ${format}` });
  const [download] = await Promise.all([page.waitForEvent('download'), button.click()]);
  return readFileSync(await download.path(), 'utf8');
}

describeSizes('the slow API example', (size) => {
  test('the demo finds the incident with parallel sub-agents, and ends with a chart', async () => {
    const bench = await startWorkbench({ env: { COPPICE_DEMO_PACE: '0' } });
    cpSync(join(import.meta.dirname, '../../examples/slow-api'), bench.workspace, { recursive: true });
    const chat = await bench.startChat('Why is the API slow, and is the database involved?', { model: 'demo' });
    const page = await openPage(bench.link(`/chats/${chat.id}`), { size });
    const transcript = page.getByRole('region', { name: 'Transcript' });
    await shows(transcript, 'Every figure comes from a real query');
    const count = (file, text) => bench.read(`logs/${file}`).split(text).length - 1;
    await shows(transcript, /api was slow from 10:05 to 10:35 UTC.*\/orders.*dropped index orders_customer_idx/s);
    await shows(transcript, `database timeout ${count('api.jsonl', '"status":504')} times`);
    await shows(transcript, `sequential scan on orders ${count('database.log', 'level=warn')} times`);

    const chart = page.getByRole('figure', { name: /^p95 of duration_ms/ });
    await eventually(() => chart.locator('svg .mark-line path').count()).toBe(2);
    await chart.scrollIntoViewIfNeeded();
    expect(await downloaded(page, chart, 'SVG')).toMatch(/^<svg.*Time \(UTC\)/s);
    expect(await downloaded(page, chart, 'CSV')).toMatch(/^\uFEFFtime,source,p95\r\n2026-03-14T09:00:00Z,api,\d+/);

    const table = page.getByRole('table', { name: /^api: duration_ms by route/ });
    await table.getByRole('button', { name: 'Sort by p50' }).click();
    await eventually(() => table.locator('tbody td:first-child').allInnerTexts()).toEqual([
      '/health',
      expect.anything(),
      expect.anything(),
      '/orders',
    ]);
    await expectAccessible(page);

    await page.getByRole('button', { name: 'Steps of Investigate database' }).click();
    const record = page.getByRole('article', { name: 'Investigate database' });
    await shows(record.getByRole('table'), 'orders_by_customer');
    await record.getByRole('button', { name: /Query logs.*query · duration_ms/ }).click();
    await shows(record, /entries in database match/);
  });
});

describeBrowser('artifacts', () => {
  test("a background grandchild's chart reaches the reply and an export, its text stays text, and one that cannot be drawn fails its call", async () => {
    const values = [
      { name: '<img src=x onerror="window.marker=1">', n: 2 },
      { name: 'b', n: 3 },
    ];
    const encoding = { y: { field: 'name' }, x: { field: 'twice', type: 'quantitative' } };
    const chart = (title, calculate) =>
      call('chart', {
        title,
        spec: { data: { values }, transform: [{ calculate, as: 'twice' }], mark: 'bar', encoding },
      });
    const { page, bench, chat } = await openChat({
      settings: { tools: ['chart'] },
      agents: {
        ROOT: ({ step }) => (step ? 'Done.' : delegate('KID', { background: true })),
        KID: [delegate('DEEP'), 'Done.'],
        DEEP: [chart('Good', 'datum.n * 2'), chart('Bad', 'nonsense('), chart('Bad', 'datum.no.such'), 'Done.'],
      },
    });
    const good = page.getByRole('figure', { name: 'Good', exact: true });
    await eventually(() => good.locator('svg .mark-rect path').count()).toBe(2);
    expect(await page.getByRole('figure', { name: 'Bad', exact: true }).count()).toBe(0);
    for (const { messages } of bench.requestsOf('DEEP').slice(2))
      expect(messages.at(-1).text).toContain('The chart cannot be drawn');
    await good.getByRole('button', { name: 'Show the data' }).click();
    await shows(good.getByRole('table'), values[0].name);
    expect(await downloaded(page, good, 'SVG')).not.toContain('<img');
    expect(await page.evaluate(() => window.marker)).toBeUndefined();
    bench.write('export.html', (await bench.request(`GET /api/chats/${chat.id}/export`)).bytes);
    const exported = await openPage(`file://${bench.workspace}/export.html`);
    await eventually(() => exported.locator('svg .mark-rect path').count()).toBe(2);
    await page.emulateMedia({ colorScheme: 'dark' });
    await eventually(() => good.locator('svg.marks').evaluate((svg) => svg.style.backgroundColor)).toBe(
      'rgb(18, 19, 20)',
    );
  });
});
