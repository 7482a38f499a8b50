import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type Sqlite from 'better-sqlite3';
import { errorMessage, UserError } from '../protocol/errors.ts';
import { openFile, whenUnlocked } from './file.ts';
import { MIGRATIONS } from './migrations.ts';

/** Nothing more can be written for now: the disk is full, say, or another process has taken the chat. */
export class StoreError extends Error {}

export interface CommitHooks {
  /** The last chance to write in this transaction. */
  closing(): void;
  committed(after: number, change: number): void;
  /** The open transaction is lost, as in a crash. */
  failed(error: StoreError): void;
}

/** Ids name things and guard nothing, so they need not be unguessable. */
export const newId = (): string => Math.random().toString(36).slice(2, 12).padEnd(10, '0');

/** As much of the database as a table needs. */
export type Connection = Pick<Database, 'get' | 'all' | 'run' | 'begin' | 'change' | 'nextChange' | 'committed'>;

const NOT_BUILT =
  "SQLite is not built, because npm did not run better-sqlite3's install script. Install Coppice again with --ignore-scripts=false --allow-scripts=better-sqlite3.";

/**
 * One SQLite connection. All writes of an event-loop tick share a transaction, so a thousand agents cost one commit,
 * and writes with no `await` between them are atomic.
 */
export class Database {
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #path: string;
  #open: { after: number; done: Promise<void>; settle(error?: Error): void } | undefined;
  #change = 0;
  /** Rises with each write transaction of this connection. */
  transaction = 0;

  constructor(
    home: string,
    private readonly hooks: CommitHooks,
  ) {
    this.#path = join(home, 'coppice.db');
    try {
      mkdirSync(home, { recursive: true, mode: 0o700 });
      this.#sqlite = openFile(this.#path);
      this.#migrate();
    } catch (error) {
      if (error instanceof UserError) throw error;
      if (/Could not locate the bindings/.test(errorMessage(error))) throw new StoreError(NOT_BUILT);
      const hint = /I\/O/.test(errorMessage(error)) ? ' If the disk is full, free some space.' : '';
      throw new StoreError(`Cannot open ${this.#path}: ${errorMessage(error)}.${hint}`);
    }
  }

  #migrate(): void {
    const sqlite = this.#sqlite;
    const version = (): number => this.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
    if (version() > MIGRATIONS.length) throw new UserError(`${this.#path} was written by a newer Coppice. Upgrade it.`);
    if (version() === MIGRATIONS.length) return;
    // Loaded only when it is called, since a new home has nothing to hash.
    sqlite.function('sha256', (text: string) =>
      process.getBuiltinModule('node:crypto').hash('sha256', text, 'base64url'),
    );
    const upgrade = sqlite.transaction(() => {
      for (const sql of MIGRATIONS.slice(version())) sqlite.exec(sql);
      sqlite.pragma(`user_version = ${MIGRATIONS.length}`);
    });
    whenUnlocked(this.#path, upgrade.immediate);
  }

  #prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      // SQLite parses and plans a statement again whenever a bare parameter that it could plan by is bound anew.
      statement = this.#sqlite.prepare(sql.replaceAll('?', '+?'));
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return whenUnlocked(this.#path, () => this.#prepare(sql).get(...values)) as Row | undefined;
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return whenUnlocked(this.#path, () => this.#prepare(sql).all(...values)) as Row[];
  }

  run(sql: string, ...values: unknown[]): Sqlite.RunResult {
    this.begin();
    return this.#guarded(() => this.#prepare(sql).run(...values));
  }

  /** Takes the write lock for the rest of this tick. What is read after this cannot change underneath. */
  begin(): void {
    if (this.#open) return;
    this.#guarded(() => whenUnlocked(this.#path, () => this.#prepare('BEGIN IMMEDIATE').run()));
    let settle: (error?: Error) => void = () => {};
    const done = new Promise<void>((resolve, reject) => {
      settle = (error) => (error ? reject(error) : resolve());
    });
    done.catch(() => {}); // A failure reaches the hooks, whether or not anyone waits here.
    this.#change = this.change();
    this.#open = { after: this.#change, done, settle };
    this.transaction++;
    setImmediate(() => this.flush());
  }

  /** The latest committed change number. */
  change(): number {
    return this.get<{ change: number }>('SELECT change FROM counter')?.change ?? 0;
  }

  nextChange(): number {
    this.begin();
    return ++this.#change;
  }

  /** Differs whenever another process has committed. */
  foreignVersion(): number {
    return this.get<{ data_version: number }>('PRAGMA data_version')?.data_version ?? 0;
  }

  /** Resolves once all that was written so far is committed. */
  committed(): Promise<void> {
    return this.#open?.done ?? Promise.resolve();
  }

  /** Commits now. */
  flush(): void {
    const open = this.#open;
    if (!open) return;
    try {
      this.hooks.closing();
      this.run('UPDATE counter SET change = ?', this.#change);
      this.run('COMMIT');
    } catch (error) {
      if (error instanceof StoreError) return;
      throw error;
    }
    this.#open = undefined;
    open.settle();
    this.hooks.committed(open.after, this.#change);
  }

  /** Gives up the write lock, with whatever the listeners of a commit go on to write. */
  unlock(): void {
    while (this.#open) this.flush();
  }

  /** Reads committed data only, all as of one moment. `read` must not write. */
  snapshot<Value>(read: (change: number) => Value): Value {
    this.flush();
    return this.#sqlite.transaction(() => read(this.change()))();
  }

  /** What `PRAGMA quick_check` finds wrong. */
  problems(): string[] {
    return this.all<{ quick_check: string }>('PRAGMA quick_check').flatMap((row) =>
      row.quick_check === 'ok' ? [] : [row.quick_check],
    );
  }

  close(): void {
    this.flush();
    this.#sqlite.close();
  }

  #guarded<Value>(write: () => Value): Value {
    try {
      return write();
    } catch (cause) {
      const error = new StoreError(
        `Cannot write to ${this.#path}: ${errorMessage(cause)}. What was saved is intact; if the disk is full, free some space and resume.`,
      );
      if (this.#sqlite.inTransaction) this.#sqlite.exec('ROLLBACK');
      this.#open?.settle(error);
      this.#open = undefined;
      this.hooks.failed(error);
      throw error;
    }
  }
}
