import { expect, test } from 'vitest';
import { heard, write } from '../safety/support.ts';
import { describeBrowser, expectAccessible, gone, openPage, shows } from '../support/browser.ts';
import { call, delegate, hold } from '../support/coppice.ts';
import { serve, startWorkbench } from '../support/server.ts';
import { crash, heldOnce, REVIEWER, threads, verdict } from './support.ts';

/** A new chat's page, with this mode picked. */
async function inMode(mode, options) {
  const bench = await startWorkbench(options);
  await bench.api('PATCH /settings', { set: { model: bench.model, permissions: 'workspace' } });
  const page = await openPage(bench.link('/'));
  const picker = page.getByRole('button', { name: /^Mode\b/ });
  await picker.click();
  await page.getByRole('menuitemradio', { name: mode }).click();
  return {
    ...{ bench, page, picker },
    transcript: page.getByRole('region', { name: 'Transcript' }),
    press: (name, within = page) => within.getByRole('button', { name, exact: true }).click(),
    async send() {
      await page.getByRole('textbox', { name: 'Message' }).fill('ROOT');
      await page.getByRole('button', { name: 'Send', exact: true }).click();
      await page.waitForURL(/\/chats\//);
    },
    async restart() {
      await crash(bench.process);
      await serve(bench, { port: bench.port });
    },
  };
}

describeBrowser('modes in the browser, each with a restart of the server', () => {
  test('Swarm stays on', async () => {
    const held = hold();
    const { bench, picker, transcript, send, restart } = await inMode('Swarm', {
      agents: { ROOT: [delegate(['ONE', 'TWO']), 'Both done.'], ONE: ['One.'], TWO: heldOnce(held, 'Two.') },
    });
    await send();
    await held.reached;
    await restart();
    await shows(transcript, 'Both done.');
    await shows(picker, 'Swarm');
    expect(bench.requestsOf('ROOT').at(-1).system).toContain('Swarm mode');
  });

  test('a plan is sent back, edited and approved', async () => {
    const { bench, page, picker, transcript, press, send, restart } = await inMode('Plan', {
      agents: {
        ROOT: ['1. Write `a.txt`.', '## Steps\n\n1. Write `b.txt`.\n2. Check it.', write('c.txt', 'c'), 'Made.'],
      },
    });
    const sheet = page.getByRole('alertdialog');
    await send();
    await sheet.getByLabel('What should change?').fill('Not a.');
    await press('Send back');
    await shows(sheet, 'b.txt');
    await restart();
    await expectAccessible(page);
    await press('Edit');
    await sheet.getByRole('textbox', { name: 'Plan' }).fill('1. Write c.txt.');
    await press('Approve with edits');
    await shows(transcript, 'Made.');
    await shows(picker, 'Chat');
    expect(heard(bench, 'ROOT')).toMatch(/Not a\.[\s\S]*Write c\.txt/);
    expect(bench.read('c.txt')).toBe('c');
  });

  test('a goal shows its progress, and is paused and resumed', async () => {
    const [work, review] = [hold(), hold()];
    let reviews = 0;
    const { page, press, send, restart } = await inMode('Goal', {
      agents: {
        ROOT: ['Done.', heldOnce(work, write('a.test.js', 'a')), 'Now done.'],
        [REVIEWER]: () => (reviews++ === 0 ? review.reply : verdict('met', 'The file is there.')),
      },
    });
    await page.getByLabel('Checks').fill('test -e a.test.js\necho fine');
    await page.getByLabel('Rounds').fill('5');
    await send();
    const card = page.getByRole('region', { name: 'Goal' });
    await work.reached;
    await shows(card, /Working\s+· Round 2 of 5/);
    await shows(card.getByRole('img', { name: 'Failed' }));
    await restart();
    await review.reached;
    await press('Pause', card);
    await shows(card, 'Paused');
    await expectAccessible(page);
    await press('Resume', card);
    await shows(card, /Met\s+· Round 2[\s\S]*The file is there\.[\s\S]*Test files changed: a\.test\.js/);
  });

  test('research shows its phases and its ledger, until the next task', async () => {
    const held = hold();
    const { page, press, send, restart } = await inMode('Research', {
      files: { 'a.md': 'alpha', 'b.md': 'beta' },
      agents: {
        ROOT: [threads('ONE', 'TWO'), 'It is alpha [[1]](a.md).', 'Welcome.'],
        ONE: [call('read', { path: 'a.md' }), call('read', { path: 'b.md' }), 'Alpha.'],
        TWO: heldOnce(held, 'Nothing.'),
      },
    });
    await send();
    const card = page.getByRole('region', { name: 'Research' });
    await held.reached;
    await shows(card.locator('[aria-current]'), 'Gather');
    await restart();
    await shows(card.locator('[aria-current]'), 'Report');
    await press('2 sources');
    await shows(card.getByRole('list', { name: 'Sources' }), /^1\s+a\.md\s+Cited\s+2\s+b\.md$/);
    await expectAccessible(page);
    await send();
    await gone(card);
  });
});
