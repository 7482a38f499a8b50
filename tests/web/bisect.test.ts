import { expect, test } from 'vitest';
import { bash, write } from '../safety/support.ts';
import { describeSizes, expectAccessible, openPage, shows } from '../support/browser.ts';
import { delegate } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { button, openViewer, viewer } from './parts.ts';

const COMMIT = 'git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm First';

describeSizes('bisect', (size) => {
  test('leads from a failed check to the step that broke it, and each step shows its own diff', async () => {
    const breaking = { text: 'Shorter is better.', ...bash('echo broken > state.txt') };
    const bench = await startWorkbench({
      files: { 'state.txt': 'works\n' },
      agents: {
        ROOT: [delegate('KID', { check: 'grep works state.txt' }), 'It failed.'],
        KID: [write('one.txt', '1\n'), breaking, 'Done.', 'Done.', 'Done.'],
      },
    });
    await bench.start(['-c', COMMIT], { command: ['sh'] }).exited;
    const chat = await bench.startChat('ROOT', { permissions: 'workspace' });
    const page = await openPage(bench.link(`/chats/${chat.id}`), { size });
    await shows(page.getByText('It failed.'));
    await openViewer(page, 'KID');
    const record = viewer(page, 'KID');
    await record.getByRole('button', { name: /echo broken/ }).click();
    // Its task stands once, although a word on the check came before it.
    expect(await record.getByText('From its parent', { exact: true }).count()).toBe(0);
    await button(record, 'Changes of this step').click();
    await shows(record.getByRole('region', { name: 'Changes of step 2' }), /state\.txt.*works.*broken/s);

    await button(record, 'Bisect').first().click();
    const dialog = page.getByRole('dialog', { name: 'Bisect' });
    await shows(dialog, /Step 2 broke the check.*Shorter is better.*state\.txt/s);
    await expectAccessible(page);
    await button(dialog, 'Retry from step 2').click();
    await shows(page.getByRole('dialog', { name: /^Retry \w+ from step 2/ }), '1 file will change');
    expect(bench.read('state.txt')).toBe('broken\n');
  });

  test("takes any command from a chat's menu", async () => {
    const bench = await startWorkbench({
      files: { 'state.txt': 'works\n' },
      agents: { ROOT: [write('one.txt', '1\n'), bash('seq 99 > state.txt'), 'Tidied.'] },
    });
    await bench.start(['-c', COMMIT], { command: ['sh'] }).exited;
    const chat = await bench.startChat('ROOT', { permissions: 'workspace' });
    const page = await openPage(bench.link(`/chats/${chat.id}`), { size });
    await shows(page.getByText('Tidied.'));
    await button(page, 'Chat actions').click();
    await page.getByRole('menuitem', { name: 'Bisect a failure' }).click();
    await page.getByRole('textbox', { name: 'Command that fails now' }).fill('seq 99; grep works state.txt');
    await expectAccessible(page);
    await page.keyboard.press('Enter');
    await shows(page.getByRole('dialog', { name: 'Bisect' }), 'Step 2 broke the check');
    const { y, height } = await button(page, 'Retry from step 2').boundingBox();
    expect(y + height).toBeLessThan(page.viewportSize().height);
  });
});
