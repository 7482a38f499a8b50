import { createReadStream } from 'node:fs';
import { open, stat, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { newId } from '../../store/database.ts';
import { isInherited, streamAt } from '../local/stdin.ts';

/** A file or a pipe, or the bytes of an upload. */
export type Source = { name: string } & ({ path: string } | { content: Buffer });

export interface Bytes {
  /** From the start, each time. */
  read(): AsyncIterable<Buffer> | Iterable<Buffer>;
  close?(): void;
}

export const MOST_BYTES = 1024 ** 3;
const CHUNK_BYTES = 64 * 1024;
/** Copying is far quicker than counting rows. So once a pipe has given this much, its size is found out first. */
const LARGE_BYTES = 32 * 1024 ** 2;

export const overLimit = (name: string, limit: string) => new UserError(`${name} is over the limit of ${limit}.`);

/** A pipe can be read only once, so what comes is kept in a file. That has no name, so not even a crash leaves it. */
async function copyOfPipe(name: string, path: string, folder: string): Promise<Bytes> {
  const temporary = join(folder, `.${newId()}.tmp`);
  const copy = await open(temporary, 'wx+', 0o600);
  await unlink(temporary);
  const pipe = streamAt(path);
  const chunks: AsyncIterator<Buffer> = pipe[Symbol.asyncIterator]();
  let size = 0;
  let hasEnded = false;
  let copying = Promise.resolve();

  async function copyPast(at: number): Promise<void> {
    while (!hasEnded && (size < at + CHUNK_BYTES || size > LARGE_BYTES)) {
      const { done = false, value: chunk = '' } = await chunks.next();
      if (size + chunk.length > MOST_BYTES) throw overLimit(name, '1 GB');
      await copy.appendFile(chunk);
      size += chunk.length;
      hasEnded = done;
    }
  }

  return {
    async *read() {
      for (let at = 0; ; at += CHUNK_BYTES) {
        // Readers take turns, and a failure reaches them all.
        copying = copying.then(() => copyPast(at));
        await copying;
        if (at >= size) return;
        const { buffer, bytesRead } = await copy.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, at);
        yield buffer.subarray(0, bytesRead);
      }
    },
    close() {
      pipe.destroy();
      copy.close().catch(() => {});
    },
  };
}

export const memoryBytes = (content: Buffer): Bytes => ({
  *read() {
    for (let at = 0; at < content.length; at += CHUNK_BYTES) yield content.subarray(at, at + CHUNK_BYTES);
  },
});

/** `folder` has room for a copy, should one be needed. */
export async function openBytes(source: Source, folder: string): Promise<Bytes> {
  if ('content' in source) return memoryBytes(source.content);
  const stats = await stat(source.path);
  if (!stats.isFile() || isInherited(source.path)) return copyOfPipe(source.name, source.path, folder);
  if (stats.size > MOST_BYTES) throw overLimit(source.name, '1 GB');
  return { read: () => createReadStream(source.path, { start: 0 }) };
}
