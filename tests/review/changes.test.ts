import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bash, edit, ISOLATED, write } from '../safety/support.ts';
import { call, delegate } from '../support/coppice.ts';
import { afterFirstTurn, numbered } from './support.ts';

const changed = ({ hunks }) => hunks.map(({ lines }) => lines.filter((line) => line[0] !== ' '));
const writers = ({ hunks, authors }) =>
  hunks.map((hunk) =>
    hunk.authors.map((at) => `${authors[at].agent === authors[at].chat ? 'root' : 'kid'} ${authors[at].step}`),
  );
const paths = ({ files }) => files.map(({ path }) => path);

async function revert(bench, path, hunk) {
  const { upTo } = await bench.list();
  return bench.api(`POST ${bench.base}/revert`, { path, hunk, upTo });
}

test("names each hunk's agent and step, by turn and since the last look, and leaves out the user's edits", async () => {
  const merge = ({ messages }) =>
    call('merge_agent', { id: /agent="([^"]+)"/.exec(JSON.stringify(messages).replaceAll('\\"', '"'))[1] });
  const bench = await afterFirstTurn({
    files: { 'a.txt': numbered(40) },
    agents: {
      ROOT: [
        ...edit('a.txt', 'line 2\n', 'two\n'),
        delegate('KID', ISOLATED),
        merge,
        'Done.',
        bash('sed -i "s/line 39/late/" a.txt; echo b > b.txt'),
        'Done.',
      ],
      KID: [...edit('a.txt', 'line 20\n', ''), 'Done.'],
    },
  });
  const first = await bench.list();
  await bench.api(`PUT ${bench.base}/looked`, { upTo: first.upTo });
  await bench.api(`PUT ${bench.base}/seen`, { path: 'a.txt', version: first.files[0].version });
  expect(await bench.list()).toMatchObject({ files: [{ seen: true }], lookedUpTo: 0 });

  bench.write('a.txt', bench.read('a.txt').replace('line 10\n', 'mine\n'));
  await bench.turn('More');
  const whole = await bench.list();
  expect(whole.files).toMatchObject([
    { path: 'a.txt', seen: false },
    { path: 'b.txt', change: 'added' },
  ]);
  const diff = await bench.diff('a.txt');
  expect(changed(diff)).toEqual([['-line 2', '+two'], ['-line 20'], ['-line 39', '+late']]);
  expect(writers(diff)).toEqual([['root 2'], ['kid 2'], ['root 6']]);

  const { after, upTo } = whole.turns[0];
  expect(paths(await bench.list({ after, upTo }))).toEqual(['a.txt']);
  await bench.api(`PUT ${bench.base}/looked`, { upTo: whole.upTo });
  const { lookedUpTo } = await bench.list();
  expect(changed(await bench.diff('a.txt', { after: lookedUpTo }))).toEqual([['-line 39', '+late']]);

  await revert(bench, 'a.txt');
  expect(bench.read('a.txt')).toBe(numbered(40, { 10: 'mine' }));
  expect(paths(await bench.list())).toEqual(['b.txt']);
});

test('a reverted hunk keeps every other byte, is told to the agent, and can be undone, as can the rest', async () => {
  const crlf = (text) => Buffer.from(text.replaceAll('\n', '\r\n').trimEnd(), 'latin1');
  const original = crlf(numbered(30, { 2: 'café' }));
  const bench = await afterFirstTurn({
    files: { 'a.txt': original },
    agents: {
      ROOT: [
        bash('LC_ALL=C sed -i "s/caf./tea/; s/line 30/end/" a.txt'),
        bash('sed -i s/tea/milk/ a.txt'),
        write('new.txt', 'new\n'),
        'Done.',
        'Noted.',
      ],
    },
  });
  const bytes = () => readFileSync(join(bench.workspace, 'a.txt'));
  const undone = await revert(bench, 'a.txt', 1);
  expect(bytes()).toEqual(crlf(numbered(30, { 2: 'milk' })));
  await bench.api(`POST ${bench.base}/revert/undo`, { edit: undone.edit });
  expect(writers(await bench.diff('a.txt'))).toEqual([['root 1', 'root 2'], ['root 1']]);

  await revert(bench, 'a.txt', 0);
  expect(bytes()).toEqual(crlf(numbered(30, { 2: 'café', 30: 'end' })));
  expect(changed(await bench.diff('a.txt'))).toEqual([['-line 30', '+end']]);

  bench.write('new.txt', 'mine now\n');
  expect((await revert(bench, 'new.txt', 0)).conflicts).toHaveLength(1);
  bench.write('new.txt', 'new\n');
  await revert(bench, 'new.txt', 0);
  expect(existsSync(join(bench.workspace, 'new.txt'))).toBe(false);

  await bench.turn('Go on');
  expect(JSON.stringify(bench.requests.at(-1).messages)).toContain(
    'The user undid earlier changes to these files: a.txt, new.txt',
  );
  await bench.api(`POST /agents/${bench.id}/rewind`, { turn: 1 });
  expect(bytes()).toEqual(original);
  expect(paths(await bench.list())).toEqual([]);
});

test('masks secrets, says what no line shows, and reverts in a checkout of its own', async () => {
  const secret = 'hx83Kq0vLmZt59RwPc27';
  const bench = await afterFirstTurn(
    {
      files: { '.env': `A_TOKEN=${secret}\nPORT=1\n`, 'run.sh': 'true\n', 'dos.txt': 'a\n' },
      agents: {
        ROOT: [
          bash(
            'sed -i s/PORT=1/PORT=2/ .env; chmod +x run.sh; printf "a\\r\\n" > dos.txt; printf "\\0" > x.bin; : > empty',
          ),
          'Done.',
        ],
      },
    },
    { 'checkout.wholeChat': true },
  );
  const shown = JSON.stringify([await bench.diff('.env'), await bench.api(`GET ${bench.base}/lines?path=.env`)]);
  expect(shown).toContain('+PORT=2');
  expect(shown).not.toContain(secret);
  const notes = await Promise.all(
    ['run.sh', 'dos.txt', 'x.bin', 'empty'].map(async (path) => (await bench.diff(path)).note),
  );
  expect(notes).toEqual([
    expect.stringMatching(/mode changed from 6.. to 7../),
    'Its line endings changed.',
    'It is a binary file.',
    'It is empty.',
  ]);
  expect((await bench.request(`GET /api${bench.base}/lines?path=../user/other`)).status).toBe(404);

  for (const path of ['run.sh', 'x.bin', 'empty']) await revert(bench, path);
  await revert(bench, '.env', 0);
  expect(paths(await bench.list())).toEqual(['dos.txt']);
  expect(paths(await bench.api(`GET /agents/${bench.id}/changes`))).toEqual(['dos.txt']);
});

test('reverting a new file removes the folders that were made for it, and undoing that brings them back', async () => {
  const bench = await afterFirstTurn({
    files: { 'a.txt': 'a' },
    agents: { ROOT: [write('new/deep/b.txt', 'b'), 'Done.'] },
  });
  const { edit } = await revert(bench, 'new/deep/b.txt');
  expect(existsSync(join(bench.workspace, 'new'))).toBe(false);
  await bench.api(`POST ${bench.base}/revert/undo`, { edit });
  expect(bench.read('new/deep/b.txt')).toBe('b');
});
