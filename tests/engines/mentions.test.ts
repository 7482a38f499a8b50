import { expect, test } from 'vitest';
import { withoutMentions } from '../../src/engines/acp/mentions.ts';

test.each([
  ['See @support.ts.', 'See  support.ts.'],
  ['@ support.ts', '  support.ts'],
  ['(@../engines/support.ts:3-9)', '( ../engines/support.ts:3-9)'],
  [`@${import.meta.filename}`, ` ${import.meta.filename}`],
  ['@@ "support.ts"', '   "support.ts"'],
  ['me@x,@support.ts', 'me@x, support.ts'],
  ['Add @types/node, and tell me@example.com', 'Add @types/node, and tell me@example.com'],
])('only a mention of a file loses its @: %#', (text, plain) => {
  expect(withoutMentions(text, import.meta.dirname)).toBe(plain);
});

test('long unbroken text, as in a minified file, is passed on', () => {
  for (const text of ['@'.repeat(1_000_000), 'a@b/c,d;'.repeat(20_000)]) {
    expect(withoutMentions(text, import.meta.dirname) === text).toBe(true);
  }
});
