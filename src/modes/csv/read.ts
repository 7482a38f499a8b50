import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { messageOf, UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { LENIENT, layoutOf, widthOf } from './layout.ts';

/** A file, or the bytes of an upload. */
export type Source = { name: string } & ({ path: string } | { content: Buffer });

export interface Table {
  columns: string[];
  bom: boolean;
  title?: string;
  /** Each as wide as the header. Empty rows are left out. */
  rows: AsyncIterable<{ line: number; cells: string[] }>;
}

const START_CHARS = 256 * 1024;
const ROW_BYTES = 1024 * 1024;
const SAVE_AS = 'Save it from your spreadsheet as "CSV UTF-8".';

async function* textOf(source: Source): AsyncGenerator<string> {
  const bytes: AsyncIterable<Buffer> =
    'path' in source ? createReadStream(source.path) : Readable.from([source.content]);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of bytes) {
    // A spreadsheet's "Unicode text" is UTF-16.
    decoder ??= new TextDecoder(chunk[0] === 0xff ? 'utf-16le' : 'utf-8', { fatal: true, ignoreBOM: true });
    const text = decoder.decode(chunk, { stream: true });
    if (text.includes('\0')) throw new UserError(`${source.name} is not a text file. ${SAVE_AS}`);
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

/** The records that are not empty, from the header on. */
async function* recordsOf(
  source: Source,
  about: Pick<Table, 'bom' | 'title'>,
): AsyncGenerator<{ line: number; cells: string[] }> {
  const text = textOf(source);
  let line = 1;
  try {
    let start = '';
    while (start.length < START_CHARS) {
      const { done, value } = await text.next();
      if (done) break;
      start += value;
    }
    about.bom = start.startsWith('\uFEFF');
    start = start.replace(/^\uFEFF+/, '');
    const { delimiter, ltrim, above, title } = layoutOf(source.name, start);
    about.title = title;
    async function* whole(): AsyncGenerator<string> {
      yield start;
      yield* text;
    }
    const parser = parse({ ...LENIENT, delimiter, ltrim, raw: true, max_record_size: ROW_BYTES });
    let [index, width] = [0, 0];
    // An error reaches this loop through the parser.
    const records: AsyncIterable<{ record: string[]; raw: string }> = pipeline(whole, parser, () => {});
    for await (const { record: cells, raw } of records) {
      if (cells.some((cell) => hasSwallowedRows(cell, raw))) {
        throw new UserError(`${source.name} has a quote that is never closed, at line ${line}.`);
      }
      const own = index++ < above ? 0 : widthOf(cells);
      width ||= own;
      if (own > width) {
        const fix = `Name every column, and put quotes around a value that holds ${JSON.stringify(delimiter)}.`;
        const found = `has ${own} cells, but the header has ${width}: "${clip(cells.join(delimiter), 80)}"`;
        throw new UserError(`Line ${line} of ${source.name} ${found}. ${fix}`);
      }
      if (own > 0) yield { line, cells: Array.from({ length: width }, (_, column) => cells[column] ?? '') };
      line += cells.join().split('\n').length;
    }
  } catch (error) {
    throw explained(source.name, error, line);
  } finally {
    await text.return(undefined);
  }
}

/** Reads a table as a stream. Whatever is wrong with it is a UserError that names the cause. */
export async function readTable(source: Source): Promise<Table> {
  const about = { bom: false };
  const rows = recordsOf(source, about);
  const { done, value } = await rows.next();
  if (done) throw new UserError(`${source.name} is empty.`);
  return { ...about, columns: value.cells, rows };
}
