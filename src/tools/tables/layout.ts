// Where the table is in a file as a spreadsheet saves it, judged from the file's start.
import { parse } from 'csv-parse/sync';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';

export interface Layout {
  delimiter: string;
  /** Whether a space follows each delimiter. */
  ltrim: boolean;
  /** How many records, empty ones included, stand above the header. */
  above: number;
  /** The text of those. */
  title?: string;
  /** Of the widest record in the file's start. */
  widest: number;
}

/** In a tie the first wins: commas are the likeliest to be part of a value. */
const DELIMITERS = ['\t', ';', ',', '|'];
/** For one column, whose values may hold any of those. No text has this character. */
export const NO_DELIMITER = '\0';
const SAMPLE_RECORDS = 200;
const TITLE_LINES = 5;
/** A code fence, or an empty row that was not split. */
const NO_ROW = /^(```(csv|tsv|te?xt)?|[,;|]+)$/;
const COLUMN_NAME = /^\p{L}[\p{L}\p{N}_-]*( \p{L}+)?$/u;
/** An address or a number. A year may well name a column. */
const VALUE = /^(https?:\/\/\S+|[^\s@]+@[^\s@]+\.\w+|(?!(19|20)\d\d$)[+-]?\d+([.,]\d+)*)$/;

export const IF_HEADERLESS = 'If the file has no header, give --headerless, or check "No header row" in the browser.';
export const LENIENT = { relax_column_count: true, relax_quotes: true, record_delimiter: ['\r\n', '\n', '\r'] };

/** How many cells a record has, without the empty ones at its end. */
export function usedWidth(cells: string[]): number {
  return cells.length === 1 && NO_ROW.test(cells[0] ?? '') ? 0 : cells.findLastIndex((cell) => cell.trim()) + 1;
}

function commonest(numbers: number[]): { value: number; count: number } {
  const counts = new Map<number, number>();
  for (const each of numbers) counts.set(each, (counts.get(each) ?? 0) + 1);
  const [value = 0, count = 0] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [];
  return { value, count };
}

function sampleWith(start: string, delimiter: string) {
  const options = { ...LENIENT, delimiter, to: SAMPLE_RECORDS, skip_records_with_error: true };
  const records: string[][] = parse(start, options);
  const all = records.filter(usedWidth).map(({ length }) => length);
  const firstSplit = all.findIndex((length) => length > 1);
  const lengths = all.slice(Math.min(TITLE_LINES, Math.max(0, firstSplit)));
  const split = lengths.filter((length) => length > 1);
  // A delimiter splits the first record, or most of those below a title, and splits them alike.
  const splits = (all[0] ?? 0) > 1 || (split.length > 1 && 2 * split.length > lengths.length);
  // Another may seem to split more records, by cutting up a quoted cell of many lines.
  const isExact = all.length > 1 && all.every((length) => length > 1 && length === all[0]);
  return { delimiter, records, fit: isExact ? Infinity : splits ? commonest(split).count : 0 };
}

/** With one column, only its words tell a header from a title. */
function loneHeaderIn(name: string, records: string[][]): number {
  const lines = records.map((cells) => (usedWidth(cells) ? (cells[0] ?? '').trim() : ''));
  const first = lines.findIndex((line) => line && !line.startsWith('# '));
  const gap = lines.indexOf('', first);
  const below = lines.findIndex((line, index) => line && index > gap);
  if (gap < 0 || gap > first + TITLE_LINES || !COLUMN_NAME.test(lines[below] ?? '')) return first;
  if (!lines.slice(first, gap).some((line) => COLUMN_NAME.test(line))) return below;
  const choice = `"${lines[first]}" is a header or a title`;
  throw new UserError(
    `It is unclear in ${name} whether ${choice}. Remove the title, or the empty line below it. ${IF_HEADERLESS}`,
  );
}

function headerIn(name: string, records: string[][]): number {
  const widths = records.map(usedWidth);
  if (widths.every((width) => width <= 1)) return loneHeaderIn(name, records);
  const usual = commonest(widths.filter((width) => width > 1)).value;
  const table = widths.findIndex((width) => width >= usual);
  // Above the table, only a lone cell or a block that an empty line sets apart is a title.
  const block = widths.lastIndexOf(0, table) + 1;
  const header = widths.findIndex((width, index) => index >= block && width > 1);
  const [names = [], next = []] = records.slice(header);
  // One column of "Smith, Jo" reads like a title above two. The check on each row's width then names the line.
  if ((widths[header - 1] === 1 && names[1]?.startsWith(' ')) || header > block + TITLE_LINES) {
    return widths.findIndex((width) => width > 0);
  }
  // Programs leave the name of a first, index column blank. Any other gap may be a heading that spans columns.
  const below = records.slice(header + 1).filter(usedWidth);
  // To the right of the table, a column that is not filled all the way down holds notes.
  const isNotes = (column: number): boolean =>
    column >= usedWidth(names) && (below.length < 2 || below.some((cells) => !cells[column]?.trim()));
  const unnamed = names.findIndex(
    (cell, column) => column > 0 && !cell.trim() && next[column]?.trim() && !isNotes(column),
  );
  if (unnamed >= 0) {
    const fix = `Give it one, or if the header has two rows, keep one. ${IF_HEADERLESS}`;
    throw new UserError(`Column ${unnamed + 1} of ${name} has no name. ${fix}`);
  }
  return header;
}

/** Whether numbers in a first row name columns, as the questions of a survey or the sizes of a shoe do. */
function numbersAreNames(header: string[], rows: string[][]): boolean {
  const numbers = header.filter((cell) => VALUE.test(cell)).map(Number);
  const hasWords = header.some((cell) => cell && !VALUE.test(cell));
  if (!hasWords || numbers.some(Number.isNaN)) return false;
  const countUp = numbers.length >= 3 && numbers.every((number, index) => number === (numbers[0] ?? 0) + index);
  // A word above a column of values cannot be one of its values.
  const headsValues = (cell: string, column: number): boolean =>
    COLUMN_NAME.test(cell) && rows.every((row) => VALUE.test(row[column]?.trim() ?? ''));
  return countUp || (rows.length > 0 && header.some(headsValues));
}

function refuseValues(name: string, [first = [], ...rows]: string[][]): void {
  const header = first.map((cell) => cell.trim());
  const value = header.find((cell) => VALUE.test(cell));
  if (!value || numbersAreNames(header, rows.filter(usedWidth))) return;
  const found = `"${clip(value, 60)}" looks like a value, not a column's name`;
  throw new UserError(`${name} seems to have no header: ${found}. Name each column. ${IF_HEADERLESS}`);
}

/** In a headerless file, the first record stands for the header here, and nothing is a title. */
export function detectLayout(name: string, start: string, headerless: boolean): Layout {
  const declared = /^"?sep=(.)"?\1*[\r\n]/i.exec(start)?.[1];
  const samples = (declared ? [declared] : DELIMITERS).map((delimiter) => sampleWith(start, delimiter));
  const best = samples.reduce((a, b) => (b.fit > a.fit ? b : a));
  const { delimiter, records } = best.fit > 0 || declared ? best : sampleWith(start, NO_DELIMITER);
  if (declared) records[0] = [];
  const above = Math.max(declared ? 1 : 0, headerless ? records.findIndex(usedWidth) : headerIn(name, records));
  const header = records[above] ?? [];
  if (!headerless) refuseValues(name, records.slice(above));
  const later = header.slice(1);
  const title = records
    .slice(0, above)
    .filter(usedWidth)
    .map((cells) => cells.join(' ').trim());
  return {
    delimiter,
    ltrim: later.length > 0 && later.every((cell) => cell.startsWith(' ')),
    above,
    title: clip(title.join(' / '), 200) || undefined,
    widest: Math.max(0, ...records.map(usedWidth)),
  };
}
