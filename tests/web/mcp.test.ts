import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resultsOf } from '../investigations/support.ts';
import { config, WIKI, wikiService } from '../mcp/support.ts';
import { describeBrowser, expectAccessible, openPage, shows } from '../support/browser.ts';
import { call } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';

describeBrowser('MCP servers', () => {
  test('a question shows the arguments of the call', async () => {
    const bench = await startWorkbench({ agents: { ROOT: [call('mcp__wiki__load', { page: 'Payroll' }), 'Done.'] } });
    bench.write(join(bench.home, 'mcp.json'), config({ wiki: { command: process.execPath, args: [WIKI] } }));
    const { id } = await bench.startChat('ROOT');
    const page = await openPage(bench.link(`/chats/${id}`));
    await shows(page.getByLabel('Arguments'), 'page: Payroll');
  });

  test('the browser signs in, here or from another machine, and an open chat then has the tools', async () => {
    const wiki = await wikiService({ oauth: true });
    const bench = await startWorkbench({ agents: { ROOT: ['No tools.', call('mcp__wiki__whoami', {}), 'Done.'] } });
    const others = { lost: { command: 'no-such-program' }, old: { command: 'old', disabled: true } };
    bench.write(join(bench.home, 'mcp.json'), config({ wiki: { url: wiki.url }, ...others }));
    const { id } = await bench.startChat('ROOT', { permissions: 'full' });
    await bench.until(id, 'completed');

    const page = await openPage(bench.link('/settings?section=mcp'));
    const row = page.getByRole('group', { name: 'wiki', exact: true });
    const link = row.getByRole('link', { name: 'Continue at 127.0.0.1' });
    await shows(row, 'Needs sign-in');
    await shows(page.getByRole('group', { name: 'lost' }), 'no-such-program');
    await row.getByRole('button', { name: 'Sign in' }).click();
    await link.waitFor();
    await expectAccessible(page);
    const [tab] = await Promise.all([page.context().waitForEvent('page'), link.click()]);
    await shows(tab.locator('body'), 'You are signed in');
    await shows(row, '5 tools · 1 prompt · signed in');

    await bench.command(id, { type: 'message', agent: id, text: 'Again.' });
    await bench.until(id, 'completed');
    expect(resultsOf(bench, 'ROOT')).toEqual([expect.stringMatching(/^You sent Bearer \[/)]);

    await row.getByRole('button', { name: 'Sign out' }).click();
    await row.getByRole('button', { name: 'Sign in' }).click();
    const answer = await fetch(await link.getAttribute('href'), { redirect: 'manual' });
    await row.getByRole('textbox').fill(answer.headers.get('location'));
    await row.getByRole('button', { name: 'Finish' }).click();
    await shows(row, 'signed in');
    const seen = JSON.stringify([await bench.api('GET /mcp/servers'), bench.read(join(bench.home, 'server.log'))]);
    expect(wiki.issued.filter((token) => seen.includes(token))).toEqual([]);
  });
});
