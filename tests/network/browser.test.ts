import { expect, test } from 'vitest';
import { bash, ISOLATED, withGit } from '../safety/support.ts';
import { describeSizes, expectAccessible, openPage, shows } from '../support/browser.ts';
import { delegate, hold } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { AWAIT_DEV_SERVER, devServer, startHost, WITH_TEST_NAMES } from './support.ts';

describeSizes('the network', (size) => {
  test("a host is allowed for the chat, and an agent's port is opened", async () => {
    const { port, requests } = await startHost();
    const held = hold();
    const fetching = bash(`curl -s shop.test:${port}`);
    const KID = [
      fetching,
      fetching,
      bash(devServer('The shop'), { background: true }),
      bash(AWAIT_DEV_SERVER),
      held.reply,
    ];
    const agents = { ROOT: [delegate('KID', ISOLATED), 'Done.'], KID };
    const bench = withGit(await startWorkbench({ agents, env: WITH_TEST_NAMES }));
    const chat = await bench.startChat('ROOT', { permissions: 'workspace', 'sandbox.hosts': [`127.0.0.1:${port}`] });
    const page = await openPage(bench.link(`/chats/${chat.id}`), { size });

    const sheet = page.getByRole('alertdialog');
    await shows(sheet, new RegExp(`Let a command reach this host\\?[\\s\\S]*KID[\\s\\S]*shop\\.test:${port}`));
    await sheet.getByRole('button', { name: 'Allow for chat' }).click();
    await held.reached;
    expect(requests).toHaveLength(2);

    if (size === 'phone') await page.getByRole('button', { name: '1 background task' }).click();
    const opened = page.context().waitForEvent('page');
    await page.getByRole('button', { name: 'Open port 3000' }).click();
    await shows((await opened).locator('body'), 'The shop');
    await expectAccessible(page);
  });
});
