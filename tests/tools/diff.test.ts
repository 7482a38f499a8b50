import { expect, test } from 'vitest';
import { patchLines } from '../../src/protocol/changes.ts';
import { diffFiles, diffForRecord } from '../../src/tools/files/diff.ts';

const diff = (before, after) => diffForRecord('a.txt', Buffer.from(before), Buffer.from(after));

test('lines that look like the headings of a patch are shown as lines', () => {
  const { patch } = diff('-- a/x\n@@ -1 +1 @@\n', '++ b/x\ndiff --git a b\rhidden');
  expect(patchLines(patch)).toEqual(['@Line 1', '--- a/x', '-@@ -1 +1 @@', '+++ b/x', '+diff --git a b\rhidden']);
});

test('a change too wide to search for is shown as a whole replacement, and a UTF-16 file as text', () => {
  expect(diff('old\n'.repeat(3000), 'new\n')).toMatchObject({ added: 1, removed: 3000 });
  const wide = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
  expect(patchLines(diff(wide('é\n'), wide('è\n')).patch)).toEqual(['@Line 1', '-é', '+è']);
  expect(diff('a\0', 'b')).toBeUndefined();
});

test('every file of a large merge is named, though not every one has a patch', async () => {
  const after = Buffer.from('x'.repeat(600_000));
  const files = await diffFiles(['a', 'b', 'c'].map((path) => ({ path, before: null, after })));
  expect(files.map(({ path, patch }) => [path, patch !== ''])).toEqual([
    ['a', true],
    ['b', true],
    ['c', false],
  ]);
});
