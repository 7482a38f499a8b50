import { chmodSync } from 'node:fs';
import Sqlite from 'better-sqlite3';

/** Copies the database as of one moment, while others write to it. */
export function copyDatabase(from: string, to: string): void {
  const source = new Sqlite(from, { readonly: true });
  try {
    source.prepare('VACUUM INTO ?').run(to);
  } finally {
    source.close();
  }
  chmodSync(to, 0o600);
  const copy = new Sqlite(to);
  try {
    // No process runs the copy's chats, and whoever takes one up must not end the commands of the original.
    copy.exec('UPDATE chats SET holder = NULL; UPDATE processes SET mark = NULL; PRAGMA journal_mode = WAL');
  } finally {
    copy.close();
  }
}
