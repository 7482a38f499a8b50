import { Readable } from 'node:stream';
import { giveWay } from '../time/pace.ts';

const CHUNK_CHARS = 1 << 18;

function* pieces(value: unknown): Generator<string> {
  if (typeof value === 'string') {
    yield '"';
    // A pair of surrogates that is cut here becomes two escapes, which a parser joins again.
    for (let at = 0; at < value.length; at += CHUNK_CHARS)
      yield JSON.stringify(value.slice(at, at + CHUNK_CHARS)).slice(1, -1);
    yield '"';
  } else if (typeof value === 'object' && value !== null) {
    const isList = Array.isArray(value);
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    yield isList ? '[' : '{';
    for (const [index, [key, member]] of members.entries()) {
      if (index > 0) yield ',';
      if (!isList) yield `${JSON.stringify(key)}:`;
      yield* pieces(member);
    }
    yield isList ? ']' : '}';
  } else yield JSON.stringify(value);
}

async function* chunks(value: unknown): AsyncGenerator<Buffer> {
  let chunk = '';
  for (const piece of pieces(value)) {
    chunk += piece;
    if (chunk.length < CHUNK_CHARS) continue;
    yield Buffer.from(chunk);
    chunk = '';
    await giveWay();
  }
  yield Buffer.from(chunk);
}

/** Plain data as JSON, written a little at a time. */
export const pacedJson = (value: unknown): ReadableStream =>
  Readable.toWeb(Readable.from(chunks(value))) as ReadableStream;
