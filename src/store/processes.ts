import type { Job } from '../protocol/chat.ts';
import type { Connection } from './database.ts';
import type { Masks } from './masks.ts';

/** Enough to find a process again after a crash, and never a stranger that has reused its pid. */
export interface ProcessMark {
  pid: number;
  stamp: string;
}

/** Every running command, so that none outlives a crash unseen. Background ones stay listed as jobs. */
export class Processes {
  constructor(
    private readonly db: Connection,
    private readonly masks: Masks,
  ) {}

  add(chatId: string, mark: ProcessMark, job?: Omit<Job, 'id' | 'chatId'>): number {
    const id = this.db.nextChange();
    const stored = job ? JSON.stringify({ id, chatId, ...job, command: this.masks.output(job.command) }) : null;
    this.db.run('INSERT INTO processes VALUES (?, ?, ?, ?, ?)', id, chatId, JSON.stringify(mark), stored, id);
    return id;
  }

  ended(id: number, exit: number | null): void {
    this.db.run('DELETE FROM processes WHERE id = ? AND job IS NULL', id);
    const sql = `UPDATE processes SET mark = NULL, change = ?,
      job = json_set(job, '$.endedAt', CAST(? AS INTEGER), '$.exit', CAST(? AS INTEGER)) WHERE id = ?`;
    this.db.run(sql, this.db.nextChange(), Date.now(), exit, id);
  }

  running(chatId: string): { id: number; mark: ProcessMark }[] {
    return this.db
      .all<{ id: number; mark: string }>(
        'SELECT id, mark FROM processes WHERE chat_id = ? AND mark IS NOT NULL',
        chatId,
      )
      .map(({ id, mark }) => ({ id, mark: JSON.parse(mark) }));
  }

  jobs(chatId: string, changedSince = 0): Job[] {
    const sql = 'SELECT job FROM processes WHERE chat_id = ? AND job IS NOT NULL AND change > ? ORDER BY id';
    return this.db.all<{ job: string }>(sql, chatId, changedSince).map(({ job }) => JSON.parse(job));
  }
}
