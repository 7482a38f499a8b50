import { tmpdir } from 'node:os';
import { pipeline } from 'node:stream';
import { setImmediate as breathe } from 'node:timers/promises';
import { CsvError, type Parser, parse } from 'csv-parse';
import { formatCount, formatRows, MOST_ROWS } from '../../protocol/csv.ts';
import { messageOf, UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { type Bytes, bytesOf, MOST_BYTES, overLimit, type Source } from './bytes.ts';
import { countLines } from './count.ts';
import { type Layout, LENIENT, layoutOf, widthOf } from './layout.ts';

interface Row {
  line: number;
  cells: string[];
}

export interface Table {
  columns: string[];
  bom: boolean;
  title?: string;
  /** Each as wide as the header. Empty rows are left out. */
  rows: AsyncIterable<Row>;
  /** Refuses a file of too many rows before they are read, which takes far longer. */
  checkLength(): Promise<void>;
  /** Lets go of the file, for a caller that does not read all the rows. */
  close(): void;
}

const START_CHARS = 256 * 1024;
const PIECE_BYTES = 16 * 1024;
const ROW_BYTES = 1024 * 1024;
/** As many as a spreadsheet has. */
const MOST_COLUMNS = 16_384;
/** Some programs write an empty line after each row. */
const MOST_EMPTY_ROWS = 2 * MOST_ROWS;
const SAVE_AS = 'Save it from your spreadsheet as "CSV UTF-8".';

export function checkCounts(name: string, rows: number, empty = 0): void {
  if (rows > MOST_ROWS) throw overLimit(name, formatRows(MOST_ROWS));
  if (empty > MOST_EMPTY_ROWS) throw overLimit(name, `${formatCount(MOST_EMPTY_ROWS)} empty rows`);
}

async function* textOf(name: string, bytes: Bytes): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of bytes.read()) {
    // A spreadsheet's "Unicode text" is UTF-16.
    decoder ??= new TextDecoder(chunk[0] === 0xff ? 'utf-16le' : 'utf-8', { fatal: true, ignoreBOM: true });
    const text = decoder.decode(chunk, { stream: true });
    if (text.includes('\0')) throw new UserError(`${name} is not a text file. ${SAVE_AS}`);
    yield text;
  }
  decoder?.decode();
}

function explained(name: string, error: unknown, line = 1): UserError {
  if (error instanceof UserError) return error;
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT') return new UserError(`There is no file ${name}.`, 'not_found');
  if (code === 'EISDIR') return new UserError(`${name} is a folder. Name a CSV file.`);
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') return new UserError(`${name} is not UTF-8 text. ${SAVE_AS}`);
  if (!(error instanceof CsvError)) return new UserError(`${name} cannot be read: ${messageOf(error)}.`);
  if (error.code.includes('CLOSING_QUOTE'))
    return new UserError(`${name} has text after a closing quote, at line ${line} or below.`);
  const fault = code === 'CSV_MAX_RECORD_SIZE' ? 'a row over the limit of 1 MB, or a quote' : 'a quote';
  return new UserError(`${name} has ${fault} that is never closed, at line ${line} or below.`);
}

/** Stray quotes are let through, but one that opens a cell runs on to the next quote, however many rows below. */
const hasSwallowedRows = (cell: string, raw: string): boolean =>
  /[\r\n]/.test(cell) && !raw.includes(`"${cell.replaceAll('"', '""')}"`);

/** Hands the text over in pieces, with other work in between. The parser's own limit on a row overlooks delimiters. */
async function* feed(name: string, text: AsyncIterable<string>, { info }: Parser): AsyncGenerator<Buffer> {
  let [records, inRow] = [0, 0];
  for await (const chunk of text) {
    for (let [bytes, at] = [Buffer.from(chunk), 0]; at < bytes.length; at += PIECE_BYTES) {
      inRow = info.records === records ? inRow + Math.min(PIECE_BYTES, bytes.length - at) : 0;
      records = info.records;
      if (inRow > 4 * ROW_BYTES) throw overLimit(name, '1 MB for a row');
      yield bytes.subarray(at, at + PIECE_BYTES);
      await breathe();
    }
  }
}

/** The records that are not empty, from the header on. Each is as wide as the first, or as `width` if that is given. */
async function* recordsOf(
  name: string,
  text: AsyncIterable<string>,
  { delimiter, ltrim, above }: Layout,
  width: number,
): AsyncGenerator<Row> {
  const parser = parse({ ...LENIENT, delimiter, ltrim, raw: true, max_record_size: ROW_BYTES });
  // An error reaches the loop through the parser.
  const records: AsyncIterable<{ record: string[]; raw: string }> = pipeline(
    feed(name, text, parser),
    parser,
    () => {},
  );
  let [index, line, size, empty] = [0, 1, 0, 0];
  try {
    for await (const { record: cells, raw } of records) {
      if (cells.some((cell) => hasSwallowedRows(cell, raw))) {
        throw new UserError(`${name} has a quote that is never closed, at line ${line}.`);
      }
      const own = index++ < above ? 0 : widthOf(cells);
      width ||= own;
      if (width > MOST_COLUMNS) throw overLimit(name, `${formatCount(MOST_COLUMNS)} columns`);
      if (own > width) {
        const fix = `Name every column, and put quotes around a value that holds ${JSON.stringify(delimiter)}.`;
        const found = `has ${own} cells, but the table has ${width}: "${clip(cells.join(delimiter), 80)}"`;
        throw new UserError(`Line ${line} of ${name} ${found}. ${fix}`);
      }
      // The cells that fill a short row up count too.
      size += raw.length + (own && Math.max(0, width - cells.length));
      if (size > MOST_BYTES) throw overLimit(name, '1 GB');
      if (own === 0) checkCounts(name, 0, ++empty);
      if (own > 0) yield { line, cells: Array.from({ length: width }, (_, column) => cells[column] ?? '') };
      line += cells.join().split('\n').length;
    }
  } catch (error) {
    throw explained(name, error, line);
  }
}

async function checkLength(name: string, bytes: Bytes, layout: Layout, headerless: boolean): Promise<void> {
  const heading = layout.above + (headerless ? 0 : 1);
  try {
    for await (const { lines, filled } of countLines(textOf(name, bytes), layout)) {
      checkCounts(name, filled - heading, lines - filled);
    }
  } catch (error) {
    throw explained(name, error);
  }
}

async function* following<Item>(first: Item, rest: AsyncIterable<Item>): AsyncGenerator<Item> {
  yield first;
  yield* rest;
}

/** Reads a table as a stream. Whatever is wrong with it is a UserError that names the cause. */
export async function readTable(source: Source, headerless = false, spareFolder = tmpdir()): Promise<Table> {
  const { name } = source;
  const bytes = await bytesOf(source, spareFolder).catch((error) => Promise.reject(explained(name, error)));
  const text = textOf(name, bytes);
  const close = (): void => void text.return(undefined).then(bytes.close);
  try {
    let marked = '';
    while (marked.length < START_CHARS) {
      const { done, value } = await text.next();
      if (done) break;
      marked += value;
    }
    const start = marked.replace(/^\uFEFF+/, '');
    const layout = layoutOf(name, start.slice(0, START_CHARS), headerless);
    const rows = recordsOf(name, following(start, text), layout, headerless ? layout.widest : 0);
    const { done, value: first } = await rows.next();
    if (done) throw new UserError(`${name} is empty.`);
    const about = {
      bom: start !== marked,
      title: layout.title,
      close,
      checkLength: () => checkLength(name, bytes, layout, headerless),
    };
    if (!headerless) return { ...about, columns: first.cells, rows };
    return { ...about, columns: first.cells.map((_, index) => `column_${index + 1}`), rows: following(first, rows) };
  } catch (error) {
    close();
    throw explained(name, error);
  }
}
