// A folder as its last snapshot found it. The history itself is in the database: this only supplies the "before".
import { hash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type Sqlite from 'better-sqlite3';
import { UserError } from '../../protocol/errors.ts';
import { historyFolder } from '../../settings/home.ts';
import { isBusy, openFile, whenUnlocked } from '../../store/file.ts';
import { awakeNow } from '../../time/awake.ts';
import { discard } from '../../tools/local/temp.ts';
import { withLock } from '../../tools/lock.ts';

/**
 * What the mirror has of a file or folder:
 * - `copy`: its bytes. `git`: the name of a blob that has exactly those. `folder`: a listing of its own.
 * - `large`: nothing, and it may be the user's only copy. `spare`: nothing, but an agent made it or git has it.
 * - `generated`: nothing, as it is a dependency or build output. `skipped`: nothing, and its changes are of no interest.
 */
export type Held = 'copy' | 'git' | 'folder' | 'large' | 'spare' | 'generated' | 'unreadable' | 'skipped';

export interface Item {
  /** Differs after any change. Empty where one could have gone unseen. */
  stamp: string;
  /** With the bits that tell its type. */
  mode: number;
  size: number;
  held: Held;
  blob?: string;
}

export type Listing = Map<string, Item>;

export const UNNAMED: Item = { stamp: '', mode: 0, size: 0, held: 'unreadable' };

export interface Totals {
  entries: number;
  copiedBytes: number;
  /** The files and folders that are `large`. */
  large: string[];
  /** The folders whose contents are left out, and whose changes are noticed all the same. */
  leftOut: string[];
  /** Folders that the next scan must look at, changed or not. */
  unseen?: string[];
  begunAt: number;
}

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS folders (name TEXT PRIMARY KEY, listing TEXT) STRICT;
  CREATE TABLE IF NOT EXISTS copies (name TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;
  CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
  PRAGMA journal_size_limit = 4000000`;
const LOCK = { waitMs: 60_000, pollMs: 10 };
const IDLE_MS = 5000;

export const mirrorsFolder = (home: string): string => join(historyFolder(home), 'mirrors');
export const mirrorFolder = (home: string, root: string): string =>
  join(mirrorsFolder(home), hash('sha256', root).slice(0, 20));

/** Those in use. To open and close one for each command would cost more than its snapshot. */
const mirrors = new Map<string, Mirror>();

export class Mirror {
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  #idle: NodeJS.Timeout | undefined;

  private constructor(readonly folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const path = join(folder, 'mirror.db');
    this.#sqlite = openFile(path);
    whenUnlocked(path, () => this.#sqlite.exec(SCHEMA));
    this.#sqlite.pragma('busy_timeout = 0');
  }

  /** Has the mirror alone, among all processes. If the work fails or is killed, the mirror stays as it was. */
  static use<Value>(home: string, root: string, work: (mirror: Mirror) => Promise<Value>): Promise<Value> {
    const folder = mirrorFolder(home, root);
    return withLock(folder, async () => {
      if (!existsSync(folder)) Mirror.#close(folder);
      try {
        const mirror = mirrors.get(folder) ?? new Mirror(folder);
        mirrors.set(folder, mirror);
        return await mirror.#transact(work);
      } catch (error) {
        if (/^SQLITE_(CORRUPT|NOTADB)/.test((error as { code?: string }).code ?? '')) {
          Mirror.#close(folder);
          await discard(home, folder);
        }
        throw error;
      }
    });
  }

  static remove(home: string, folder: string): Promise<void> {
    return withLock(folder, () => {
      // To close it would otherwise wait for the disk.
      const mirror = mirrors.get(folder);
      if (mirror) mirror.#sqlite.pragma('synchronous = OFF');
      Mirror.#close(folder);
      return discard(home, folder);
    });
  }

  static #close(folder: string): void {
    const mirror = mirrors.get(folder);
    mirrors.delete(folder);
    if (!mirror) return;
    clearTimeout(mirror.#idle);
    mirror.#sqlite.close();
  }

  async #transact<Value>(work: (mirror: Mirror) => Promise<Value>): Promise<Value> {
    clearTimeout(this.#idle);
    try {
      await this.#lock();
      const value = await work(this);
      this.#sqlite.exec('COMMIT');
      return value;
    } finally {
      if (this.#sqlite.inTransaction) this.#sqlite.exec('ROLLBACK');
      this.#idle = setTimeout(() => Mirror.#close(this.folder), IDLE_MS).unref();
    }
  }

  async #lock(): Promise<void> {
    for (const deadline = awakeNow() + LOCK.waitMs; ; await sleep(LOCK.pollMs)) {
      try {
        this.#sqlite.exec('BEGIN IMMEDIATE');
        return;
      } catch (error) {
        if (!isBusy(error)) throw error;
        if (awakeNow() > deadline) throw new UserError('another Coppice process has held the snapshot for a minute');
      }
    }
  }

  #sql(sql: string): Sqlite.Statement {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #value<Value>(sql: string, key: string): Value | undefined {
    return this.#sql(sql).pluck().get(key) as Value | undefined;
  }

  /** Names are from the root, which is `.`. */
  folders(): string[] {
    return this.#sql('SELECT name FROM folders ORDER BY name').pluck().all() as string[];
  }

  /** Folders that are known to be there, and whose listings `BuiltFiles` gives when they are needed. */
  addUnlisted(names: string[]): void {
    this.#sql('INSERT INTO folders SELECT value, NULL FROM json_each(?)').run(JSON.stringify(names));
  }

  unlistedAmong(names: string[]): string[] {
    const sql = 'SELECT name FROM folders WHERE name IN (SELECT value FROM json_each(?)) AND listing IS NULL';
    return this.#sql(sql).pluck().all(JSON.stringify(names)) as string[];
  }

  /** With the folder itself. */
  unlistedUnder(name: string): string[] {
    const isBeneath = "name > $name || '/' AND name < $name || '0'"; // 0 sorts just after the slash.
    const sql = `SELECT name FROM folders WHERE (name = $name OR ${isBeneath}) AND listing IS NULL`;
    return this.#sql(sql).pluck().all({ name }) as string[];
  }

  listing(name: string): Listing | undefined {
    const listing = this.#value<string>('SELECT listing FROM folders WHERE name = ?', name);
    return listing ? new Map(JSON.parse(listing)) : undefined;
  }

  setListing(name: string, listing: Listing | undefined): void {
    if (listing) this.#sql('INSERT OR REPLACE INTO folders VALUES (?, ?)').run(name, JSON.stringify([...listing]));
    else this.#sql('DELETE FROM folders WHERE name = ?').run(name);
  }

  copy(name: string): Buffer | undefined {
    return this.#value('SELECT content FROM copies WHERE name = ?', name);
  }

  setCopy(name: string, content: Buffer | undefined): void {
    if (content) this.#sql('INSERT OR REPLACE INTO copies VALUES (?, ?)').run(name, content);
    else this.#sql('DELETE FROM copies WHERE name = ?').run(name);
  }

  fact<Value>(key: string): Value | undefined {
    const value = this.#value<string>('SELECT value FROM facts WHERE key = ?', key);
    return value === undefined ? undefined : JSON.parse(value);
  }

  setFact(key: string, value: unknown): void {
    this.#sql('INSERT OR REPLACE INTO facts VALUES (?, ?)').run(key, JSON.stringify(value));
  }
}
