import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bash, edit, heard, ISOLATED } from '../safety/support.ts';
import { describeBrowser, describeSizes, eventually, expectAccessible, openPage, shows } from '../support/browser.ts';
import { call, delegate } from '../support/coppice.ts';
import { button, openViewer, row } from '../web/parts.ts';
import { afterFirstTurn, numbered } from './support.ts';

test('a conflict names who wrote its lines, and not who wrote the same text elsewhere', async () => {
  const append = (name) => [bash(`printf '${name}\\ntry:\\n' >> a.py`), 'Done.'];
  const bench = await afterFirstTurn({
    files: { 'a.py': numbered(9) },
    agents: {
      ROOT: [bash("sed -i '1i try:' a.py"), delegate(['KID'], ISOLATED), delegate('SECOND'), 'Done.'],
      KID: append('kid'),
      SECOND: append('second'),
    },
  });
  const { id } = await bench.until(bench.id, 'completed', 'KID');
  const [{ others }] = await bench.api(`GET /agents/${id}/conflicts`);
  expect(others.map(({ nickname }) => nickname)).toEqual(['birch']);
});

test('each kind of conflict is settled by a choice that holds only for what was shown, and is undone', async () => {
  const text = numbered(20);
  const files = {
    ours: text,
    theirs: text,
    both: text,
    bare: 'a\r\nb',
    marked: '\uFEFFa\n',
    deleted: text,
    binary: '\0a',
    '.env': 'API_TOKEN=q8Zr4Lm2Xv9Tb6Kd1\n',
  };
  const work = [
    "sed -i 's/^line 2$/kid/; s/^line 18$/extra/' ours theirs both deleted",
    "printf 'a\\r\\nkid' > bare; printf '\\0kid' > binary; echo kid > new; sed -i s/a/kid/ marked",
  ];
  const bench = await afterFirstTurn({
    files,
    agents: { ROOT: [delegate('KID', ISOLATED), bash('rm deleted'), 'Done.'], KID: [bash(work.join('; ')), 'Done.'] },
  });
  const mine = numbered(20, { 2: 'q8Zr4Lm2Xv9Tb6Kd1' });
  const edited = {
    ours: mine,
    theirs: mine,
    both: mine,
    bare: 'a\r\nmine',
    binary: '\0mine',
    new: 'mine\n',
    marked: '\uFEFFmine\n',
  };
  const save = (path, content) => writeFileSync(join(bench.workspace, path), content);
  for (const [path, content] of Object.entries(edited)) save(path, content);
  const { id } = await bench.until(bench.id, 'completed', 'KID');
  const conflicts = await bench.api(`GET /agents/${id}/conflicts`);
  const of = Object.fromEntries(conflicts.map((each) => [each.path, each]));
  expect(of.both).toMatchObject({ regions: [{ above: ['line 1'], theirs: ['kid'] }], others: [] });
  expect(JSON.stringify(conflicts)).not.toContain('q8Zr4Lm2Xv9Tb6Kd1');
  expect(of.deleted).toMatchObject({ others: [{ agent: bench.id }], sides: ['ours', 'theirs'] });
  expect(of.binary.regions).toEqual([]);

  const takes = { ours: 'ours', both: 'both', new: 'ours', marked: 'both' };
  const choices = conflicts.map(({ path, version }) => ({ path, version, take: takes[path] ?? 'theirs' }));
  const settle = () => bench.api(`POST /agents/${id}/conflicts/settle`, { choices });
  save('binary', '\0later');
  expect(await settle()).toMatchObject({ changed: [], conflicts: [{ path: 'binary' }] });
  save('binary', edited.binary);
  expect((await settle()).conflicts).toEqual([]);
  const merged = (line) => numbered(20, { 2: line, 18: 'extra' });
  const read = (paths) => Object.fromEntries(Object.keys(paths).map((path) => [path, bench.read(path)]));
  expect(read({ ...edited, deleted: '' })).toEqual({
    ours: merged('q8Zr4Lm2Xv9Tb6Kd1'),
    theirs: merged('kid'),
    both: merged('q8Zr4Lm2Xv9Tb6Kd1\nkid'),
    deleted: merged('kid'),
    bare: 'a\r\nkid',
    binary: '\0kid',
    new: 'mine\n',
    marked: '\uFEFFmine\nkid\n',
  });
  const changes = await bench.api(`GET /agents/${id}/changes`);
  expect(changes.files.flatMap(({ path, skipped }) => (skipped ? path : []))).toEqual(['new']);
  expect(await bench.api(`GET /agents/${bench.id}/merges`)).toEqual({ [id]: 'partly merged' });

  await bench.api(`POST /agents/${id}/undo`);
  expect(read(edited)).toEqual(edited);
  expect(await bench.api(`GET /agents/${bench.id}/merges`)).toEqual({ [id]: 'undone' });
});

describeSizes("two agents' conflict", (size) => {
  test('shows both sides and the other agent, and is settled by the user or by the parent', async () => {
    let blue;
    const bench = await afterFirstTurn({
      files: { 'theme.txt': numbered(9) },
      agents: {
        ROOT: [
          delegate(['RED', 'BLUE'], ISOLATED),
          'Done.',
          () => call('merge_agent', { id: blue.nickname, skip: ['theme.txt'] }),
          'Settled.',
        ],
        RED: [...edit('theme.txt', 'line 5', 'red'), 'Done.'],
        BLUE: [...edit('theme.txt', 'line 5', 'blue'), 'Done.'],
      },
    });
    const red = await bench.until(bench.id, 'completed', 'RED');
    blue = await bench.until(bench.id, 'completed', 'BLUE');
    await bench.api(`POST /agents/${red.id}/merge`);
    const page = await openPage(bench.link(`/chats/${bench.id}`), { size });
    await shows(row(page, 'RED'), 'merged');
    const view = await openViewer(page, 'BLUE');
    await view.getByRole('tab', { name: 'Changes' }).click();
    await button(view, 'Merge').click();
    const conflict = view.getByRole('region', { name: 'Conflict in theme.txt' });
    await shows(conflict, new RegExp(`is by\\s*${red.nickname}.*Current.*red.*checkout.*blue`, 's'));
    await button(conflict, `Take ${blue.nickname}'s`).click();
    await expectAccessible(page);
    await button(view, 'Merge as chosen').click();
    const file = view.getByRole('region', { name: 'theme.txt', exact: true });
    await shows(file, 'merged');
    expect(bench.read('theme.txt')).toBe(numbered(9, { 5: 'blue' }));
    await button(view, 'Undo').click();
    await shows(file, 'undone');

    await button(view, 'Merge').click();
    await button(view, 'Have the main agent settle it').click();
    await eventually(() => heard(bench, 'ROOT')).toContain(`The work of ${blue.nickname} conflicts`);
    await shows(file, 'skipped');
    await page.goBack();
    await shows(row(page, 'BLUE'), 'skipped');
  });
});

describeBrowser('a chat in a checkout of its own', () => {
  test("reworks its side of a conflict with the user's edit", async () => {
    const ROOT = [
      ...edit('a.txt', 'line 5', 'agent'),
      'Done.',
      ...edit('a.txt', 'agent', 'agent and user'),
      'Reworked.',
    ];
    const bench = await afterFirstTurn(
      { files: { 'a.txt': numbered(9) }, agents: { ROOT } },
      { 'checkout.wholeChat': true },
    );
    writeFileSync(join(bench.workspace, 'a.txt'), numbered(9, { 1: 'kept', 5: 'user' }));
    const page = await openPage(bench.link(`/chats/${bench.id}`));
    await page.getByRole('tab', { name: 'Changes' }).click();
    await button(page, 'Merge').click();
    await button(page, 'Have the main agent settle it').click();
    await shows(page.getByText('agent and user').first());
    expect(heard(bench, 'ROOT')).toContain('line 4\nuser\n```');
    await button(page, 'Merge').click();
    await button(page, "Take the chat's").click();
    await button(page, 'Merge as chosen').click();
    await eventually(() => bench.read('a.txt')).toBe(numbered(9, { 1: 'kept', 5: 'agent and user' }));
  });
});
