import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeBrowser, eventually, expectAccessible, openPage, shows } from '../support/browser.ts';
import { call, hold } from '../support/coppice.ts';
import { serve, startWorkbench } from '../support/server.ts';
import { numbered, rowOf, workbook } from './csv-support.ts';

async function restart(bench) {
  bench.process.signal('SIGKILL');
  await bench.process.exited;
  return serve(bench, { port: bench.port });
}

/** Holds its first request, and answers the later ones. */
function heldOnce(answer) {
  const held = hold();
  let attempts = 0;
  return { step: () => (attempts++ ? answer : held.reply), reached: held.reached };
}

describeBrowser('in the browser', () => {
  test('a CSV job starts from the composer, fills its table over a restart, and retries failures', async () => {
    const third = heldOnce('<b>third</b>');
    let refusals = 0;
    function worker(request) {
      const { n } = rowOf(request);
      if (n === '2' && !refusals++) return { text: 'No.', finish: 'refusal' };
      return n === '3' ? third.step() : `seen ${n}`;
    }
    const bench = await startWorkbench({ files: { 'in.csv': numbered(60) }, agents: { EACH: worker } });
    const page = await openPage(bench.link('/'));
    await page.getByRole('button', { name: /^Mode:/ }).click();
    await page.getByRole('menuitemradio', { name: /CSV job/ }).click();
    await page.getByLabel('CSV file').fill('../in.csv');
    await page.getByRole('textbox', { name: 'Message' }).fill('EACH');
    await page.getByRole('button', { name: 'Send' }).click();
    await shows(page.getByRole('alert'), 'not among the files');
    await page.getByLabel('CSV file').fill('in.csv');
    await expectAccessible(page);
    await page.getByRole('button', { name: 'Send' }).click();

    const job = page.getByRole('region', { name: 'CSV job' });
    await shows(job, /59 of 60 rows · 1 failed[\s\S]*seen 1[\s\S]*The model refused/);
    await expectAccessible(page);
    await restart(bench);
    await shows(job, /60 of 60 rows[\s\S]*<b>third<\/b>/);
    await job.getByRole('button', { name: 'Retry failed rows' }).click();
    await shows(job, 'seen 2\n');
    await job.getByRole('button', { name: 'Next' }).click();
    await job.getByRole('link', { name: 'Open the worker of row 60' }).click();
    await shows(page.getByRole('dialog', { name: 'Row 60' }), 'seen 60');
    await page.keyboard.press('Escape');
    await eventually(() => bench.read('in-results.csv')).toContain('2,completed,seen 2,');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      job.getByRole('button', { name: 'Download' }).click(),
    ]);
    expect(readFileSync(await download.path(), 'utf8')).toBe(bench.read('in-results.csv'));
  });

  test('a routine is made, run and followed over a restart', async () => {
    const run = heldOnce('All quiet.');
    const bench = await startWorkbench({
      agents: { ROOT: [call('write', { path: 'a.txt', content: 'a' }), run.step] },
    });
    const page = await openPage(bench.link('/'));
    const press = (name) => page.getByRole('button', { name, exact: true }).click();
    await press('Routines');
    await press('New routine');
    await page.getByLabel('Name').fill('Digest');
    await page.getByLabel('Prompt').fill('ROOT');
    await press('Mode: Chat');
    await shows(page.getByRole('menu'), /Swarm.*Goal/s);
    expect(await page.getByRole('menuitemradio', { name: /^Plan/ }).count()).toBe(0);
    await page.getByRole('menuitemradio', { name: /^Chat/ }).click();
    await page.getByLabel('Schedule').fill('soon');
    await press('Save');
    await shows(page.getByRole('dialog').getByRole('alert'), '"soon" cannot be used');
    await expectAccessible(page);
    await page.getByLabel('Schedule').fill('0 9 29 2 *');
    await press('Save');
    await press('Run now');
    await run.reached;
    await restart(bench);
    const card = page.getByRole('region', { name: 'Digest' });
    await shows(card, /Next: [\s\S]*1 request not approved/);
    await expectAccessible(page);
    await card.getByRole('link').click();
    await shows(page.getByRole('region', { name: 'Transcript' }), 'All quiet.');
  });

  test('a chat that the agent starts is asked about, stands marked in the sidebar, and outlasts a restart', async () => {
    const side = heldOnce('Side answer.');
    const ROOT = [call('agent_chat', { action: 'start', text: 'SIDE' }), 'Started.'];
    const bench = await startWorkbench({ agents: { ROOT, SIDE: side.step } });
    const chat = await bench.startChat('ROOT', { 'agentChats.enabled': true });
    const page = await openPage(bench.link(`/chats/${chat.id}`));
    await page.getByRole('button', { name: 'Allow once' }).waitFor();
    await page.getByRole('button', { name: 'Allow once' }).click();
    await side.reached;
    await restart(bench);
    await page
      .getByRole('navigation', { name: 'Chats' })
      .getByRole('link', { name: /SIDE.*Started by ROOT/ })
      .click();
    await shows(page.getByRole('region', { name: 'Transcript' }), 'Side answer.');
    await expectAccessible(page);
  });

  test('a workbook is attached to a CSV job', async () => {
    const bench = await startWorkbench({ agents: { EACH: ['Seen.'] } });
    const page = await openPage(bench.link('/'));
    await page.getByRole('button', { name: /^Mode:/ }).click();
    await page.getByRole('menuitemradio', { name: /CSV job/ }).click();
    const buffer = workbook({
      People: [
        ['ID', 'Name', 1, 2, 3],
        ['a7', 'Zoë', 'yes', 'no', 'yes'],
      ],
    });
    await page.locator('input[type=file]').setInputFiles({ name: 'survey.xlsx', mimeType: 'application/zip', buffer });
    await shows(page.getByText('Header: ID, Name, 1, 2, 3'));
    await page.getByRole('textbox', { name: 'Message' }).fill('EACH');
    await page.getByRole('button', { name: 'Send' }).click();
    await shows(page.getByRole('region', { name: 'CSV job' }), /1 of 1 row[\s\S]*Zoë/);
  });

  test('the CSV form shows the header that it would take, and takes a file that has none', async () => {
    const files = { 'in.csv': 'Apple,Red\nPear,Green\n', 'prices.csv': 'Apple,3\nPear,4\n' };
    const bench = await startWorkbench({ files, agents: { EACH: ['Seen.'] } });
    const page = await openPage(bench.link('/'));
    await page.getByRole('button', { name: /^Mode:/ }).click();
    await page.getByRole('menuitemradio', { name: /CSV job/ }).click();
    await page.getByLabel('CSV file').fill('in.csv');
    await shows(page.getByText('Header: Apple, Red'));
    await page.getByLabel('CSV file').fill('prices.csv');
    await shows(page.getByText('prices.csv seems to have no header'));
    await page.getByRole('checkbox', { name: 'No header row' }).click();
    await page.getByRole('textbox', { name: 'Message' }).fill('EACH');
    await page.getByRole('button', { name: 'Send' }).click();
    await shows(page.getByRole('region', { name: 'CSV job' }), /2 of 2 rows[\s\S]*Apple/);
  });
});
