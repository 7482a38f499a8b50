// Where the table is in a file as a spreadsheet saves it, judged from the file's start.
import { parse } from 'csv-parse/sync';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';

export interface Layout {
  delimiter: string;
  /** How many records, empty ones included, stand above the header. */
  above: number;
  /** The first of those that has any text. */
  title?: string;
}

/** In a tie the first wins: commas are the likeliest to be part of a value. */
const DELIMITERS = ['\t', ';', ',', '|'];
const SAMPLE_RECORDS = 200;
const TITLE_LINES = 5;

export const LENIENT = { relax_column_count: true, relax_quotes: true, record_delimiter: ['\r\n', '\n', '\r'] };

/** How many cells a record has, without the empty ones at its end. */
export const widthOf = (cells: string[]): number => cells.findLastIndex((cell) => cell.trim()) + 1;

function commonest(numbers: number[]): { value: number; count: number } {
  const counts = new Map<number, number>();
  for (const each of numbers) counts.set(each, (counts.get(each) ?? 0) + 1);
  const [value = 0, count = 0] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [];
  return { value, count };
}

function sampleOf(start: string, delimiter: string) {
  const records: string[][] = parse(start, {
    ...LENIENT,
    delimiter,
    to: SAMPLE_RECORDS,
    skip_records_with_error: true,
  });
  const lengths = records.filter(widthOf).map(({ length }) => length);
  const split = lengths.filter((length) => length > 1);
  // A delimiter splits most records, and splits them alike.
  const fit = 2 * split.length >= lengths.length && split.length > 1 ? commonest(split).count / lengths.length : 0;
  return { delimiter, records, fit };
}

function headerIn(name: string, records: string[][]): number {
  const widths = records.map(widthOf);
  const first = widths.findIndex((width) => width > 0);
  if (widths.every((width) => width <= 1)) {
    const gap = widths.indexOf(0, first);
    if (gap < 0 || gap > first + TITLE_LINES || widths.lastIndexOf(1) < gap) return first;
    const choice = 'is a header or a title. Remove the empty line, or the title';
    throw new UserError(
      `${name} has one column and an empty line near its top, so it is unclear whether its first line ${choice}.`,
    );
  }
  const usual = commonest(widths.filter((width) => width > 1)).value;
  const table = widths.findIndex((width) => width >= usual);
  // Above the table, only a lone cell or a block that an empty line sets apart is a title.
  const block = widths.lastIndexOf(0, table) + 1;
  const header = widths.findIndex((width, index) => index >= block && width > 1);
  // One column of "Smith, Jo" reads like a title above two. The wider-row check then names the line.
  const isProse = widths[header - 1] === 1 && records[header]?.[1]?.startsWith(' ');
  return isProse || header > block + TITLE_LINES ? first : header;
}

export function layoutOf(name: string, start: string): Layout {
  const declared = /^"?sep=(.)"?[\r\n]/i.exec(start)?.[1];
  const samples = (declared ? [declared] : DELIMITERS).map((delimiter) => sampleOf(start, delimiter));
  const best = samples.reduce((a, b) => (b.fit > a.fit ? b : a));
  const { delimiter, records } = best.fit > 0 || declared ? best : sampleOf(start, ',');
  if (declared) records[0] = [];
  const above = Math.max(0, headerIn(name, records));
  const title = records.slice(0, above).find(widthOf)?.join(' ');
  return { delimiter, above, title: title && clip(title, 60) };
}
