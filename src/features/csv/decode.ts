import { isAscii, isUtf8 } from 'node:buffer';
import type { DecoderStream } from 'iconv-lite';

/** What spreadsheets save as: Unicode, or the Windows code page of the user's region. */
const ENCODINGS = [
  'utf-8',
  'utf-8-sig',
  'utf-16',
  'windows-1250',
  'windows-1251',
  'windows-1252',
  'windows-1253',
  'windows-1255',
  'windows-1256',
  'cp932',
  'cp949',
  'gb18030',
  'big5hkscs',
];
/** Below this the detector's first choice is chance: it takes "£5" for Polish. */
const MIN_CONFIDENCE = 0.15;
const USUAL_CODE_PAGE = 'Windows-1252';
/** More than one chunk, since the first letter outside ASCII may be cut in two at a chunk's end. */
const SAMPLE_CHUNKS = 2;

async function detectEncoding(sample: Buffer): Promise<string> {
  // The detector's model takes 50 MB, which the usual file need not pay for.
  if (isUtf8(sample)) return 'utf-8';
  const { encoding, confidence } = (await import('jschardet')).detect(sample, { detectEncodings: ENCODINGS });
  // It has one name for both byte orders, and one of its own for UTF-8 with a BOM.
  if (encoding === 'UTF-16' && sample[0] === 0xfe) return 'utf-16be';
  if (encoding === null || /^utf-8/i.test(encoding)) return 'utf-8';
  return confidence < MIN_CONFIDENCE ? USUAL_CODE_PAGE : encoding;
}

/** Turns a file's bytes into text, as a stream. The first bytes outside ASCII decide the encoding. */
export class Decoder {
  /** Undefined for as long as all is ASCII. */
  encoding?: string;
  #hasBom = false;

  /** Excel reads UTF-8 as such only after a BOM. Only a file that was UTF-8 without one is taken to need none. */
  get needsBom(): boolean {
    return this.#hasBom || (this.encoding ?? 'utf-8') !== 'utf-8';
  }

  async *decode(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<string> {
    const sample: Buffer[] = [];
    let stream: DecoderStream | undefined;
    for await (const chunk of chunks) {
      if (stream) yield stream.write(chunk);
      else if (sample.length === 0 && isAscii(chunk)) yield chunk.toString();
      else if (sample.push(chunk) === SAMPLE_CHUNKS) {
        stream = await this.#open(Buffer.concat(sample));
        yield stream.write(Buffer.concat(sample.splice(0)));
      }
    }
    if (sample.length > 0) {
      // Without a line's end after it, a last `é` would pass for a UTF-8 letter that the sample cuts in two.
      stream = await this.#open(Buffer.concat([...sample, Buffer.from('\n')]));
      yield stream.write(Buffer.concat(sample));
    }
    yield stream?.end() ?? '';
  }

  async #open(sample: Buffer): Promise<DecoderStream> {
    this.encoding = await detectEncoding(sample);
    const stripBOM = (): void => {
      this.#hasBom = true;
    };
    return (await import('iconv-lite')).getDecoder(this.encoding, { fatal: true, stripBOM });
  }
}
