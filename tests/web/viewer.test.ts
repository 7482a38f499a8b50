import { expect, test } from 'vitest';
import {
  describeBrowser,
  describeSizes,
  eventually,
  expectAccessible,
  focused,
  gone,
  openChat,
  shows,
} from '../support/browser.ts';
import { call, delegate, hold } from '../support/coppice.ts';
import { button, clipboard, gate, link, openViewer, row, transcript, viewer } from './parts.ts';

const task = (name) => ({ description: name, prompt: name });
const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index + 1));
const globs = (count, prefix) => ({
  toolCalls: numbered(count, (n) => ({ name: 'glob', input: { pattern: `${prefix}-${n}.*` } })),
});
const recordOf = (page, name) => page.getByRole('region', { name: `Record of ${name}` });
const position = (record) =>
  record.evaluate((box) => ({
    top: box.scrollTop,
    gap: Math.round(box.scrollHeight - box.scrollTop - box.clientHeight),
  }));

describeSizes('the viewer', (size) => {
  test('shows the task, the result, whole calls and children', async () => {
    const agents = {
      ROOT: [
        call('delegate', { description: 'Reader', prompt: `READER ${'and so on '.repeat(30)}END-OF-TASK` }),
        'Done.',
      ],
      READER: [call('read', { path: 'big.txt' }), delegate('INNER'), 'It is **long**.'],
      INNER: ['I edited x.ts and ran the tests.'],
    };
    const files = { 'big.txt': numbered(600, (n) => `line number ${n}`).join('\n') };
    const { page } = await openChat({ size, files, agents });
    await shows(transcript(page), 'Done.');
    const view = await openViewer(page, 'Reader');
    await shows(view, /Completed.*tokens · <?\$.*% of context.*claude-sonnet-4-5 \(from its parent\)/s);
    await view.getByRole('button', { name: /^Full task prompt/ }).click();
    await shows(view, 'END-OF-TASK');
    await button(view, 'Copy result').click();
    await eventually(() => clipboard(page)).toBe('It is **long**.');

    await view.getByRole('button', { name: 'Read big.txt' }).click();
    await shows(view, /path: big.txt\s+Result\s+· [\d.]+ KB/);
    expect(await view.getByRole('group', { name: 'Output' }).innerText()).not.toContain('line number 600');
    await button(view, 'Show all').click();
    await shows(view.getByRole('group', { name: 'Output' }), 'line number 600');
    await expectAccessible(page);

    await link(view, 'INNER').click();
    await shows(
      viewer(page, 'INNER').getByRole('region', { name: 'Result' }),
      '0 tool calls · 0 files changed · 0 commands',
    );
    await link(page, 'Back to Reader').click();
    await shows(view, 'END-OF-TASK');
    await page.goBack();
    await gone(page.getByRole('dialog'));
  });

  test('closes four ways without stopping the run, then stops and resumes it', async () => {
    const held = hold('Finished after all.');
    const { page } = await openChat({
      size,
      agents: { ROOT: [delegate('CHILD'), 'Heard.', 'Heard again.'], CHILD: () => held.reply },
    });
    const ways = [
      () => button(page, 'Close').click(),
      () => page.keyboard.press('Escape'),
      async () => {
        if (size === 'phone') await button(page, 'Leave full screen').click();
        await page.mouse.click(10, 10);
      },
      () => page.goBack(),
    ];
    for (const close of ways) {
      await shows(await openViewer(page, 'CHILD'), 'Running');
      await close();
      await gone(viewer(page, 'CHILD'));
    }
    const view = await openViewer(page, 'CHILD');
    expect(await button(view, 'Copy tool output').isDisabled()).toBe(true);
    if (size === 'phone') {
      await button(view, 'Fill the screen').click();
      await eventually(async () => (await view.boundingBox()).height).toBe(page.viewportSize().height);
    }
    await button(view, 'Stop CHILD').click();
    await shows(view.getByRole('status'), 'Stopped');
    held.release();
    await button(view, 'Resume').click();
    await shows(view.getByRole('region', { name: 'Result', exact: true }), 'Finished after all.');
  });

  test('lists the tasks of a call in order, with the raw output where one has no result', async () => {
    const agents = {
      ROOT: [call('delegate', { chain: ['GOOD', 'BAD', 'NEVER'].map(task) }), 'Done.'],
      GOOD: ['Step one.'],
      BAD: [{ status: 400, body: { error: { message: 'No such feature' } } }],
    };
    const { page } = await openChat({ size, agents });
    await shows(transcript(page), 'Done.');
    await openViewer(page, 'GOOD');
    const tasks = page.getByRole('navigation', { name: 'Tasks of this call' });
    await shows(tasks, /GOOD\s+Completed.*BAD\s+Failed.*NEVER\s+Not started/s);
    await tasks.getByRole('link', { name: 'BAD' }).click();
    await page.reload();
    await shows(button(viewer(page, 'BAD'), 'Retry'));
    await page.getByRole('button', { name: /^Call output/ }).click();
    await shows(page.getByRole('group', { name: 'Call output' }), /Step one.*No such feature.*NEVER \(not started\)/s);
    await button(page, 'Copy tool output').click();
    await eventually(() => clipboard(page)).toMatch(/Step one.*No such feature/s);
    await expectAccessible(page);
  });

  test('follows a running record until the reader scrolls up, and opens a finished one at the top', async () => {
    const [second, third, last] = [gate(), gate(), gate()];
    const agents = {
      ROOT: [delegate('CHILD'), 'Done.'],
      CHILD: [
        globs(60, 'first'),
        second.before(globs(20, 'second')),
        third.before(globs(20, 'third')),
        last.before('The end.'),
      ],
    };
    const { page } = await openChat({ size, agents });
    await shows(row(page, 'CHILD'), '60 steps');
    const view = await openViewer(page, 'CHILD');
    const record = recordOf(page, 'CHILD');
    await shows(record, 'first-60');
    second.open();
    await shows(record, 'second-20');
    await eventually(async () => (await position(record)).gap).toBeLessThan(2);

    await record.evaluate((box) => box.scrollTo(0, 800));
    const line = record.getByRole('button', { name: 'first-28.' });
    await shows(line);
    const { y } = await line.boundingBox();
    third.open();
    await shows(view, '100 tool uses');
    await shows(button(view, 'New entries'));
    expect((await line.boundingBox()).y).toBeCloseTo(y, -1);
    await button(view, 'New entries').click();
    await shows(record, 'third-20');
    await eventually(async () => (await position(record)).gap).toBeLessThan(2);

    last.open();
    await shows(view.getByRole('status'), 'Completed');
    await button(view, 'Close').click();
    await gone(view);
    await shows(await openViewer(page, 'CHILD'), /Result.*The end.*first-1\./s);
    expect((await position(record)).top).toBe(0);
  });
});

describeBrowser('the viewer', () => {
  test('loads a long record 2,000 entries at a time, and finds text in it', async () => {
    const agents = {
      ROOT: [delegate('CHILD'), 'Done.'],
      CHILD: [
        ...numbered(11, (n) => ({
          toolCalls: numbered(100, (m) => ({ name: 'read', input: { path: `f${n}-${m}.txt` } })),
        })),
        'The end.',
      ],
    };
    const files = Object.fromEntries(numbered(11, (n) => numbered(100, (m) => [`f${n}-${m}.txt`, `${n} ${m}`])).flat());
    const { page } = await openChat({ agents, files, settings: { 'subagents.toolCalls': 2000 } });
    await shows(transcript(page), 'Done.');
    await shows(await openViewer(page, 'CHILD'), 'f1-1.txt');
    expect(await recordOf(page, 'CHILD').getByRole('button').count()).toBeLessThan(100);
    await page.keyboard.press('ControlOrMeta+f');
    await page.getByRole('textbox', { name: 'Find in record' }).fill('f11-50.txt');
    await shows(page.getByText('No matches'));
    await button(page, 'Load later entries').click();
    await shows(page.getByText('1 of 1'));
    await shows(page.getByRole('button', { name: 'Read f11-50.txt' }));
    await button(page, 'Close search').press('Enter');
    await focused(recordOf(page, 'CHILD'));
  });

  test('says that nothing is recorded, while the sub-agent works and once it has ended', async () => {
    const agents = { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [gate().before('Never.')] };
    const view = await openViewer((await openChat({ agents })).page, 'CHILD');
    await shows(view, /Running.*Nothing recorded yet/s);
    await button(view, 'Stop CHILD').click();
    await shows(view, /Stopped.*Nothing was recorded/s);
  });

  test('says when a record cannot be loaded, and loads it on Retry', async () => {
    const { page } = await openChat({ agents: { ROOT: [delegate('CHILD'), 'Done.'], CHILD: ['Found.'] } });
    await shows(transcript(page), 'Done.');
    await page.route('**/record*', (route) => route.fulfill({ status: 404 }), { times: 1 });
    const view = await openViewer(page, 'CHILD');
    await shows(view.getByRole('alert'), 'This record could not be loaded');
    await button(view, 'Retry').click();
    await shows(view, 'Found.');
  });

  test('keeps the place in each task while it is open, and offers a jump to the end', async () => {
    const agents = {
      ROOT: [call('delegate', { tasks: ['LONG', 'SHORT'].map(task) }), 'Done.'],
      LONG: [numbered(80, (n) => `Paragraph ${n}.`).join('\n\n')],
      SHORT: ['Brief.'],
    };
    const { page } = await openChat({ agents });
    await shows(transcript(page), 'Done.');
    await shows((await openViewer(page, 'LONG')).getByRole('region', { name: 'Result' }));
    const [record, tasks] = [recordOf(page, 'LONG'), page.getByRole('navigation', { name: 'Tasks of this call' })];
    await record.hover();
    await page.mouse.wheel(0, 900);
    await eventually(async () => (await position(record)).top).toBe(900);
    await tasks.getByRole('link', { name: 'SHORT' }).click();
    await shows(recordOf(page, 'SHORT'), 'Brief.');
    await tasks.getByRole('link', { name: 'LONG' }).click();
    await eventually(async () => (await position(record)).top).toBe(900);
    await button(page, 'Jump to the end').click();
    await eventually(async () => (await position(record)).gap).toBeLessThan(2);
  });
});

describeBrowser('a closed viewer', () => {
  test('is sent what a sub-agent is writing, but none of its record', async () => {
    const held = hold('Looking around. Then more.');
    const reading = { ...held.reply, ...call('read', { path: 'a.txt' }) };
    const agents = { ROOT: [delegate('CHILD'), 'Done.'], CHILD: [reading, 'Read.'] };
    const { page } = await openChat({ agents, files: { 'a.txt': 'zebrafish' } });
    await held.reached;
    const frames = [];
    page.on('websocket', (socket) => socket.on('framereceived', ({ payload }) => frames.push(payload)));
    await page.reload();
    await shows(row(page, 'CHILD'), 'Look');
    held.release();
    await shows(transcript(page), 'Done.');
    expect(frames.join()).toContain('Look');
    expect(frames.join()).not.toContain('zebrafish');
  });
});
