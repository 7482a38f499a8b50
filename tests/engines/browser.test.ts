import { expect, test } from 'vitest';
import { describeBrowser, expectAccessible, openPage, shows } from '../support/browser.ts';
import { startWorkbench } from '../support/server.ts';
import { withAgent } from './fake-acp.ts';

describeBrowser('an outside engine', () => {
  test('is chosen in the picker, shows no tokens that it does not report, and says what Stop will do', async () => {
    const turn = async ({ update, say, cancelled }) => {
      update('top', {
        sessionUpdate: 'subagent_update',
        sessionId: 'a',
        title: 'Offers',
        capabilities: { cancel: {} },
      });
      update('top', { sessionUpdate: 'subagent_update', sessionId: 'b', title: 'Does not offer' });
      say('b', 'Working on it.');
      await cancelled('top');
      return 'cancelled';
    };
    const bench = await withAgent(turn, {}, startWorkbench);
    const page = await openPage(bench.link('/'));
    for (const [picker, option] of [
      ['Model: ', 'ACP agent: fake'],
      ['Permissions: ', 'Full access'],
    ]) {
      await page.getByRole('button', { name: picker }).click();
      await page.getByRole('menuitemradio', { name: option }).click();
    }
    await page.getByRole('textbox').fill('Go.');
    await page.keyboard.press('Enter');
    const row = (name) => page.getByRole('article', { name }).first();
    await shows(row('Offers').getByRole('button', { name: 'Stop Offers' }));
    const stopTurn = row('Does not offer').getByRole('button', { name: 'ACP agent cannot stop this sub-agent alone' });
    await shows(stopTurn, 'Stop turn');
    expect(await page.locator('body').innerText()).not.toMatch(/tokens|\$0/);
    await page.getByRole('button', { name: 'Steps of Offers' }).click({ position: { x: 4, y: 4 } });
    await shows(row('Offers'), /^(?!.*Full task prompt).*Nothing recorded yet/s);
    await expectAccessible(page);
    await stopTurn.click();
    await shows(row('Offers'), 'Stopped');
  });
});
