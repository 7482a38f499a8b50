import type { Via } from '../protocol/changes.ts';
import { clip } from '../protocol/format.ts';
import type { Connection } from './database.ts';
import type { Masks } from './masks.ts';

/** A stretch of time in which an agent's program may change a folder. It is on record until its changes are. */
export interface Span {
  id: number;
  chatId: string;
  folder: string;
  agentId: string;
  call: number;
  via: Via;
  command: string;
  begunAt: number;
  /** The change number of the snapshot that it starts from, once that has been taken. */
  snapshot?: number;
  /** Its call has returned and left it running. */
  background?: boolean;
  endedAt?: number;
  /** The lease on its chat has changed hands since it began. */
  isOrphan: boolean;
}

const COMMAND_CHARS = 4000;

export class Spans {
  constructor(
    private readonly db: Connection,
    private readonly masks: Masks,
  ) {}

  open({ chatId, folder, ...body }: Omit<Span, 'id' | 'isOrphan'>): number {
    const id = this.db.nextChange();
    const sql = 'INSERT INTO spans SELECT ?, id, fence, ?, ? FROM chats WHERE id = ?';
    this.db.run(sql, id, folder, this.#toJson(body), chatId);
    return id;
  }

  update(id: number, changes: Partial<Span>): void {
    this.db.run('UPDATE spans SET body = json_patch(body, ?) WHERE id = ?', this.#toJson(changes), id);
  }

  #toJson({ command, ...rest }: Partial<Span>): string {
    return JSON.stringify({ ...rest, command: command && clip(this.masks.output(command), COMMAND_CHARS) });
  }

  close(id: number): void {
    this.db.run('DELETE FROM spans WHERE id = ?', id);
  }

  #select(where: string, value: string): Span[] {
    const sql = `SELECT spans.id, chat_id AS chatId, spans.folder, spans.fence != chats.fence AS isOrphan, body
      FROM spans JOIN chats ON chats.id = chat_id WHERE ${where} ORDER BY spans.id`;
    return this.db
      .all<Span & { body: string }>(sql, value)
      .map(({ body, ...row }) => ({ ...JSON.parse(body), ...row, isOrphan: Boolean(row.isOrphan) }));
  }

  folders(): string[] {
    return this.db.all<{ folder: string }>('SELECT DISTINCT folder FROM spans').map(({ folder }) => folder);
  }

  inFolder(folder: string): Span[] {
    return this.#select('spans.folder = ?', folder);
  }

  inChat(chatId: string): Span[] {
    return this.#select('chat_id = ?', chatId);
  }
}
