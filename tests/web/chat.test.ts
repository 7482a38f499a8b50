import { renameSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import {
  describeBrowser,
  describeSizes,
  eventually,
  expectAccessible,
  focused,
  gone,
  openChat,
  openPage,
  shows,
} from '../support/browser.ts';
import { call, delegate, hold } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { box, button, choose, link, row, send, sidebar, transcript } from './parts.ts';

const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);

describeSizes('a chat', (size) => {
  test('a first run offers a provider or the demo, which merges and then makes a mistake to rewind', async () => {
    const bench = await startWorkbench({ env: { ANTHROPIC_API_KEY: undefined, COPPICE_DEMO_PACE: '0' } });
    const page = await openPage(bench.url, { size });
    await shows(page.getByRole('heading', { name: 'Connect a provider' }));
    await expectAccessible(page);
    await button(page, 'Try the demo').click();
    await shows(row(page, 'Fix money'), 'Completed');
    await shows(transcript(page), /ok +cart\s+ok +money\s+ok +shipping.*Send any message/s);
    await send(page, 'Go on');
    await shows(transcript(page), 'I deleted two modules');
  });

  test("the demo model's sub-agents nest", async () => {
    const files = { 'src/core/a.ts': 'alpha', 'docs/b.md': 'beta' };
    const bench = await startWorkbench({ files, env: { COPPICE_DEMO_PACE: '0' } });
    const { id } = await bench.startChat('Survey this folder', { model: 'demo' });
    const page = await openPage(bench.link(`/chats/${id}`), { size });
    await shows(row(page, 'Survey docs'), 'Completed');
    await button(page, 'Steps of Survey src').click({ position: { x: 4, y: 4 } });
    await shows(row(page, 'Survey src').getByRole('article', { name: 'Survey src/core' }), 'Completed');
  });

  test('starts with the chosen mode and attachments, and shows thoughts, calls, diffs and Markdown', async () => {
    const reply =
      '## Done\n\n| File | Lines |\n|---|--:|\n| a.ts | 1 |\n\n```ts\nconst two = 2;\n```\n\nFish &amp; chips';
    const bench = await startWorkbench({
      files: { 'src/a.ts': 'const one = 1;\n' },
      agents: {
        ROOT: [
          { thinking: 'First I should read it.', ...call('read', { path: 'src/a.ts' }) },
          call('edit', { path: 'src/a.ts', old: 'const one = 1;', new: 'const two = 2;' }),
          call('read', { path: 'missing.txt' }),
          reply,
        ],
      },
    });
    const page = await openPage(bench.url, { size });
    await choose(page, /^Permissions/, 'Workspace');
    await page.locator('input[type=file]').setInputFiles([
      { name: 'notes.txt', mimeType: 'text/plain', buffer: Buffer.from('NOTE-TEXT') },
      { name: 'dot.png', mimeType: 'image/png', buffer: PIXEL },
    ]);
    await shows(button(page, 'Remove dot.png'));
    await expectAccessible(page);
    await send(page, 'ROOT');

    await shows(page.getByRole('heading', { name: 'Done' }));
    expect(bench.requests[0].raw).toContain('NOTE-TEXT');
    expect(bench.requests[0].raw).toContain(PIXEL.toString('base64'));
    expect(bench.read('src/a.ts')).toBe('const two = 2;\n');
    await shows(page.getByRole('button', { name: /^Thought First I should read it/ }));
    await shows(page.getByRole('button', { name: /^Activity 3 steps 2 completed 1 failed/ }));
    await shows(page.getByRole('group', { name: 'Diff' }), /-\s*const one = 1;\s*\+\s*const two = 2;/);
    await shows(page.getByRole('cell', { name: 'a.ts' }));
    await shows(page.locator('pre span[style*=keyword]').first(), 'const');
    await shows(transcript(page), 'Fish & chips');
    await expectAccessible(page);
    await page.emulateMedia({ colorScheme: 'dark' });
    await expectAccessible(page);
  });

  test('Interrupt spares background work, and Stop all stays until that has ended too', async () => {
    const [reply, child] = [hold(), hold()];
    const agents = {
      ROOT: [delegate('CHILD', { background: true }), reply.reply, 'Carried on.'],
      CHILD: () => child.reply,
    };
    const { page } = await openChat({ size, agents });
    await Promise.all([reply.reached, child.reached]);
    await button(page, 'Interrupt reply').click();
    await gone(button(page, 'Interrupt reply'));
    await shows(row(page, 'CHILD'), 'Running');
    await button(page, 'Stop all').click();
    await shows(row(page, 'CHILD'), 'Stopped');
    await gone(button(page, 'Stop all'));
    await send(page, 'Go on');
    await shows(transcript(page), 'Carried on.');
  });

  test('is pointed at the new place of its folder', async () => {
    const { bench, page } = await openChat({ size, agents: { ROOT: ['All done.'] } });
    await shows(transcript(page), 'All done.');
    const moved = `${bench.workspace}-renamed`;
    renameSync(bench.workspace, moved);
    await choose(page, 'Chat actions', 'Change folder');
    await page.keyboard.press('Enter');
    await shows(page.getByRole('dialog'), 'no longer exists');
    await page.getByRole('textbox', { name: 'Folder' }).fill(moved);
    await page.keyboard.press('Enter');
    await gone(page.getByRole('dialog'));
    expect(await bench.api('GET /chats')).toMatchObject([{ folder: moved }]);
  });

  test('is renamed, forked and deleted from the sidebar, which never lists a sub-agent', async () => {
    const { bench, page } = await openChat({
      size,
      agents: { ROOT: [delegate('CHILD'), 'All done.'], CHILD: ['Found.'] },
    });
    await shows(transcript(page), 'All done.');
    const list = await sidebar(page, size);
    await eventually(() => list.getByRole('listitem').allInnerTexts()).toEqual(['ROOT']);
    await expectAccessible(page);
    await choose(page, 'Actions for ROOT', 'Rename chat');
    await page.getByRole('textbox', { name: 'Title' }).fill('Audit');
    await page.keyboard.press('Enter');
    await choose(page, 'Actions for Audit', 'Fork chat');
    await eventually(() => page.title()).toMatch(/fork/i);
    await shows(row(page, 'CHILD'), 'Completed');
    await choose(page, 'Chat actions', 'Delete chat');
    await expectAccessible(page);
    await button(page, 'Delete').click();
    await shows(page.getByRole('heading', { name: 'What needs doing?' }));
    expect((await bench.api('GET /chats')).map(({ title }) => title)).toEqual(['Audit']);
  });

  test('@ offers sub-agents and files, and inserts plain text', async () => {
    const agents = { ROOT: [delegate('Parser check'), 'Done.'], 'Parser check': ['Fine.'] };
    const { page } = await openChat({ size, agents, files: { 'src/parser.ts': '' } });
    await shows(transcript(page), 'Done.');
    await box(page).pressSequentially('Ask @pars');
    await shows(page.getByRole('option', { name: 'src/parser.ts' }));
    await expectAccessible(page);
    await page.keyboard.press('Enter');
    await box(page).pressSequentially('about @pars');
    await page.getByRole('option', { name: 'src/parser.ts' }).click();
    expect(await box(page).inputValue()).toBe('Ask @Parser check about @src/parser.ts ');
  });
});

describeBrowser('a chat', () => {
  test('streams, queues a message sent in mid-turn, and changes mode as it goes', async () => {
    const first = hold('Halfway there.');
    const { bench, chat, page } = await openChat({ agents: { ROOT: [first.reply, 'Changed course.'] } });
    await shows(transcript(page), /Half/);
    await send(page, 'Use tabs');
    await shows(transcript(page), /Use tabs\s+Queued/);
    await choose(page, /^Permissions/, 'Read only');
    await eventually(async () => (await bench.api(`GET /chats/${chat.id}`)).settings.permissions).toBe('read-only');
    first.release();
    await shows(transcript(page), /Halfway there.\s+Use tabs\s+Edit\s+Rewind\s+Changed course./);
    expect(await box(page).inputValue()).toBe('');
  });

  test('takes a click though the transcript moves between press and release', async () => {
    const agents = { ROOT: [delegate('KID'), 'Line.\n\n'.repeat(60)], KID: ['Done.'] };
    const { page, bench, chat } = await openChat({ agents });
    await bench.until(chat.id, 'completed');
    await shows(transcript(page), 'Line.');
    await transcript(page).press('Home');
    await eventually(() => transcript(page).evaluate((box) => box.scrollTop)).toBe(0);
    const steps = button(page, 'Steps of KID');
    await steps.hover();
    await page.mouse.down();
    await transcript(page).evaluate(async (box) => {
      box.scrollTop += 1;
      await new Promise((resolve) => box.addEventListener('scroll', () => requestAnimationFrame(resolve)));
    });
    await page.mouse.up();
    expect(await steps.getAttribute('aria-expanded')).toBe('true');
  });

  test('shows why it failed, and goes on with Retry', async () => {
    const replies = [{ status: 401, body: { error: { message: 'Bad key' } } }, 'Recovered.'];
    const { page } = await openChat({ agents: { ROOT: () => replies.shift() } });
    await shows(transcript(page), /Failed · .+/);
    await expectAccessible(page);
    await button(page, 'Retry').click();
    await shows(transcript(page), 'Recovered.');
    await gone(button(page, 'Retry'));
  });

  test('that a terminal runs appears live and can be stopped', async () => {
    const held = hold();
    const bench = await startWorkbench({ agents: { ROOT: [held.reply] } });
    const page = await openPage(bench.url);
    const run = bench.run('ROOT');
    await link(page, 'Running ROOT').click();
    await shows(page.getByText('In a terminal'));
    await button(page, 'Stop all').click();
    expect((await run.exited).done.state).toBe('stopped');
  });

  test('is read-only while the process that holds it does not respond', async () => {
    const held = hold();
    const bench = await startWorkbench({ agents: { ROOT: [held.reply] } });
    const run = bench.run('ROOT');
    await held.reached;
    const [chat] = await bench.api('GET /chats');
    const page = await openPage(bench.link(`/chats/${chat.id}`));
    await shows(box(page));
    // It is frozen outside any write of its own, and its lease is aged rather than waited out.
    const db = new Database(join(bench.home, 'coppice.db'));
    db.transaction(() => run.signal('SIGSTOP') && db.exec('UPDATE chats SET renewed_at = 0')).immediate();
    db.close();
    await shows(page.getByRole('note'), 'Read-only for now').finally(() => run.signal('SIGCONT'));
    await shows(box(page));
  });

  test('is worked from the keyboard and the command palette, and the theme is remembered', async () => {
    const held = hold();
    const { page } = await openChat({ agents: { ROOT: [delegate('CHILD')], CHILD: [held.reply] } });
    await shows(row(page, 'CHILD'), 'Running');
    await focused(box(page));
    await page.keyboard.press('ControlOrMeta+i');
    await shows(page.getByRole('complementary', { name: 'Agents' }));
    await page.keyboard.press('ControlOrMeta+Shift+Period');
    await shows(row(page, 'CHILD'), 'Stopped');

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.keyboard.press('ControlOrMeta+k');
    await focused(page.getByRole('combobox'));
    await expectAccessible(page);
    await page.keyboard.type('dark');
    await page.keyboard.press('Enter');
    await page.reload();
    await eventually(background).not.toBe(light);

    await shows(row(page, 'CHILD'));
    await page.keyboard.press('ControlOrMeta+k');
    await page.getByRole('combobox').fill('child');
    await page.keyboard.press('Enter');
    await shows(page.getByRole('dialog', { name: 'CHILD' }));
    await page.keyboard.press('Escape');
    await gone(page.getByRole('dialog'));
    for (const [command, name] of [
      ['write a', 'Message'],
      ['rename', 'Title'],
    ]) {
      await button(page, 'Agents panel').press('ControlOrMeta+k');
      await page.getByRole('combobox').fill(command);
      await page.keyboard.press('Enter');
      await gone(page.locator('[role=combobox]'));
      await focused(page.getByRole('textbox', { name }));
    }
  });

  test('that does not exist says so', async () => {
    const bench = await startWorkbench();
    await shows((await openPage(bench.link('/chats/nothing'))).getByRole('main'), 'This chat does not exist');
  });
});

describeBrowser('the sidebar', () => {
  test('brings the open chat into sight', async () => {
    const bench = await startWorkbench({ agents: { ROOT: ['Done.'] } });
    const oldest = await bench.startChat('ROOT oldest');
    for (let count = 0; count < 12; count++) await bench.startChat('ROOT');
    const page = await openPage(bench.url);
    await page.setViewportSize({ width: 1200, height: 450 });
    await page.goto(bench.link(`/chats/${oldest.id}`));
    const link = page.getByRole('navigation', { name: 'Chats' }).getByRole('link', { name: /oldest/ });
    await eventually(async () => (await link.boundingBox()).y).toBeLessThan(420);
  });
});
