import { isUtf8 } from 'node:buffer';
import { crc32 } from 'node:zlib';
import { UserError } from '../../protocol/errors.ts';
import { MAX_FILE_MIB } from '../workspace.ts';

interface TextFile {
  /** Without the byte order mark. */
  text: string;
  bom: boolean;
  /** Whether its lines end in CR alone. `text` then has LF in their place. */
  cr: boolean;
  /** `latin1` stands for every legacy encoding: it gives each byte back as it was. */
  encoding: 'utf8' | 'utf16le' | 'latin1';
}

/** About the most that a file tool gives the model at once. */
export const MAX_TEXT = 50_000;
const BOM = '\uFEFF';

/** By content, so that a file that was only touched does not count as changed. */
export const contentHash = (bytes: Buffer): string => `${bytes.length}:${crc32(bytes)}`;

export function checkSize(bytes: number): void {
  if (bytes > MAX_FILE_MIB << 20) throw new UserError(`The file would have over ${MAX_FILE_MIB} MiB. Use a command.`);
}

/** Undefined for a binary file. `encode` gives the same bytes back. */
export function decode(bytes: Buffer): TextFile | undefined {
  const wide = bytes[0] === 0xff && bytes[1] === 0xfe && bytes.length % 2 === 0;
  const encoding = wide ? 'utf16le' : isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = bytes.toString(encoding);
  if (text.includes('\0')) return undefined;
  const bom = text.startsWith(BOM);
  const cr = !text.includes('\n') && text.includes('\r');
  return { text: (cr ? text.replaceAll('\r', '\n') : text).slice(bom ? 1 : 0), bom, cr, encoding };
}

/** New text for a file, in the file's own encoding. */
export function encode(text: string, file: TextFile): Buffer {
  if (file.encoding === 'latin1') {
    const foreign = [...new Set(text.match(/\P{ASCII}/gu))].find((character) => !file.text.includes(character));
    if (foreign) {
      throw new UserError(
        `The file is not UTF-8, so "${foreign}" cannot be written to it safely. Use ASCII, or convert it first with iconv.`,
      );
    }
  }
  const marked = file.bom && !text.startsWith(BOM) ? BOM + text : text;
  return Buffer.from(file.cr ? withEnding(marked, '\r') : marked, file.encoding);
}

/** The ending that most of the lines have. */
export function lineEnding(text: string): '\n' | '\r\n' | undefined {
  const all = text.split('\n').length - 1;
  if (all === 0) return undefined;
  return (text.split('\r\n').length - 1) * 2 > all ? '\r\n' : '\n';
}

export const withEnding = (text: string, ending: string | undefined): string =>
  ending ? text.replace(/\r?\n/g, ending) : text;
