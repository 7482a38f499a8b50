import { expect, test } from 'vitest';
import { withoutMentions } from '../../src/engines/acp/mentions.ts';

test.each([
  ['See @support.ts.', 'See  support.ts.'],
  ['@ support.ts', '  support.ts'],
  ['(@../engines/support.ts:3-9)', '( ../engines/support.ts:3-9)'],
  [`@${import.meta.filename}`, ` ${import.meta.filename}`],
  ['Add @types/node, and tell me@example.com', 'Add @types/node, and tell me@example.com'],
])('only a mention of a file loses its @: %#', (text, plain) => {
  expect(withoutMentions(text, import.meta.dirname)).toBe(plain);
});
