import { tmpdir } from 'node:os';
import { pipeline } from 'node:stream';
import { setImmediate as breathe } from 'node:timers/promises';
import { CsvError, type Parser, parse } from 'csv-parse';
import { formatCount, formatRows, MOST_ROWS } from '../../protocol/csv.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { type Bytes, MOST_BYTES, memoryBytes, openBytes, overLimit, type Source } from './bytes.ts';
import { countLines } from './count.ts';
import { Decoder } from './decode.ts';
import { detectLayout, type Layout, LENIENT, NO_DELIMITER, usedWidth } from './layout.ts';
import { isWorkbook, MOST_WORKBOOK_BYTES, readSheet, type Sheet, tooLarge } from './workbook.ts';

interface Row {
  line: number;
  cells: string[];
}

export interface Table {
  columns: string[];
  /** Undefined for one column. */
  delimiter?: string;
  /** It knows the encoding once the rows have been read. */
  decoder: Decoder;
  title?: string;
  /** Where the file is a workbook. */
  sheet?: Sheet;
  /** Each as wide as the header, or wider by a note in a column that has no name. Empty rows are left out. */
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

export async function* textIn(name: string, bytes: Bytes, decoder: Decoder): AsyncGenerator<string> {
  try {
    for await (const text of decoder.decode(bytes.read())) {
      if (text.includes('\0')) throw new UserError(`${name} is not a text file. ${SAVE_AS}`);
      yield text;
    }
  } catch (error) {
    // It is how a strict decoder refuses bytes.
    throw error instanceof TypeError ? new UserError(`${name} is not text, or mixes encodings. ${SAVE_AS}`) : error;
  }
}

export function explain(name: string, error: unknown, line = 1): UserError {
  if (error instanceof UserError) return error;
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT') return new UserError(`There is no file ${name}.`, 'not_found');
  if (code === 'EISDIR') return new UserError(`${name} is a folder. Name a CSV file.`);
  if (!(error instanceof CsvError)) return new UserError(`${name} cannot be read: ${errorMessage(error)}.`);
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
  let records = 0;
  let inRow = 0;
  for await (const chunk of text) {
    const bytes = Buffer.from(chunk);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      inRow = info.records === records ? inRow + Math.min(PIECE_BYTES, bytes.length - at) : 0;
      records = info.records;
      if (inRow > 4 * ROW_BYTES) throw overLimit(name, '1 MB for a row');
      yield bytes.subarray(at, at + PIECE_BYTES);
      await breathe();
    }
  }
}

/** The records that are not empty, from the header on. Each is at least as wide as the first, or as `width` if that is given. */
async function* readRecords(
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
  let index = 0;
  let line = 1;
  let size = 0;
  let empty = 0;
  /** A spreadsheet pads the header to its widest row, so an unnamed column at its end still counts. */
  let paddedWidth = 0;
  try {
    for await (const { record: cells, raw } of records) {
      if (cells.some((cell) => hasSwallowedRows(cell, raw))) {
        throw new UserError(`${name} has a quote that is never closed, at line ${line}.`);
      }
      const own = index++ < above ? 0 : usedWidth(cells);
      width ||= own;
      if (own > 0) paddedWidth ||= Math.max(width, cells.length);
      if (Math.max(width, Math.min(own, paddedWidth)) > MOST_COLUMNS)
        throw overLimit(name, `${formatCount(MOST_COLUMNS)} columns`);
      if (own > paddedWidth) {
        const fix = `Name every column, and put quotes around a value that holds ${JSON.stringify(delimiter)}.`;
        const found = `has ${own} cells, but the table has ${width}: "${clip(cells.join(delimiter), 80)}"`;
        throw new UserError(`Line ${line} of ${name} ${found}. ${fix}`);
      }
      // The cells that fill a short row up count too.
      size += raw.length + (own && Math.max(0, width - cells.length));
      if (size > MOST_BYTES) throw overLimit(name, '1 GB');
      if (own === 0) checkCounts(name, 0, ++empty);
      if (own > 0)
        yield { line, cells: Array.from({ length: Math.max(width, own) }, (_, column) => cells[column] ?? '') };
      line += cells.join().split('\n').length;
    }
  } catch (error) {
    throw explain(name, error, line);
  }
}

async function checkLength(name: string, bytes: Bytes, layout: Layout, headerless: boolean): Promise<void> {
  const heading = layout.above + (headerless ? 0 : 1);
  try {
    for await (const { lines, filled } of countLines(textIn(name, bytes, new Decoder(name)), layout)) {
      checkCounts(name, filled - heading, lines - filled);
    }
  } catch (error) {
    throw explain(name, error);
  }
}

async function* following<Item>(first: Item, rest: AsyncIterable<Item>): AsyncGenerator<Item> {
  yield first;
  yield* rest;
}

/** All of a workbook's bytes. Undefined for any other file. */
async function workbookIn(name: string, bytes: Bytes): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes.read()) {
    if (size === 0 && !isWorkbook(chunk)) return undefined;
    chunks.push(chunk);
    size += chunk.length;
    if (size > MOST_WORKBOOK_BYTES) throw tooLarge(name);
  }
  return size > 0 ? Buffer.concat(chunks) : undefined;
}

/** The bytes of the file, or of a workbook's sheet as CSV. */
async function openTable(source: Source, spareFolder: string): Promise<{ bytes: Bytes; sheet?: Sheet }> {
  let bytes: Bytes | undefined;
  try {
    bytes = await openBytes(source, spareFolder);
    const workbook = await workbookIn(source.name, bytes);
    if (!workbook) return { bytes };
    const sheet = await readSheet(source.name, workbook);
    bytes.close?.();
    return { bytes: memoryBytes(Buffer.from(sheet.csv)), sheet };
  } catch (error) {
    bytes?.close?.();
    throw explain(source.name, error);
  }
}

/** Reads a table as a stream. Whatever is wrong with it is a UserError that names the cause. */
export async function readTable(source: Source, headerless = false, spareFolder = tmpdir()): Promise<Table> {
  const { name } = source;
  const { bytes, sheet } = await openTable(source, spareFolder);
  const decoder = new Decoder(name);
  const text = textIn(name, bytes, decoder);
  const close = (): void => {
    text.return(undefined).then(bytes.close);
  };
  try {
    let marked = '';
    while (marked.length < START_CHARS) {
      const { done, value } = await text.next();
      if (done) break;
      marked += value;
    }
    const start = marked.replace(/^\uFEFF+/, '');
    const layout = detectLayout(name, start.slice(0, START_CHARS), headerless);
    const rows = readRecords(name, following(start, text), layout, headerless ? layout.widest : 0);
    const { done, value: first } = await rows.next();
    if (done) throw new UserError(`${name} is empty.`);
    const about = {
      delimiter: layout.delimiter === NO_DELIMITER ? undefined : layout.delimiter,
      decoder,
      sheet,
      title: layout.title,
      close,
      checkLength: () => checkLength(name, bytes, layout, headerless),
    };
    if (!headerless) return { ...about, columns: first.cells, rows };
    return { ...about, columns: first.cells.map((_, index) => `column_${index + 1}`), rows: following(first, rows) };
  } catch (error) {
    close();
    throw explain(name, error);
  }
}
