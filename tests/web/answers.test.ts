// An answer or a click binds to the very thing that the user saw.
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withGit } from '../safety/support.ts';
import { describeBrowser, eventually, focused, gone, openChat, openPage, shows } from '../support/browser.ts';
import { call, delegate, hold } from '../support/coppice.ts';
import { startWorkbench } from '../support/server.ts';
import { box, button, choose, gate, openViewer, panel, row, send, sheet, transcript, viewer } from './parts.ts';

const write = (path) => call('write', { path, content: 'x' });

/** Stops the page's clock, so that "at once" holds on any machine. `until` moves it a frame at a time. */
async function freeze(page) {
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  return {
    async until(check) {
      await eventually(async () => {
        await page.clock.runFor(16);
        await page.waitForTimeout(100);
        return check();
      }).toBeTruthy();
    },
  };
}

/** Clicks the control, and the same spot again as soon as `changed` holds. */
async function clickTwice(page, control, changed) {
  await control.click({ trial: true });
  const { x, y, width, height } = await control.boundingBox();
  const click = () => page.mouse.click(x + width / 2, y + height / 2);
  const clock = await freeze(page);
  await click();
  await clock.until(changed);
  const posted = [];
  page.on('request', (request) => request.method() !== 'GET' && posted.push(request.postData()));
  await click();
  await page.clock.resume();
  await page.evaluate(() => fetch('/api/session'));
  expect(posted).toEqual([]);
}

describeBrowser('a request that appears', () => {
  test('never takes the keyboard from a message that is being written, however long the pause', async () => {
    const ask = gate();
    const { bench, page } = await openChat({ agents: { ROOT: [ask.before(write('a.txt'))] } });
    await page.clock.install();
    await box(page).pressSequentially('please also check the');
    ask.open();
    await shows(page.getByText('1 approval waiting'));
    await page.clock.runFor(5000);
    await page.keyboard.type(' tests');
    expect(await box(page).inputValue()).toBe('please also check the tests');
    await box(page).clear();
    await shows(sheet(page));

    // It has taken the focus from an empty box, just as the user begins to write.
    await focused(button(sheet(page), 'Deny'));
    await page.keyboard.type('and the docs');
    await gone(sheet(page));
    expect(await box(page).inputValue()).toBe('and the docs');
    expect(await bench.api('GET /approvals')).toHaveLength(1);
  });

  test('is not denied by a key that was meant for the viewer', async () => {
    const ask = gate();
    const agents = { ROOT: [delegate('CHILD')], CHILD: [ask.before(write('a.txt')), hold().reply] };
    const { bench, page } = await openChat({ agents });
    await openViewer(page, 'CHILD');
    const clock = await freeze(page);
    ask.open();
    await clock.until(() => sheet(page).count());
    for (const key of ['Escape', 'Enter', 'Space']) await page.keyboard.press(key);
    await page.clock.resume();
    await focused(button(sheet(page), 'Deny'));
    expect(await bench.api('GET /approvals')).toHaveLength(1);
    await page.keyboard.press('Escape');
    await gone(sheet(page));
    await eventually(() => viewer(page, 'CHILD').evaluate((open) => open.matches(':focus-within'))).toBe(true);
  });
});

describeBrowser('a double click acts once', () => {
  const NAMES = ['ONE', 'TWO', 'THREE'];
  const each = (script) => Object.fromEntries(NAMES.map((name) => [name, script(name)]));

  test('on Deny in the sheet, and on Allow once in the panel', async () => {
    const agents = { ROOT: [delegate(NAMES)], ...each((name) => [write(`${name}.txt`), hold().reply]) };
    const { bench, page } = await openChat({ agents });
    await shows(sheet(page), '1 of 3');
    await clickTwice(page, button(sheet(page), 'Deny'), () => sheet(page).getByText('2 of 3').count());
    await button(sheet(page), 'Later').click();
    await button(page, 'Agents panel').click();
    const allow = button(panel(page), 'Allow once');
    await clickTwice(page, allow.first(), async () => (await allow.count()) === 1);
    expect(await bench.api('GET /approvals')).toHaveLength(1);
    await eventually(() => NAMES.filter((name) => existsSync(join(bench.workspace, `${name}.txt`)))).toHaveLength(1);
  });

  test('on Stop in Background tasks, the panel and the viewer', async () => {
    const names = [...NAMES, 'FOUR'];
    const agents = { ROOT: [delegate(names, { background: true }), hold().reply] };
    for (const name of names) agents[name] = () => hold().reply;
    const { page } = await openChat({ agents });
    const stops = (within) => within.getByRole('button', { name: /^Stop [A-Z]/ });
    const tasks = page.getByRole('region', { name: 'Background tasks' });
    await shows(tasks, '4 background tasks');
    await clickTwice(page, button(tasks, 'Stop TWO'), () => tasks.getByText('3 background tasks').count());
    await button(page, 'Agents panel').click();
    await clickTwice(page, button(panel(page), 'Stop ONE'), async () => (await stops(panel(page)).count()) === 2);
    const view = await openViewer(page, 'THREE');
    await clickTwice(page, button(view, 'Stop THREE'), () => button(view, 'Resume').count());
  });

  test('on Revoke, and on Remove beside a rule', async () => {
    const bench = await startWorkbench({ args: ['--public-url', 'https://coppice.test'] });
    await bench.api('PATCH /settings', { set: { deny: ['read(a)', 'read(b)'] } });
    for (const _ of NAMES) {
      const { search } = new URL((await bench.api('POST /devices/pairings')).url);
      await shows((await openPage(`${bench.origin}/${search}`)).getByRole('main'));
    }
    const page = await openPage(bench.link('/settings?section=devices'));
    const revoke = button(page, 'Revoke');
    await clickTwice(page, revoke.first(), async () => (await revoke.count()) === 2);
    await page.goto(bench.link('/settings?section=permissions'));
    const remove = button(page, 'Remove read(a)');
    await clickTwice(page, remove, async () => (await remove.count()) === 0);
  });

  test('on Merge', async () => {
    const agents = { ROOT: [delegate('CHILD', { isolation: 'checkout' }), 'Done.'], CHILD: [write('a.txt'), 'Did.'] };
    const bench = withGit(await startWorkbench({ agents, files: { 'b.txt': '' } }));
    const chat = await bench.startChat('ROOT', { permissions: 'workspace' });
    const page = await openPage(bench.link(`/chats/${chat.id}`));
    await shows(transcript(page), 'Done.');
    const view = await openViewer(page, 'CHILD');
    await view.getByRole('tab', { name: 'Changes' }).click();
    await clickTwice(page, button(view, 'Merge'), () => button(view, 'Undo').count());
    expect(bench.read('a.txt')).toBe('x');
  });
});

describeBrowser('a change', () => {
  test('in a checkout is marked as not merged, until the very moment that it is', async () => {
    const [before, after] = [hold('Merging.'), hold()];
    const merge = { ...before.reply, ...call('merge_agent', { id: 'alder' }) };
    const ROOT = [delegate('CHILD', { isolation: 'checkout' }), merge, after.reply];
    const bench = withGit(
      await startWorkbench({ agents: { ROOT, CHILD: [write('a.txt'), 'Did.'] }, files: { 'b.txt': '' } }),
    );
    const chat = await bench.startChat('ROOT', { permissions: 'workspace' });
    const page = await openPage(bench.link(`/chats/${chat.id}`));
    await shows(row(page, 'CHILD'), /Completed\s+not merged/);
    before.release();
    await after.reached;
    await shows(row(page, 'CHILD'), /Completed\s+merged/);
  });

  test('in a checkout is marked as not merged while its parent still waits for another', async () => {
    const held = [hold('Did.'), hold('Did.'), hold()];
    const tasks = ['FIRST', 'SECOND', 'SLOW'].map((name) => ({ description: name, prompt: name }));
    const agents = {
      ROOT: [call('delegate', { isolation: 'checkout', tasks })],
      FIRST: [write('a.txt'), held[0].reply],
      SECOND: [write('c.txt'), held[1].reply],
      SLOW: [held[2].reply],
    };
    const bench = withGit(await startWorkbench({ agents, files: { 'b.txt': '' } }));
    const chat = await bench.startChat('ROOT', { permissions: 'workspace' });
    await Promise.all(held.map(({ reached }) => reached));
    const page = await openPage(bench.link(`/chats/${chat.id}`));
    for (const [index, name] of ['FIRST', 'SECOND'].entries()) {
      await shows(row(page, name), 'Running');
      held[index].release();
      await shows(row(page, name), /Completed\s+not merged/);
    }
  });

  test("that adds lines where the user did can be merged beside the user's", async () => {
    const CHILD = [call('bash', { command: 'echo agent >> list' }), 'Did.'];
    const agents = { ROOT: [delegate('CHILD', { isolation: 'checkout' }), 'Done.'], CHILD };
    const bench = withGit(await startWorkbench({ agents, files: { list: 'first\n' } }));
    const chat = await bench.startChat('ROOT', { permissions: 'workspace' });
    const page = await openPage(bench.link(`/chats/${chat.id}`));
    await shows(transcript(page), 'Done.');
    appendFileSync(join(bench.workspace, 'list'), 'user\n');
    const view = await openViewer(page, 'CHILD');
    await view.getByRole('tab', { name: 'Changes' }).click();
    await button(view, 'Merge').click();
    await button(view, 'Take both').click();
    await button(view, 'Merge as chosen').click();
    await button(view, 'Undo').waitFor();
    expect(bench.read('list')).toBe('first\nuser\nagent\n');
  });

  test('shows all that it removes, in the request and in the transcript', async () => {
    const agents = { ROOT: [call('read', { path: 'a.txt' }), write('a.txt'), 'Done.'] };
    const { page } = await openChat({
      agents,
      files: { 'a.txt': `${'a line that is rather long\n'.repeat(199)}last\n` },
    });
    await shows(sheet(page), /\+1\s+−200.*-\s*last\s+\+\s*x/s);
    await button(sheet(page), 'Allow once').click();
    await shows(transcript(page), 'Done.');
    await transcript(page)
      .getByRole('button', { name: /a\.txt \+1 −200/ })
      .click();
    await shows(transcript(page).getByRole('group', { name: 'Diff' }), /-\s*last\s+\+\s*x/);
  });

  test('from before a stop is not counted again in the line that ends the next run', async () => {
    const held = hold();
    const agents = { ROOT: [write('a.txt'), write('b.txt'), held.reply, write('c.txt'), 'Over.'] };
    const { bench, chat, page } = await openChat({ agents, settings: { permissions: 'workspace' } });
    await held.reached;
    await bench.command(chat.id, { type: 'stop', agent: chat.id });
    await shows(transcript(page), 'Stopped');
    await send(page, 'Go on');
    await shows(transcript(page), /Over\.\s+\w+ · 1 tool call · 1 file changed/);
  });

  test('is shown as it now stands when its tab is opened again', async () => {
    const agents = {
      ROOT: [delegate('CHILD', { continuable: true }), 'Done.', 'Heard.'],
      CHILD: [write('a.txt'), 'Did.', write('b.txt'), 'Did more.'],
    };
    const { page } = await openChat({ agents, settings: { permissions: 'workspace' } });
    await shows(transcript(page), 'Done.');
    const view = await openViewer(page, 'CHILD');
    const tabs = view.getByRole('tab');
    await tabs.getByText('Changes').click();
    await shows(view, '1 file changed');
    await tabs.first().click();
    await send(view, 'More');
    await shows(transcript(page), 'Heard.');
    await tabs.getByText('Changes').click();
    await shows(view, '2 files changed');
  });
});

describeBrowser('a fork', () => {
  test("shows its original's sub-agents, but cannot act on them", async () => {
    const { bench, chat, page } = await openChat({ agents: { ROOT: [delegate('CHILD')], CHILD: [hold().reply] } });
    await shows(button(row(page, 'CHILD'), 'Stop CHILD'));
    await choose(page, 'Chat actions', 'Fork chat');
    await shows(row(page, 'CHILD'), /Running.*in the original chat/s);
    const view = await openViewer(page, 'CHILD');
    await shows(view.getByRole('note'), 'Open it as a page');
    const controls = page.locator('button', { hasText: /^(Stop|Resume)/ });
    expect([await controls.count(), await box(view).count()]).toEqual([0, 0]);

    await bench.api(`DELETE /chats/${chat.id}`);
    await shows(view.getByRole('note'), 'has been deleted');
    await page.reload();
    await shows(view.getByRole('note'), 'has been deleted');
    await shows(view, 'Stopped');
    expect(await controls.count()).toBe(0);
  });
});
