import { isAscii } from 'node:buffer';
import type { TextDecoder } from '@exodus/bytes/encoding.js';

/** More than one chunk, since the first letter outside ASCII may be cut in two at a chunk's end. */
const SAMPLE_CHUNKS = 2;

/** An upload is stored as UTF-8, so only its name still says how it was read. */
export const GUESS_IN_NAME = / \(read as ([\w-]+)\)/;

/** Turns a file's bytes into text, as a stream. The first bytes outside ASCII decide the encoding. */
export class Decoder {
  /** Undefined for as long as all is ASCII. */
  encoding?: string;
  #hasBom = false;

  constructor(private readonly name: string) {}

  /** The code page that it took the file to be in. That is always a guess: `Győr` in one is `Gyõr` in another. */
  get guessed(): string | undefined {
    return this.encoding?.startsWith('utf') ? undefined : this.encoding;
  }

  /** Excel reads UTF-8 as such only after a BOM. Only a file that was UTF-8 without one is taken to need none. */
  get needsBom(): boolean {
    return this.#hasBom || (this.encoding ?? 'utf-8') !== 'utf-8';
  }

  async *decode(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<string> {
    const sample: Buffer[] = [];
    let stream: InstanceType<typeof TextDecoder> | undefined;
    for await (const chunk of chunks) {
      if (stream) yield stream.decode(chunk, { stream: true });
      else if (sample.length === 0 && isAscii(chunk)) yield chunk.toString();
      else if (sample.push(chunk) === SAMPLE_CHUNKS) {
        stream = await this.#open(Buffer.concat(sample));
        yield stream.decode(Buffer.concat(sample.splice(0)), { stream: true });
      }
    }
    // Without a line's end after it, a last `é` would pass for a UTF-8 letter that the sample cuts in two.
    if (sample.length > 0) stream = await this.#open(Buffer.concat([...sample, Buffer.from('\n')]));
    yield stream?.decode(Buffer.concat(sample)) ?? '';
  }

  async #open(sample: Buffer): Promise<InstanceType<typeof TextDecoder>> {
    const { decoder, hasBom } = (await import('./encoding.ts')).decoderFor(this.name, sample);
    this.encoding = decoder.encoding;
    this.#hasBom = hasBom;
    return decoder;
  }
}
