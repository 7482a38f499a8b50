import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import {
  describeSizes,
  eventually,
  expectAccessible,
  gone,
  marksInView,
  openChat,
  openPage,
  shows,
} from '../support/browser.ts';
import { call, delegate, hold } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { age, agentsOf, entriesOf, finish, soon } from '../traces/support.ts';

const TREE = {
  files: { 'logs/db.log': 'the connection pool is exhausted </script><b>' },
  agents: {
    ROOT: [delegate(['READER', 'BROKEN']), 'The pool is too small.'],
    READER: [call('read', { path: 'logs/db.log' }), 'Too few connections.'],
    BROKEN: [{ status: 400 }],
  },
};

async function shareDialog(page) {
  await page.getByRole('main').getByRole('button', { name: 'Chat actions' }).click();
  await page.getByRole('menuitem', { name: 'Share chat' }).click();
  return page.getByRole('dialog', { name: 'Share chat' });
}

describeSizes('traces', (size) => {
  test('the timeline grows live, shares its selection with the tree, zooms, and shows what a call sent', async () => {
    const held = hold('Too few connections.');
    const agents = { ...TREE.agents, READER: [TREE.agents.READER[0], held.reply] };
    const { page, bench, chat } = await openChat({ size, ...TREE, agents });
    await held.reached;
    await page.getByRole('link', { name: 'Timeline' }).click();
    const lanes = page.getByRole('group', { name: 'Lanes' });
    await lanes.getByRole('link', { name: /READER.*critical path/ }).click();
    const calls = page.getByRole('region', { name: 'Calls of READER' });
    await shows(calls, 'Read db.log');
    held.release();
    await bench.until(chat.id, 'completed');
    await eventually(() => calls.getByRole('button', { name: 'Request' }).count()).toBe(2);
    await expectAccessible(page);

    await calls.getByRole('button', { name: 'Request' }).last().click();
    const request = page.getByRole('dialog', { name: 'Request' });
    await shows(request, new URL(bench.server.origin).host);
    await request.getByRole('button', { name: 'Copy the body as sent' }).click();
    await eventually(() => page.evaluate(() => navigator.clipboard.readText())).toBe(
      String(bench.requestsOf('READER')[1].raw),
    );
    await request.getByRole('button', { name: 'Find' }).click();
    await page.keyboard.type('POOL IS');
    await marksInView(page).toEqual(['pool is']);
    await expectAccessible(page);
    await page.keyboard.press('Escape');
    await request.getByRole('button', { name: 'Close', exact: true }).click();

    const axis = await page.getByTitle('Drag to zoom').boundingBox();
    await page.mouse.move(axis.x + 10, axis.y + 10);
    await page.mouse.down();
    await page.mouse.move(axis.x + 90, axis.y + 10);
    await page.mouse.up();
    await page.getByRole('button', { name: 'Reset zoom' }).click();

    await page.keyboard.press('Control+j');
    await shows(page.getByRole('treeitem', { name: /READER/, selected: true }));
    await page.getByRole('treeitem', { name: /BROKEN/ }).click();
    await shows(lanes.locator('[aria-current=true]'), 'BROKEN');
    await page.getByRole('link', { name: 'Conversation' }).click();
    await shows(page.getByRole('region', { name: 'Record of BROKEN' }));
  });

  test('the explorer sums up, filters and searches, and keeps its search on the way back', async () => {
    const bench = await startWorkbench(TREE);
    await finish(bench, 'ROOT');
    const page = await openPage(bench.link('/traces'), { size });
    const found = page.getByRole('region', { name: 'Agents' }).getByRole('link');
    await shows(page.getByRole('row', { name: /general/ }), /2\s+50%/);
    await eventually(() => found.count()).toBe(3);
    await expectAccessible(page);
    await page.getByRole('button', { name: /Outcome/ }).click();
    await page.getByRole('menuitemradio', { name: 'Completed' }).click();
    await eventually(() => found.count()).toBe(2);
    await page.getByRole('searchbox').pressSequentially('exhausted');
    await shows(found.locator('mark'), 'exhausted');
    await shows(found, '</script><b>');
    await expectAccessible(page);
    await found.click();
    await shows(page.getByRole('region', { name: 'Record of READER' }));
    await marksInView(page).toEqual(['exhausted']);
    await page.goBack();
    await shows(found, 'READER');
    await page.getByRole('searchbox').fill('nowhere');
    await shows(page.getByText('No agents found'));
  });

  test('a hit opens on its match, deep in a long result on an earlier page of the record', async () => {
    const filler = (count) => 'Nothing to see.\n'.repeat(count);
    const names = Array.from({ length: 1100 }, (_, n) => `${n}.txt`);
    const reads = names.flatMap((path) => call('read', { path }).toolCalls);
    const log = `${filler(600)}Two Zebras crossed.\n${filler(600)}`;
    const bench = await startWorkbench({
      files: { 'a.log': log, ...Object.fromEntries(names.map((name) => [name, name])) },
      agents: { ROOT: ['Hello.', call('read', { path: 'a.log' }), { toolCalls: reads }, 'Done.'] },
    });
    const id = await finish(bench, 'ROOT');
    await bench.command(id, { type: 'message', agent: id, text: 'More' });
    await bench.until(id, 'completed');
    const page = await openPage(bench.link('/traces?search=%22zebra+cross%22'), { size });
    await page.getByRole('region', { name: 'Agents' }).getByRole('link').click();
    await marksInView(page).toEqual(['Zebras crossed']);
  });

  test('a shared link follows the chat and opens records without Stop, until it is revoked', async () => {
    const [first, last] = [hold('Too few connections.'), hold()];
    const agents = {
      ...TREE.agents,
      ROOT: [TREE.agents.ROOT[0], last.reply],
      READER: [TREE.agents.READER[0], first.reply],
    };
    const { page } = await openChat({ size, ...TREE, agents });
    await first.reached;
    const dialog = await shareDialog(page);
    await dialog.getByRole('button', { name: 'Create link' }).click();
    const url = await dialog.getByRole('textbox', { name: 'Read-only link' }).inputValue();
    await expectAccessible(page);

    const reader = await openPage('about:blank', { size });
    await reader.clock.install();
    await reader.goto(url);
    /** The page asks for news every five seconds. */
    const laterShows = (locator, text) =>
      eventually(async () => {
        await reader.clock.fastForward(5000);
        return (await locator.allInnerTexts()).join();
      }).toContain(text);
    await shows(reader.getByRole('article', { name: 'READER' }), 'Running');
    await expectAccessible(reader);
    await reader.getByRole('link', { name: 'READER' }).click();
    const viewer = reader.getByRole('dialog', { name: 'READER' });
    await viewer.getByRole('button', { name: /Read db.log/ }).click();
    await shows(viewer.getByRole('group', { name: 'Output' }), '</script><b>');
    expect(await reader.locator('button, [role=tab]', { hasText: /Stop|Retry|Resume|Changes/ }).count()).toBe(0);
    await expectAccessible(reader);
    first.release();
    await laterShows(viewer.getByRole('region', { name: 'Result' }), 'Too few connections.');

    await dialog.getByRole('button', { name: 'Revoke link' }).click();
    await laterShows(reader.locator('body'), 'This link no longer works');
    last.release();
  });

  test('the dialog shows what readers will see, and an export opens from disk with the server gone', async () => {
    const ROOT = [TREE.agents.ROOT[0], 'The pool is too small. See /srv/shop/db.env: DB_PASSWORD=hunter2'];
    const { page, bench, chat } = await openChat({ size, ...TREE, agents: { ...TREE.agents, ROOT } });
    await bench.until(chat.id, 'completed');
    const dialog = await shareDialog(page);
    const preview = dialog.frameLocator('iframe').getByRole('region', { name: 'Transcript' });
    await shows(preview, 'See db.env: DB_PASSWORD=[secret]');
    await dialog.getByRole('button', { name: 'Paths on this computer' }).click();
    await page.getByRole('menuitemradio', { name: 'In full' }).click();
    await shows(preview, 'See /srv/shop/db.env: DB_PASSWORD=[secret]');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      dialog.getByRole('button', { name: 'Download HTML' }).click(),
    ]);
    const file = `${bench.root}/${download.suggestedFilename()}`;
    await download.saveAs(file);
    bench.process.signal('SIGTERM');
    await bench.process.exited;
    const reader = await openPage(pathToFileURL(file).href, { size });
    await shows(reader.getByRole('region', { name: 'Transcript' }), 'The pool is too small.');
    await reader.getByRole('link', { name: 'READER' }).click();
    await shows(reader.getByRole('region', { name: 'Result' }), 'Too few connections.');
    await reader.goBack();
    await gone(reader.getByRole('dialog'));
  });

  test('choosing a shorter retention sweeps, and the record says what went', async () => {
    const bench = await startWorkbench(TREE);
    const id = await finish(bench, 'ROOT');
    const { READER } = await agentsOf(bench, id);
    age(bench.home, 20);
    const page = await openPage(bench.link('/settings?section=general'), { size });
    const row = page.getByRole('group', { name: 'Keep sub-agent tool output' });
    await row.getByRole('button', { name: /90 days/ }).click();
    await page.getByRole('menuitemradio', { name: '14 days' }).click();
    await shows(page.getByRole('dialog'), 'older than 14 days are removed now');
    expect((await bench.api('GET /settings')).values['retention.days'].own).toBeUndefined();
    await page.getByRole('button', { name: 'Remove', exact: true }).click();
    await shows(row, 'Reset to default (90 days)');
    await expectAccessible(page);
    await soon(async () => (await entriesOf(bench, READER.id, 'result'))[0].removed?.days).toBe(14);
    await page.goto(bench.link(`/chats/${id}/agents/${READER.id}`));
    await page.getByRole('button', { name: /Read db.log/ }).click();
    await shows(page.getByText(/^Result · \d+ B · removed after 14 days$/));
    await shows(page.getByText(/^Input · \d+ B · removed after 14 days$/));
  });
});
