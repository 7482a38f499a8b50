import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { requestBytes } from '../../src/models/request-bytes.ts';

const piece = fc.oneof(
  fc.string({ unit: 'grapheme', minLength: 1 }),
  fc.constantFrom('a'.repeat(70_000), 'é🌳'.repeat(20_000)),
);
const change = fc.record({ kept: fc.nat(8), added: fc.array(piece, { minLength: 1, maxLength: 4 }) });

test('each request has exactly its own bytes and checksum, however it differs from the one before', () => {
  const property = fc.property(fc.array(change, { minLength: 2, maxLength: 8 }), (changes) => {
    const conversation = [];
    let body = [];
    for (const { kept, added } of changes) {
      body = [...body.slice(0, kept), ...added];
      for (const sent of [body, body, body.slice(0, Math.max(1, kept))]) {
        const expected = Buffer.from(sent.join(','));
        const { bytes, chars, crc } = requestBytes(sent, conversation);
        expect(bytes.equals(expected)).toBe(true);
        expect(chars).toBe(sent.join(',').length);
        expect(crc).toBe(crc32(expected));
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
