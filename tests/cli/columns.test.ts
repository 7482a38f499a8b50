import { expect, test } from 'vitest';
import { pad, truncate } from '../../src/cli/text/columns.ts';

test.each([
  ['plain', 'plain   '],
  ['日本語', '日本語  '],
  ['✅ ok', '✅ ok   '],
  ['cafe\u0301', 'cafe\u0301    '],
  ['far too long', 'far too…'],
  ['ℹ far too long', 'ℹ far t…'],
  ['日本語のテスト', '日本語… '],
])('%s takes eight columns of a terminal', (text, cell) => {
  expect(pad(truncate(text, 8), 8)).toBe(cell);
});
