import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { distinct } from '../../src/features/csv/output.ts';
import { UserError } from '../../src/protocol/errors.ts';
import { inertCell } from '../../src/protocol/spreadsheet.ts';
import { countLines } from '../../src/tools/tables/count.ts';
import { detectLayout } from '../../src/tools/tables/layout.ts';
import { readTable } from '../../src/tools/tables/read.ts';
import { repeated, seeded } from '../server/fuzzing.ts';

async function read(content, headerless = false) {
  const { columns, title, rows } = await readTable({ name: 'in.csv', content: Buffer.from(content) }, headerless);
  const cells = [];
  for await (const row of rows) cells.push(row.cells);
  return { columns, title, cells };
}

/** Undefined for a refusal, which must name the file and give a cause of Coppice's own. */
const attempt = (...args) =>
  read(...args).catch((error) => {
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toMatch(/^(?!.*cannot be read).*in\.csv/);
  });

const MARKS = [',', ';', '\t', '|', '"', '""', ' ', '\n', '\r\n', '\r', '#', '`', '='];
const cell = fc
  .array(fc.constantFrom(...MARKS, 'tea', 'é漢😀', '1', '2.5', 'a@b.org'), { maxLength: 5 })
  .map((parts) => parts.join(''));

const table = fc.integer({ min: 2, max: 5 }).chain((width) =>
  fc.record({
    columns: fc.constant(['name', 'unit price', 'city', 'note', 'größe'].slice(0, width)),
    cells: fc.array(
      fc.array(cell, { minLength: width, maxLength: width }).filter((row) => row.join('').trim()),
      { minLength: 1, maxLength: 8 },
    ),
  }),
);
const format = fc.record({
  delimiter: fc.constantFrom(',', ';', '\t', '|'),
  record_delimiter: fc.constantFrom('\n', '\r\n', '\r'),
  quoted: fc.boolean(),
  eof: fc.boolean(),
  bom: fc.boolean(),
});

test('a table comes back cell for cell, however it was saved', () =>
  fc.assert(
    fc.asyncProperty(table, format, fc.boolean(), async ({ columns, cells }, options, wide) => {
      const text = stringify([columns, ...cells], { ...options, quoted_match: /[\r\n]/ });
      const bytes = Buffer.from(text, wide && options.bom ? 'utf16le' : 'utf8');
      expect(await read(bytes)).toEqual({ columns, cells });
    }),
    seeded(300),
  ));

test('no word of any text is lost: it is in the title, the header or a row, once, or the file is refused', () => {
  const soup = fc.array(fc.constantFrom(...MARKS, ...Array(8).fill('WORD'), '\n', '\n', '```\n'), {
    maxLength: 30,
    size: 'max',
  });
  return fc.assert(
    fc.asyncProperty(soup, fc.boolean(), async (parts, headerless) => {
      const text = parts.map((part, index) => (part === 'WORD' ? `w${index}x` : part)).join('');
      const found = await attempt(text, headerless);
      if (!found) return;
      const { title, columns, cells } = found;
      const words = (kept) => kept.match(/w\d+x/g);
      expect(words((headerless ? cells : [title, columns, cells]).join())).toEqual(words(text));
      for (const row of cells) expect(row.length).toBeGreaterThanOrEqual(columns.length);
      const layout = detectLayout('in.csv', text, headerless);
      for await (const { filled } of countLines([text], layout)) {
        expect(filled - layout.above - (headerless ? 0 : 1)).toBeLessThanOrEqual(cells.length);
      }
    }),
    seeded(500),
  );
});

test('any bytes give a table or a message', () =>
  fc.assert(
    fc.asyncProperty(fc.constantFrom([], [0xff, 0xfe], [0xef, 0xbb, 0xbf]), fc.uint8Array(), async (mark, bytes) => {
      await attempt([...mark, ...bytes]);
    }),
    seeded(300),
  ));

test.each([
  ['commas', `a,b\n${repeated(',', 8_000_000)}`, 'limit of 1 MB for a row'],
  ['one cell', `a,b\n${repeated('x', 2_000_000)}`, 'limit of 1 MB'],
  ['quotes', `a,b\n${repeated('"', 3_000_000)}`, 'limit of 1 MB'],
  ['columns', repeated('a,', 40_000), 'limit of 16,384 columns'],
])('a file of endless %s is refused', (_, text, message) => expect(read(text)).rejects.toThrow(message));

test('too many rows are refused before any is read, and lines within a cell are no rows', async () => {
  const check = async (text, headerless) =>
    (await readTable({ name: 'in.csv', content: Buffer.from(text) }, headerless)).checkLength();
  const most = `a,b\r\n${'x,y\r\n\r\n'.repeat(1_000_000)}`;
  await check(most);
  await expect(check(most, true)).rejects.toThrow('limit of 1,000,000 rows');
  await expect(check(`${most}x`)).rejects.toThrow('limit of 1,000,000 rows');
  await expect(check(`a,b\n${',\n'.repeat(2_000_001)}`)).rejects.toThrow('limit of 2,000,000 empty rows');
  await check(`a,b\n5" nail,x\n${`1,"${'"",x\n'.repeat(100)}"\n`.repeat(11_000)}`);
});

test('repetitive names and results take no more than linear time', () => {
  expect(distinct(Array(100_000).fill('a')).at(-1)).toBe('a_100000');
  expect(inertCell(repeated('x;-'))).toHaveLength(999_999);
});

test('added columns get names of their own, and free names stay', () =>
  fc.assert(
    fc.property(fc.array(fc.constantFrom('a', 'A', 'a_2', 'a_3', '', 'column_2', 'b')), (names) => {
      const given = distinct(names);
      expect(new Set(given.map((name) => name.toLowerCase())).size).toBe(names.length);
      if (names[0]) expect(given[0]).toBe(names[0]);
    }),
    seeded(300),
  ));
