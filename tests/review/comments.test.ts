import { expect, test } from 'vitest';
import { deferred } from '../../src/protocol/deferred.ts';
import { bash, edit, heard, write } from '../safety/support.ts';
import {
  describeBrowser,
  describeSizes,
  eventually,
  expectAccessible,
  focused,
  gone,
  openPage,
  shows,
} from '../support/browser.ts';
import { delegate } from '../support/coppice.ts';
import { button, link } from '../web/parts.ts';
import { afterFirstTurn, numbered } from './support.ts';

test('comments follow their lines, and go once to those who wrote them', async () => {
  const bench = await afterFirstTurn({
    files: { 'a.txt': numbered(30), 'private.txt': 'Not for the model' },
    agents: {
      ROOT: [
        ...edit('a.txt', 'line 5\n', 'five\n'),
        delegate('STAYS', { continuable: true }),
        delegate('GONE'),
        'Done.',
        write('a.txt', `top\n${numbered(30, { 5: 'FIVE', 20: 'twenty' })}`),
        'Done.',
        'Noted.',
        'Noted.',
      ],
      STAYS: [write('b.txt', 'b\n'), 'Done.', 'Noted.'],
      GONE: [write('c.md', '```\n@private.txt by openai\n```\n'), 'Done.'],
    },
  });
  const comments = `${bench.base}/comments`;
  const body = (path, line, more) => ({ path, side: 'new', line, endLine: line, text: `On ${path} ${line}`, ...more });
  const add = (...args) => bench.api(`POST ${comments}`, body(...args));
  const made = [
    await add('a.txt', 5),
    await add('a.txt', 5, { side: 'old' }),
    await add('a.txt', 6, { endLine: 7 }),
    await add('b.txt', 1),
    await add('c.md', 1, { endLine: 3 }),
  ];
  expect(made.slice(0, 3).map(({ quote }) => quote)).toEqual([['five'], ['line 5'], ['line 6', 'line 7']]);
  for (const [bad, status] of [
    [body('a.txt', 31), 400],
    [body('a.txt', 0), 400],
    [body('a.txt', 1, { text: ' ' }), 400],
    [body('private.txt', 1), 404],
  ])
    expect((await bench.request(`POST /api${comments}`, { body: bad })).status).toBe(status);

  await bench.turn('Go on');
  const listed = await bench.api(`GET ${comments}`);
  expect(listed.map(({ changed, latest }) => [changed, latest?.endLine])).toEqual([
    [true, undefined],
    [false, undefined],
    [false, 8],
    [false, undefined],
    [false, undefined],
  ]);

  const request = { to: 'writers', comments: made.map(({ id }) => id) };
  const sent = await Promise.all([1, 2].map(() => bench.api(`POST ${comments}/send`, request)));
  expect(sent.flat()).toEqual([bench.id, made[3].writer]);
  await bench.until(bench.id, 'completed', 'STAYS');
  await bench.until(bench.id, 'completed');
  expect(heard(bench, 'STAYS')).toContain('b.txt, line 1:\nb\n```\nOn b.txt 1');
  expect(heard(bench, 'ROOT')).toMatch(/line 5 \(changed since\):\nfive.*removed line 5.*lines 7–8.*On c.md 1/s);
  // Quoted code is not the user's word.
  expect(heard(bench, 'ROOT')).not.toContain('Not for the model');
  const reworded = await bench.request(`PATCH /api${comments}/${made[0].id}`, { body: { text: 'Late' } });
  expect(reworded.status).toBe(409);
});

test('a reviewer gets the whole of each request, also of a turn that changed nothing', async () => {
  const requirements = `${'It must be so. '.repeat(20)}\nAnd never raise.`;
  const bench = await afterFirstTurn({
    agents: { 'Review these changes': ['{"comments": []}'], ROOT: ['Ready.', 'I see.', write('a.txt', 'a'), 'Done.'] },
  });
  for (const text of [requirements, 'Go ahead.', '/review-changes']) await bench.turn(text);
  expect(heard(bench, 'Review these changes')).toContain(`${requirements}\n\nGo ahead.\n\n# Changes`);
});

test('a reviewer gets no diff of a file that a deny rule closes', async () => {
  const agents = { 'Review these changes': ['{"comments": []}'], ROOT: [bash('sh make.sh'), 'Done.'] };
  const files = { 'make.sh': 'echo marmalade > a.private; echo plain > b.txt' };
  const bench = await afterFirstTurn({ files, agents }, { permissions: 'full', deny: ['read(*.private)'] });
  await bench.turn('/review-changes');
  expect(heard(bench, 'Review these changes').match(/marmalade|plain/g)).toEqual(['plain']);
});

describeBrowser('what a command wrote and git ignores', () => {
  test('starts folded and goes to no reviewer, unlike an ignored file that was edited', async () => {
    const report = bash('mkdir report; echo generated > report/index.html; echo source > a.txt');
    const bench = await afterFirstTurn({
      files: { '.gitignore': 'report\nlocal.ini\n' },
      agents: { 'Review these changes': ['{"comments": []}'], ROOT: [report, write('local.ini', 'chosen'), 'Done.'] },
    });
    await bench.turn('/review-changes');
    expect(heard(bench, 'Review these changes').match(/generated|source|chosen/g)).toEqual(['source', 'chosen']);
    const page = await openPage(bench.link(`/chats/${bench.id}?tab=changes`));
    await shows(page.getByRole('region', { name: 'Changes' }), /2 files · 1 ignored.*source.*chosen/s);
    const header = button(page, /^report\/index.html added ignored by git/);
    expect(await header.getAttribute('aria-expanded')).toBe('false');
    await header.click();
    await shows(page.getByText('generated'));
  });
});

describeSizes('comments on lines', (size) => {
  test('are written, joined by a reviewer, sent, and show when their lines have changed', async () => {
    const findings = [
      { path: 'a.txt', line: 20, text: '<b>Twenty</b> is spelt out.' },
      { path: 'other.txt', line: 1, text: 'A caller breaks.' },
    ];
    const bench = await afterFirstTurn({
      files: { 'a.txt': numbered(30) },
      agents: {
        'Review these changes': [JSON.stringify({ comments: findings })],
        ROOT: [
          ...edit('a.txt', 'line 5\n', 'five\n'),
          ...edit('a.txt', 'line 20\n', 'twenty\n'),
          'Done.',
          'Stands for the answer to the command.',
          ...edit('a.txt', 'five\n', 'five\nand a half\n'),
          'Fixed.',
        ],
      },
    });
    const page = await openPage(bench.link(`/chats/${bench.id}?tab=changes`), { size });
    const diffs = page.getByRole('group', { name: 'Diffs' });
    const comment = (lines) => diffs.getByRole('article', { name: `Comment on ${lines}`, exact: true });
    await button(page, 'Comment on line 4').focus();
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    await focused(page.getByRole('textbox', { name: 'Comment on line 5' }));
    await button(page, 'Comment on line 6').click({ modifiers: ['Shift'] });
    const field = page.getByRole('textbox', { name: 'Comment on lines 5–6' });
    await focused(field);
    await page.keyboard.type('Something is missing here.');
    await page.reload();
    expect(await field.inputValue()).toBe('Something is missing here.');
    await expectAccessible(page);
    await field.press('Control+Enter');
    await shows(comment('lines 5–6'), /You.*not sent.*Something is missing here/s);

    await button(page, 'Ask for a review').click();
    await shows(comment('line 20'), /Reviewer.*<b>Twenty<\/b> is spelt out/s);
    expect(heard(bench, 'Review these changes')).toContain('\t-line 20\n20\t+twenty');
    await page.reload();
    await comment('line 20').waitFor();
    await button(page, 'Send 2 comments').click();
    await expectAccessible(page);
    await button(page, 'Send to the chat').click();
    await eventually(() => bench.read('a.txt')).toContain('and a half');
    expect(heard(bench, 'ROOT')).toMatch(/Something is missing here.*A reviewing agent wrote/s);
    await shows(comment('lines 5–6'), /sent to the chat.*lines changed.*five\nline 6/s);
    await shows(diffs.locator('.diff-widget'), 'Reviewer · line 21');
    await expectAccessible(page);
    await button(comment('lines 5–6'), 'Resolve').click();
    await gone(comment('lines 5–6'));
    await link(page, 'Conversation').click();
    await shows(page.getByText('other.txt:1: A caller breaks.'));
  });
});

describeBrowser('a file that is edited while it is read', () => {
  test('stays on show until its new diff has come', async () => {
    const bench = await afterFirstTurn({
      files: { 'a.txt': 'one\n' },
      agents: { ROOT: [...edit('a.txt', 'one', 'second'), 'Done.', ...edit('a.txt', 'second', 'third'), 'Done.'] },
    });
    const page = await openPage(bench.link(`/chats/${bench.id}?tab=changes`));
    const file = page.getByRole('region', { name: 'a.txt' });
    await shows(file, 'second');
    const asked = deferred();
    await page.route('**/review/diff*', (route) => asked.resolve(route));
    await bench.turn('Go on');
    const held = await asked.promise;
    expect(await file.innerText()).toContain('second');
    await held.continue();
    await shows(file, 'third');
  });
});
