import { expect, test } from 'vitest';
import { bash, edit, ISOLATED, inRepository, WRITABLE, write } from '../safety/support.ts';
import { call, delegate, setUp } from '../support/coppice.ts';

const LINES = 'one\n2\n3\n4\n5\n6\nseven\n';

/** Each line that an agent wrote, with its step and prompt. */
async function written(coppice, file) {
  const { lines, authors } = await coppice.json('blame', file);
  return lines.flatMap(({ line, text, author }) =>
    author === null ? [] : `${line} ${text}: step ${authors[author].step} of ${authors[author].prompt}`,
  );
}

test("follows lines over chats, commands, renames and the user's edits", async () => {
  const coppice = await setUp({
    files: { 'a.txt': LINES.replaceAll('\n', '\r\n') },
    agents: {
      FIRST: [...edit('a.txt', 'one', 'ONE'), 'Done.'],
      SECOND: [bash('sed -i s/seven/SEVEN/ a.txt'), bash('mv a.txt b.txt'), 'Done.'],
    },
  });
  await coppice.run('FIRST', ...WRITABLE).exited;
  coppice.write('a.txt', `mine\r\n${coppice.read('a.txt')}`);
  await coppice.run('SECOND', ...WRITABLE).exited;
  coppice.write('b.txt', `mine too\r\n${coppice.read('b.txt')}`);
  expect(await written(coppice, 'b.txt')).toEqual(['3 ONE: step 2 of FIRST', '9 SEVEN: step 1 of SECOND']);
  expect((await coppice.cli('blame', 'b.txt')).stdout).toMatch(/step 2 {2}3 {2}ONE\n[\s\S]*step 1 +turn 1 .* SECOND/);
  expect((await coppice.cli('blame', 'a.txt')).stderr).toContain('There is no file a.txt');
});

test('sees through a merge to the step, and through an undo to the earlier author', async () => {
  const coppice = await inRepository({
    files: { 'a.txt': LINES },
    agents: {
      ROOT: [delegate('KID', ISOLATED), call('merge_agent', { id: 'alder' }), delegate('VANDAL'), 'Done.'],
      KID: [...edit('a.txt', 'one', 'ONE'), edit('a.txt', 'seven', 'SEVEN')[1], 'Done.'],
      VANDAL: [bash('rm a.txt'), 'Done.'],
    },
  });
  await coppice.run('ROOT', ...WRITABLE).exited;
  await coppice.json('undo', 'birch');
  expect(await written(coppice, 'a.txt')).toEqual(['1 ONE: step 2 of KID', '7 SEVEN: step 3 of KID']);
});

test('masks a secret file', async () => {
  const coppice = await setUp({ agents: { ROOT: [write('.env', 'PORT=80\n'), 'Done.'] } });
  await coppice.run('ROOT', ...WRITABLE).exited;
  coppice.write('.env', 'API_TOKEN=q8Zr41mXw0PLk27vB\nPORT=80\n');
  expect((await coppice.cli('blame', '.env')).stdout).not.toContain('q8Zr41mXw0PLk27vB');
  expect(await written(coppice, '.env')).toEqual(['2 PORT=80: step 1 of ROOT']);
});

test.for(['base64', 'hex'])('masks a secret that is wrapped over lines of %s, as a diff does', async (encoding) => {
  const secret = 'q8Zr41mXw0PLk27vB-hT5nUe93YdsA6c';
  const env = `# ${'Local only. '.repeat(2)}\nAPI_TOKEN=${secret}\n`;
  const encode = encoding === 'hex' ? "od -An -v -tx1 .env | tr -d ' \\n' | fold -w 60" : 'base64 .env';
  const coppice = await setUp({ files: { '.env': env }, agents: { ROOT: [bash(`${encode} > copy.txt`), 'Done.'] } });
  const { done } = await coppice.run('ROOT', ...WRITABLE).exited;
  const lastLine = coppice.read('copy.txt').trim().split('\n').at(-1);
  expect(Buffer.from(lastLine, encoding).toString()).toContain(secret.slice(-8));
  for (const view of [
    ['blame', 'copy.txt'],
    ['diff', done.id],
  ]) {
    const { stdout } = await coppice.cli(...view);
    expect(stdout, view[0]).toContain(`[redacted:API_TOKEN.${encoding}]`);
    expect(stdout, view[0]).not.toContain(lastLine.slice(0, 8));
  }
});

test("a later view masks a provider's header, and a secret whose file was renamed", async () => {
  const coppice = await setUp({
    files: { 'key.txt': 'dummy-header-key-7\n' },
    agents: {
      ROOT: [
        bash('echo DB_PASSWORD=dummy-$((6 * 7))-word > .env'),
        bash('mv .env old.txt; cat key.txt >> old.txt'),
        'Done.',
      ],
    },
  });
  await coppice.cli('config', 'set', 'providers.anthropic.headers', 'X-Auth: dummy-header-key-7');
  const { done } = await coppice.run('ROOT', ...WRITABLE).exited;
  for (const view of [
    ['diff', done.id],
    ['rewind', done.id, '--turn', '1', '--dry-run'],
    ['blame', 'old.txt'],
  ]) {
    const { stdout } = await coppice.cli(...view);
    expect(stdout, view[0]).toMatch(/DB_PASSWORD=\[redacted:DB_PASSWORD\]\n.*\[provider key\]/);
  }
});

test('tells apart sub-agents of two chats that have the same nickname', async () => {
  const appends = (text) => [bash(`echo ${text} >> a.txt`), 'Done.'];
  const agents = { FIRST: [delegate('ONE'), 'Done.'], SECOND: [delegate('TWO'), 'Done.'] };
  const coppice = await setUp({ agents: { ...agents, ONE: appends('one'), TWO: appends('two') } });
  const labels = async () => (await coppice.cli('blame', 'a.txt')).stdout.match(/^\w+(?= step 1 +\d )/gm);
  await coppice.run('FIRST', ...WRITABLE).exited;
  expect(await labels()).toEqual(['alder']);
  await coppice.run('SECOND', ...WRITABLE).exited;
  expect(new Set(await labels()).size).toBe(2);
});
