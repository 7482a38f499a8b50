// Each control is within reach: from every view, from the keyboard, and on a small screen.
import { expect, test } from 'vitest';
import { describeBrowser, eventually, focused, gone, openChat, shows } from '../support/browser.ts';
import { call, delegate, hold } from '../support/coppice.ts';
import { box, button, link, openViewer, panel, row, send, sheet, transcript } from './parts.ts';

describeBrowser('controls', () => {
  test('a sub-agent is steered from the viewer, and its page has Stop all', async () => {
    const held = hold('First.');
    const agents = { ROOT: [delegate(['ONE', 'TWO'])], ONE: [held.reply, 'Steered.'], TWO: [hold().reply] };
    const { bench, chat, page } = await openChat({ agents });
    const view = await openViewer(page, 'ONE');
    await send(view, 'Use tabs');
    await shows(view, /Use tabs\s+Queued/);
    held.release();
    await shows(view, /Completed.*Steered/s);
    await gone(box(view));
    await link(view, 'Open as a page').click();
    await button(page, 'Stop all').click();
    await bench.until(chat.id, 'stopped', 'TWO');
  });

  test('the focus stays at hand when its control goes, and the palette resumes', async () => {
    const write = call('write', { path: 'a.txt', content: 'x' });
    const steps = [write];
    const agents = { ROOT: [delegate('CHILD'), hold().reply], CHILD: () => steps.shift() ?? hold().reply };
    const { page } = await openChat({ agents });
    const holdsFocus = (region) => eventually(() => region.evaluate((it) => it.matches(':focus-within'))).toBe(true);
    await button(sheet(page), 'Later').press('Enter');
    await focused(box(page));
    await button(page, 'Review').press('Enter');
    await focused(button(sheet(page), 'Deny'));
    await page.keyboard.press('Enter');
    await focused(box(page));

    await page.keyboard.press('ControlOrMeta+i');
    await holdsFocus(panel(page));
    await page.keyboard.press('ControlOrMeta+i');
    await focused(box(page));
    await button(page, 'Stop all').press('Enter');
    await shows(row(page, 'CHILD'), 'Stopped');
    await focused(box(page));
    await page.keyboard.press('ControlOrMeta+k');
    await page.getByRole('combobox').fill('resume');
    await page.keyboard.press('Enter');
    await button(row(page, 'CHILD'), 'Stop CHILD').press('Enter');
    await shows(row(page, 'CHILD'), 'Stopped');
    await holdsFocus(transcript(page));

    const view = await openViewer(page, 'CHILD');
    await button(view, 'Resume').press('Enter');
    await shows(button(view, 'Stop CHILD'));
    await holdsFocus(view);
  });

  test('fit a phone, upright and on its side', async () => {
    const content = 'a line\n'.repeat(80);
    const agents = {
      ROOT: [delegate(['ONE', 'TWO', 'THREE'], { background: true }), hold().reply],
      ONE: [call('write', { path: 'a.txt', content })],
      TWO: [hold().reply],
      THREE: [hold().reply],
    };
    const { page } = await openChat({ size: 'phone', agents });
    const visibleHeight = (locator) =>
      locator.evaluate(
        (element) =>
          new Promise((resolve) => {
            new IntersectionObserver(([seen]) => resolve(seen.intersectionRect.height)).observe(element);
          }),
      );
    const rule = sheet(page).getByRole('textbox', { name: /adds th/ });
    await page.setViewportSize({ width: 390, height: 560 });
    expect(await visibleHeight(rule)).toBe((await rule.boundingBox()).height);
    await page.setViewportSize({ width: 844, height: 390 });
    expect(await visibleHeight(rule)).toBe((await rule.boundingBox()).height);
    expect(await visibleHeight(sheet(page).getByRole('group', { name: 'Diff' }))).toBeGreaterThan(180);
    expect(await visibleHeight(button(sheet(page), 'Allow for chat'))).toBe(44);

    await button(sheet(page), 'Later').click();
    expect(await visibleHeight(transcript(page))).toBeGreaterThan(150);
    const view = await openViewer(page, 'TWO');
    expect(await visibleHeight(view.getByRole('region', { name: 'Record of TWO' }))).toBeGreaterThan(150);
    await page.setViewportSize({ width: 390, height: 800 });
    await button(view, 'Close').click();

    await shows(button(row(page, 'TWO'), 'Stop TWO'), 'Stop');
    const stopAll = button(page, 'Stop all');
    const stop = await stopAll.boundingBox();
    expect(stop.width).toBeGreaterThan(70);
    expect((await button(page, 'Send').boundingBox()).x - stop.x - stop.width).toBeGreaterThan(44);
  });
});
