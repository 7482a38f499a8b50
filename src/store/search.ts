import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type Sqlite from 'better-sqlite3';
import type { Agent } from '../protocol/agent.ts';
import type { TraceFilters, TraceGroup } from '../protocol/api/traces.ts';
import { openFile } from './file.ts';

export const SEARCH_FILE = 'search.db';
const VERSION = 1;

/**
 * A row of `words` is numbered by its agent and then its entry. So an agent's rows lie together: a search can skip to
 * the next agent, and a deletion is one range.
 */
const ENTRY_BITS = 36;
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS progress (change INTEGER NOT NULL) STRICT;
  INSERT INTO progress SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM progress);
  CREATE TABLE IF NOT EXISTS agents (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, chat_id TEXT NOT NULL, folder TEXT NOT NULL,
    role TEXT NOT NULL, model TEXT NOT NULL, outcome TEXT NOT NULL, active_at INTEGER NOT NULL, cost REAL, worked REAL
  ) STRICT;
  CREATE INDEX IF NOT EXISTS agents_by_chat ON agents (chat_id);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, content = '', contentless_delete = 1, tokenize = porter);
  PRAGMA user_version = ${VERSION}`;

const FILTERED = `(@folder IS NULL OR folder = @folder) AND (@role IS NULL OR role = @role)
  AND (@model IS NULL OR model = @model) AND (@outcome IS NULL OR outcome = @outcome) AND active_at >= @since`;
const bound = ({ folder, role, model, outcome, since = 0 }: TraceFilters) => ({ folder, role, model, outcome, since });

export interface Found {
  number: number;
  id: string;
  entry?: number;
}

function open(path: string): Sqlite.Database {
  const db = openFile(path);
  try {
    if (![0, VERSION].includes(db.pragma('user_version', { simple: true }) as number)) throw new RangeError();
    db.exec('PRAGMA secure_delete = ON');
    db.transaction(() => db.exec(SCHEMA)).immediate();
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** The explorer's index. It is derived, so it has a file of its own that no agent waits for. */
export class SearchIndex {
  readonly #db: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();

  constructor(home: string) {
    const path = join(home, SEARCH_FILE);
    try {
      this.#db = open(path);
    } catch (error) {
      if (!(error instanceof RangeError || /NOTADB|CORRUPT/.test(String((error as { code?: string }).code))))
        throw error;
      for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
      this.#db = open(path);
    }
  }

  #sql(text: string): Sqlite.Statement {
    const statement = this.#statements.get(text) ?? this.#db.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }

  /** One transaction. Several servers may share the index, so read `progress` inside it. */
  write<Value>(change: () => Value): Value {
    return this.#db.transaction(change).immediate();
  }

  /** The change number up to which the index holds the home. */
  get progress(): number {
    return this.#sql('SELECT change FROM progress').pluck().get() as number;
  }

  set progress(change: number) {
    this.#sql('UPDATE progress SET change = ?').run(change);
  }

  clear(): void {
    this.#db.exec(
      "DELETE FROM agents; INSERT INTO words (words) VALUES ('delete-all'); UPDATE progress SET change = 0",
    );
  }

  /** Returns the agent's number. */
  saveAgent(agent: Agent, folder: string, outcome: string): number {
    const sql = `INSERT INTO agents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
      model = excluded.model, outcome = excluded.outcome, active_at = excluded.active_at, cost = excluded.cost,
      worked = excluded.worked RETURNING number`;
    const { id, chatId, role, model, activeAt, usage, workedMs } = agent;
    // A CSV job's usage is that of its workers, which have rows of their own.
    const cost = agent.hasUnlisted ? 0 : usage.costUsd;
    const values = [id, chatId, folder, role, model, outcome, activeAt, cost, workedMs];
    return this.#sql(sql).pluck().get(values) as number;
  }

  addText(agent: number, entry: number, text: string): void {
    this.#sql(`INSERT INTO words (rowid, text) VALUES (? << ${ENTRY_BITS} | ?, ?)`).run(agent, entry, text);
  }

  dropEntry(agentId: string, entry: number): void {
    const sql = `DELETE FROM words WHERE rowid = (SELECT number << ${ENTRY_BITS} | ? FROM agents WHERE id = ?)`;
    this.#sql(sql).run(entry, agentId);
  }

  dropAgent(id: string): void {
    const number = this.#sql('DELETE FROM agents WHERE id = ? RETURNING number').pluck().get(id);
    const sql = `DELETE FROM words WHERE rowid >= @number << ${ENTRY_BITS} AND rowid < (@number + 1) << ${ENTRY_BITS}`;
    if (number) this.#sql(sql).run({ number });
  }

  agentsOf(chatId: string, limit: number): string[] {
    return this.#sql('SELECT id FROM agents WHERE chat_id = ? LIMIT ?').pluck().all(chatId, limit) as string[];
  }

  /** The newest agent under that number that passes the filters. */
  agentBefore(before: number, filters: TraceFilters): Found | undefined {
    const sql = `SELECT number, id FROM agents WHERE number < @before AND ${FILTERED} ORDER BY number DESC LIMIT 1`;
    return this.#sql(sql).get({ before, ...bound(filters) }) as Found | undefined;
  }

  /** The newest entry that has all the phrases, among those of agents up to that number. */
  matchUpTo(number: number, phrases: string[]): { number: number; entry: number } | undefined {
    const sql = `SELECT rowid >> ${ENTRY_BITS} AS number, rowid & ((1 << ${ENTRY_BITS}) - 1) AS entry FROM words
      WHERE words MATCH ? AND rowid < (? + 1) << ${ENTRY_BITS} ORDER BY rowid DESC LIMIT 1`;
    const quoted = phrases.map((phrase) => `"${phrase.replaceAll('"', '""')}"`).join(' ');
    return this.#sql(sql).get(quoted, number) as { number: number; entry: number } | undefined;
  }

  groups(by: 'role' | 'model', filters: TraceFilters): TraceGroup[] {
    const sql = `SELECT ${by} AS name, count(*) AS agents, sum(outcome = 'completed') AS completed,
        sum(outcome IN ('completed', 'failed')) AS judged, iif(count(cost) = count(*), sum(cost), NULL) AS costUsd,
        total(worked) AS workedMs
      FROM agents WHERE ${FILTERED} GROUP BY name ORDER BY agents DESC, name`;
    return this.#sql(sql).all(bound(filters)) as TraceGroup[];
  }

  close(): void {
    this.#db.close();
  }
}
