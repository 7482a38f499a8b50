import { expect, test } from 'vitest';
import { heard, write } from '../safety/support.ts';
import { describeBrowser, expectAccessible, focused, gone, openPage, shows } from '../support/browser.ts';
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
    await press('Edit');
    await sheet.getByRole('textbox', { name: 'Plan' }).fill('1. Write x.txt.');
    await sheet.getByLabel('What should change?').fill('Not a.');
    await page.reload();
    await press('Send back');
    await shows(sheet, 'b.txt');
    await restart();
    await expectAccessible(page);
    await press('Edit');
    await sheet.getByRole('textbox', { name: 'Plan' }).fill('1. Write c.txt.');
    await press('Approve with edits');
    await shows(transcript, 'Made.');
    await shows(picker, 'Chat');
    expect(heard(bench, 'ROOT')).toMatch(/Not a\..*Write x\.txt.*Write c\.txt/s);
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

  test("a goal says that its provider failed, and keeps its last check's output", async () => {
    let attempts = 0;
    const { page, transcript, press, send } = await inMode('Goal', {
      agents: { ROOT: ['Done.', () => (attempts++ ? 'Done again.' : { status: 401 })] },
    });
    await page.getByLabel('Checks').fill('echo got $((6 * 7)); false');
    await page.getByLabel('Rounds').fill('2');
    await send();
    const card = page.getByRole('region', { name: 'Goal' });
    await shows(card, /Goal · Failed\s+· Round 2 of 2.*Last round/s);
    await press('Resume', card);
    await shows(card, 'Out of rounds');
    for (const within of [card, transcript]) {
      await within
        .getByRole('button', { name: /echo got/ })
        .last()
        .click();
      await shows(within.getByRole('group', { name: 'Output' }), 'got 42');
    }
    await expectAccessible(page);
  });

  test('research shows its phases until the next task, and its report keeps its sources', async () => {
    const held = hold();
    const { page, transcript, press, send, restart } = await inMode('Research', {
      files: { 'a.md': 'alpha', 'b.md': 'beta' },
      agents: {
        ROOT: [threads('ONE', 'TWO'), 'It is alpha [[1]](a.md), and only that [1].', 'Welcome.'],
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
    const sources = transcript.getByRole('list', { name: 'Sources' });
    await shows(sources, /^1\s+a\.md$/);
    const citations = transcript.getByRole('button', { name: 'Source 1: a.md' });
    expect(await citations.count()).toBe(2);
    await citations.last().click();
    await focused(sources.getByRole('listitem'));
    await press('1 other source opened, not cited');
    await shows(sources, 'b.md');
  });
});
