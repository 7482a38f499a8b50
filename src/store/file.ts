import { closeSync, existsSync, openSync } from 'node:fs';
import Sqlite from 'better-sqlite3';

const BUSY_TIMEOUT_MS = 20_000;
const RETRY_MS = 5;
/** The system caches the file too, so a larger cache only adds to this process's memory. */
const CACHE_KB = 1024;

/** Opens a database that only its owner can read, in WAL mode, however many processes do so at once. */
export function openFile(path: string): Sqlite.Database {
  // Closing a descriptor drops every lock that this process holds on the file.
  if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
  const sqlite = new Sqlite(path, { timeout: BUSY_TIMEOUT_MS });
  // The switch to WAL does not wait for other processes, as all else does.
  for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; ) {
    try {
      return sqlite.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -${CACHE_KB}`);
    } catch (error) {
      if (!(error as { code?: string }).code?.startsWith('SQLITE_BUSY') || Date.now() > deadline) {
        sqlite.close();
        throw error;
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
    }
  }
}
