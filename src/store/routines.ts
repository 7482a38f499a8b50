import type { Routine } from '../protocol/routines.ts';
import type { Connection } from './database.ts';

export class Routines {
  constructor(private readonly db: Connection) {}

  #select(where: string, ...values: unknown[]): Routine[] {
    const rows = this.db.all<{ body: string }>(`SELECT body FROM routines WHERE ${where}`, ...values);
    return rows.map(({ body }) => JSON.parse(body));
  }

  get(id: string): Routine | undefined {
    return this.#select('id = ?', id)[0];
  }

  all(): Routine[] {
    return this.#select("1 ORDER BY body ->> 'name' COLLATE NOCASE");
  }

  due(now: number): Routine[] {
    return this.#select('next_at <= ?', now);
  }

  save(routine: Routine): void {
    const sql = 'INSERT OR REPLACE INTO routines VALUES (?, ?, ?)';
    this.db.run(sql, routine.id, routine.nextAt ?? null, JSON.stringify(routine));
  }

  delete(id: string): void {
    this.db.run('DELETE FROM routines WHERE id = ?', id);
  }
}
