import { expect, test } from 'vitest';
import { ReplyBuilder } from '../../src/models/reply-builder.ts';
import { anthropic } from '../../src/models/wires/anthropic.ts';

function textOf(event) {
  let text = '';
  const builder = new ReplyBuilder({ delta: (_kind, piece) => (text += piece), block() {} }, []);
  anthropic.reader(builder)(event);
  builder.close();
  return text;
}

const TEXTS = ['plain', ' ', '', 'a "quote"', 'a\nline', 'back\\slash\\', '"}}', 'žluť 漢字 🌳', '\u2028', '\ud83c'];

test.each(TEXTS)('a delta of %j is read alike however its event is written', (text) => {
  const event = { type: 'content_block_delta', index: 12, delta: { type: 'text_delta', text } };
  const compact = JSON.stringify(event);
  const spellings = [
    compact,
    `${compact.slice(0, -1)}     }  `,
    JSON.stringify(event, null, 1),
    JSON.stringify({ ...event, delta: { ...event.delta, extra: 'more' } }),
    compact.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  ];
  expect(spellings.map(textOf)).toEqual(spellings.map(() => text));
});

test('a delta that was cut off is not taken for text', () => {
  const cut = '{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"half"}';
  expect(() => textOf(cut)).toThrow(SyntaxError);
});
