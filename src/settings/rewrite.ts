import { closeSync, lstatSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { MAX_BYTES } from './files.ts';

/** A draft this old was left by a process that died. */
const ABANDONED_MS = 3000;

/** Creates the draft, waiting while another process has it. */
function lock(draft: string, mode: number): number {
  for (;;) {
    try {
      return openSync(draft, 'wx', mode);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      const stats = lstatSync(draft, { throwIfNoEntry: false });
      if (stats && Math.abs(Date.now() - stats.mtimeMs) > ABANDONED_MS) rmSync(draft, { force: true });
      else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
  }
}

/** Replaces a file in one step. The draft is also the lock, so two writers never lose each other's change. */
export function replaceFile(path: string, mode: number, content: () => string): void {
  const draft = `${path}.lock`;
  const descriptor = lock(draft, mode);
  try {
    const text = content();
    if (Buffer.byteLength(text) > MAX_BYTES) throw new Error('it would be larger than the limit of 1 MB');
    writeFileSync(descriptor, text, { flush: true });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  } finally {
    closeSync(descriptor);
  }
}
