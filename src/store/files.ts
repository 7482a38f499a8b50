import type { Attachment } from '../protocol/record.ts';
import { type Connection, newId } from './database.ts';

type Kind = 'file' | 'executable' | 'link';

/** One write by a file tool, a merge or an undo. `before` is null for a new file. */
export interface Edit {
  id: number;
  agentId: string;
  path: string;
  before: Buffer | null;
  after: Buffer | null;
  kinds?: { before?: Kind; after?: Kind };
  via: 'tool' | 'merge' | 'undo';
  undone: boolean;
}

const SELECT_EDITS = `
  SELECT id, agent_id AS agentId, path, kinds, via, undone, (SELECT content FROM blobs WHERE hash = before) AS before,
    (SELECT content FROM blobs WHERE hash = after) AS after
  FROM edits`;

/** File versions and attachments. Equal content is stored once, and a trigger drops it with its last use. */
export class Files {
  constructor(private readonly db: Connection) {}

  #blob(content: Buffer | null): string | null {
    if (!content) return null;
    // Loaded here, since a run that writes no file never needs it.
    const hash = process.getBuiltinModule('node:crypto').hash('sha256', content, 'base64url');
    this.db.run('INSERT OR IGNORE INTO blobs VALUES (?, ?)', hash, content);
    return hash;
  }

  keepEdit(chatId: string, { agentId, path, before, after, kinds, via }: Omit<Edit, 'id' | 'undone'>): number {
    const id = this.db.nextChange();
    const values = [id, chatId, agentId, path, this.#blob(before), this.#blob(after)];
    this.db.run('INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)', ...values, JSON.stringify(kinds) ?? null, via);
    return id;
  }

  markUndone(id: number): void {
    this.db.run('UPDATE edits SET undone = 1 WHERE id = ?', id);
  }

  #select(where: string, ...values: unknown[]): Edit[] {
    return this.db
      .all<Omit<Edit, 'kinds'> & { kinds: string | null }>(`${SELECT_EDITS} WHERE ${where}`, ...values)
      .map((row) => ({ ...row, kinds: row.kinds ? JSON.parse(row.kinds) : undefined, undone: Boolean(row.undone) }));
  }

  /** The agents whose file tools have written the path, each with its latest edit. */
  editors(path: string): Map<string, number> {
    const sql = "SELECT agent_id, max(id) AS id FROM edits WHERE path = ? AND via = 'tool' GROUP BY agent_id";
    return new Map(this.db.all<{ agent_id: string; id: number }>(sql, path).map((row) => [row.agent_id, row.id]));
  }

  /** The paths in a folder that file tools have written. */
  writtenIn(folder: string): string[] {
    // `0` is the character after `/`.
    const sql = "SELECT DISTINCT path FROM edits WHERE path > ? AND path < ? AND via = 'tool'";
    return this.db.all<{ path: string }>(sql, `${folder}/`, `${folder}0`).map(({ path }) => path);
  }

  lastEdit(path: string): Edit | undefined {
    return this.#select("path = ? AND via != 'undo' ORDER BY id DESC LIMIT 1", path)[0];
  }

  edits(chatId: string, agentId: string): Edit[] {
    return this.#select('chat_id = ? AND agent_id = ? ORDER BY id', chatId, agentId);
  }

  /** Stores an upload. It belongs to no chat until a message claims it. */
  upload(name: string, mediaType: string, content: Buffer): Attachment {
    const id = newId();
    this.db.run(
      'INSERT INTO attachments VALUES (?, NULL, ?, ?, ?, ?)',
      id,
      name,
      mediaType,
      this.#blob(content),
      Date.now(),
    );
    return { id, name, mediaType, size: content.length };
  }

  claim(id: string, chatId: string): void {
    this.db.run('UPDATE attachments SET chat_id = ? WHERE id = ? AND chat_id IS NULL', chatId, id);
  }

  /** Drops uploads from before that time that no message has claimed. */
  dropUnclaimed(before: number): void {
    this.db.run('DELETE FROM attachments WHERE chat_id IS NULL AND created_at < ?', before);
  }

  attachment(id: string): (Attachment & { content: Buffer }) | undefined {
    return this.db.get(
      `SELECT id, name, media_type AS mediaType, length(content) AS size, content
       FROM attachments JOIN blobs ON hash = blob WHERE id = ?`,
      id,
    );
  }
}
