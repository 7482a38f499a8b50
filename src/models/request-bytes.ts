import { crc32 } from 'node:zlib';
import type { Message } from './types.ts';
import type { Body } from './wires/wire.ts';

/** A smaller body costs less to write again than to keep. */
const WORTH_KEEPING = 2 ** 16;
const GROWTH = 1.25;

interface Written {
  body: Body;
  buffer: Buffer;
  /** The bytes, the characters and the checksum up to the end of each piece. */
  marks: { end: number; chars: number; crc: number }[];
}

const lastWritten = new WeakMap<Message[], Written>();

/** The buffer, or a larger one that begins with its first `kept` bytes. */
function withRoom(buffer: Buffer | undefined, kept: number, size: number): Buffer {
  if (buffer && buffer.length >= size) return buffer;
  const larger = Buffer.allocUnsafe(buffer ? Math.ceil(size * GROWTH) : size);
  buffer?.copy(larger, 0, 0, kept);
  return larger;
}

/**
 * A body's bytes, their checksum and its length as text. A conversation's request mostly begins as its last one did, so only the rest is
 * encoded. That is written over the last request's bytes, which must no longer be in use.
 */
export function requestBytes(body: Body, conversation: Message[]): { bytes: Buffer; chars: number; crc: number } {
  const last = lastWritten.get(conversation);
  const marks = last?.marks ?? [];
  let same = 0;
  while (same < body.length && body[same] === last?.body[same]) same++;
  marks.length = same;

  let { end, chars, crc } = marks.at(-1) ?? { end: 0, chars: 0, crc: 0 };
  const rest = body.slice(same);
  const size = rest.reduce((sum, piece) => sum + Buffer.byteLength(piece) + ','.length, end);
  const buffer = withRoom(last?.buffer, end, size);
  for (const piece of rest) {
    const start = end;
    if (start > 0) end += buffer.write(',', end);
    end += buffer.write(piece, end);
    crc = crc32(buffer.subarray(start, end), crc);
    chars += piece.length + (start > 0 ? ','.length : 0);
    marks.push({ end, chars, crc });
  }
  if (last || size >= WORTH_KEEPING) lastWritten.set(conversation, { body, buffer, marks });
  return { bytes: buffer.subarray(0, end), chars, crc };
}
