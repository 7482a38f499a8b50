import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { stripVTControlCharacters } from 'node:util';
import type { JobLog } from '../protocol/api/views.ts';
import { UserError } from '../protocol/errors.ts';

export async function readLogTail(path: string, bytes: number): Promise<JobLog> {
  // The command may have put a link or a pipe in its log's place.
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(() => {
    throw new UserError(`The log ${path} is gone.`, 'not_found');
  });
  try {
    const { size, mtimeMs } = await file.stat();
    const position = Math.max(0, size - bytes);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(size - position), { position });
    const text = stripVTControlCharacters(buffer.toString('utf8', 0, bytesRead));
    return { text: position ? text.replace(/^\uFFFD+/, '') : text, size, changedAt: Math.floor(mtimeMs) };
  } finally {
    await file.close();
  }
}
