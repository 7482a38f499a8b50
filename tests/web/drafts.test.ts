// A draft is the whole form, and a send takes effect once.
import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeBrowser, eventually, gone, openChat, openPage, shows } from '../support/browser.ts';
import { call, delegate, hold } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { box, button, choose, gate, link, openViewer, panel, send, sheet, transcript } from './parts.ts';

const field = (within, name) => within.getByRole('textbox', { name });
const write = (path) => call('write', { path, content: 'x' });

describeBrowser('a draft', () => {
  test('of a new chat keeps its choices, its fields and its folder, until it is sent', async () => {
    const bench = await startWorkbench({ agents: { ROOT: [hold().reply] } });
    const folder = join(realpathSync(bench.root), 'other');
    mkdirSync(folder);
    const page = await openPage(bench.url);
    await choose(page, /^Project:/, 'Another folder…');
    await field(page, 'Folder').fill(`${folder}-missing`);
    await page.keyboard.press('Enter');
    await shows(page.getByRole('dialog'), 'There is no folder');
    await field(page, 'Folder').fill(`${folder}/`);
    await page.keyboard.press('Enter');
    await shows(button(page, 'Project: other'));

    await choose(page, /^Mode:/, 'CSV job');
    await page.getByLabel('Trial rows').fill('2');
    await page.reload();
    expect(await page.getByLabel('Trial rows').inputValue()).toBe('2');
    await choose(page, /^Mode:/, 'Plan');
    await button(page, 'Settings').click();
    await page.goBack();
    await shows(button(page, 'Mode: Plan'));
    await choose(page, /^Mode:/, 'Goal');
    await choose(page, /^Permissions/, 'Read only');
    await choose(page, /^Model/, 'Haiku');
    await box(page).fill('ROOT');
    await field(page, /^Checks/).fill('npm test');
    await field(page, 'Rounds').fill('7');
    await page.reload();
    await button(page, 'Settings').click();
    await button(page, 'New chat').click();
    await shows(button(page, 'Project: other'));
    await button(page, 'Send').click();
    await shows(transcript(page), 'ROOT');
    const settings = { mode: 'goal', permissions: 'read-only', 'goal.verify': ['npm test'], 'goal.rounds': 7 };
    expect(await bench.api('GET /chats')).toMatchObject([
      { folder, settings: { ...settings, model: expect.stringContaining('haiku') } },
    ]);
    await page.goBack();
    await shows(button(page, 'Mode: Chat'));
  });

  test('of an answer outlives Later, a click outside and a reload, and a broken rule is not saved', async () => {
    const agents = { ROOT: [delegate('CHILD')], CHILD: [write('a.txt'), hold().reply] };
    const { bench, page } = await openChat({ agents });
    await field(sheet(page), /adds th/).fill('edit(README.md');
    await shows(sheet(page), '"edit(README.md" is not a rule');
    await field(sheet(page), 'Reason for denying').fill('Wrong folder');
    await button(sheet(page), 'Allow once').click({ trial: true });
    expect(await button(sheet(page), 'Allow for chat').isDisabled()).toBe(true);
    await button(sheet(page), 'Later').click();
    await button(page, 'Review').click();
    await page.mouse.click(10, 10);
    await gone(sheet(page));
    await page.reload();
    expect(await field(sheet(page), /adds th/).inputValue()).toBe('edit(README.md');
    await button(sheet(page), 'Later').click();
    await button(page, 'Agents panel').click();
    await field(panel(page), 'Reason for denying').press('End');
    await page.keyboard.type(', use docs');
    await button(panel(page), 'Deny').click();
    await eventually(() => bench.requestsOf('CHILD').at(-1).raw).toContain('Wrong folder, use docs');
  });

  test('of a steer stays when its one-shot completes', async () => {
    const held = hold('Found.');
    const { page } = await openChat({ agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [held.reply] } });
    const view = await openViewer(page, 'CHILD');
    await box(view).fill('Also look at');
    held.release();
    await shows(view.getByRole('note'), 'has not been sent');
    await page.keyboard.type(' this');
    expect(await box(view).inputValue()).toBe('Also look at this');
    expect(await button(view, 'Send').isDisabled()).toBe(true);
  });

  test('of a routine outlives Escape, and Enter saves the field that it is pressed in', async () => {
    const bench = await startWorkbench();
    const page = await openPage(bench.link('/routines'));
    await button(page, 'New routine').click();
    await field(page, 'Name').fill('Nightly');
    await field(page, 'Prompt').fill('A long prompt');
    await choose(page, /^Mode:/, 'Goal');
    await field(page, /^Checks/).fill('npm test');
    await page.keyboard.press('Escape');
    await gone(page.getByRole('dialog'));
    await button(page, 'New routine').click();
    await field(page, 'Rounds').fill('7');
    await page.keyboard.press('Enter');
    await gone(page.getByRole('dialog'));
    const settings = { mode: 'goal', 'goal.verify': ['npm test'], 'goal.rounds': 7 };
    expect(await bench.api('GET /routines')).toMatchObject([{ prompt: 'A long prompt', settings }]);
    await button(page, 'New routine').click();
    expect(await field(page, 'Prompt').inputValue()).toBe('');
  });
});

describeBrowser('a send', () => {
  const COMMANDS = '**/commands';
  const loseAnswer = async (route) => {
    await route.fetch();
    await route.abort();
  };

  test('whose answer is lost or slow takes effect once, and leaves the box', async () => {
    const { bench, page } = await openChat({ agents: { ROOT: [hold().reply], OTHER: ['Fine.'] } });
    await bench.startChat('OTHER');
    await page.route(COMMANDS, loseAnswer);
    await send(page, 'First');
    await eventually(() => box(page).inputValue()).toBe('');
    expect(await page.getByText('Not sent').count()).toBe(0);

    // The page cannot even ask whether it arrived, so the user sends it again after a reload.
    await page.route('**/api/commands/*', (route) => route.abort());
    await send(page, 'Second');
    await shows(transcript(page), 'Second');
    await page.reload();
    await page.unroute(COMMANDS);
    await button(page, 'Send').click();
    await eventually(() => box(page).inputValue()).toBe('');

    const slow = gate();
    await page.route(COMMANDS, async (route) => {
      const response = await route.fetch();
      await slow.before()();
      await route.fulfill({ response });
    });
    await send(page, 'Third');
    await page.getByRole('link', { name: /OTHER$/ }).click();
    await shows(transcript(page), 'Fine.');
    await link(page, 'Running ROOT').click();
    await shows(transcript(page), 'Third');
    slow.open();
    await eventually(() => box(page).inputValue()).toBe('');
    expect((await transcript(page).innerText()).match(/First|Second|Third/g)).toEqual(['First', 'Second', 'Third']);
  });

  test('of a new chat starts one chat, and a slow answer leaves the user where they have gone', async () => {
    const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
    const page = await openPage(bench.url);
    await page.route('**/api/chats', loseAnswer);
    await send(page, 'ROOT');
    await shows(transcript(page), 'Done.');
    expect(await bench.api('GET /chats')).toHaveLength(1);

    const slow = gate();
    await page.route('**/api/chats', (route) =>
      slow
        .before()()
        .then(() => route.continue()),
    );
    await button(page, 'New chat').click();
    await send(page, 'ROOT again');
    await button(page, 'Settings').click();
    slow.open();
    await eventually(() => page.evaluate(() => sessionStorage.getItem('coppice.unsent.new'))).not.toContain('again');
    await shows(page.getByRole('link', { name: /ROOT again$/ }));
    expect(new URL(page.url()).pathname).toBe('/settings');
  });

  test('that is still queued can be taken back into the box', async () => {
    const held = hold('First.');
    const { bench, chat, page } = await openChat({ agents: { ROOT: [held.reply] } });
    await held.reached;
    await send(page, 'Use tabs');
    await shows(transcript(page), /Use tabs\s+Queued/);
    await box(page).fill('and more');
    await button(page, 'Take back').click();
    await eventually(() => box(page).inputValue()).toBe('Use tabs\n\nand more');
    await gone(transcript(page).getByText('Use tabs'));
    held.release();
    await bench.until(chat.id, 'completed');
    expect(bench.requests).toHaveLength(1);
  });

  test('never runs without a choice that was made before it', async () => {
    const agents = { ROOT: ['Ready.', write('a.txt'), 'Refused.'] };
    const { bench, page } = await openChat({ agents, settings: { permissions: 'workspace' } });
    await shows(transcript(page), 'Ready.');
    await page.route(COMMANDS, (route) => route.abort());
    await choose(page, /^Permissions/, 'Read only');
    await page.reload();
    await page.unroute(COMMANDS);
    await send(page, 'Go');
    await shows(transcript(page), 'Refused.');
    expect(bench.requestsOf('ROOT').at(-1).raw).toContain('your access is read-only');
  });
});
