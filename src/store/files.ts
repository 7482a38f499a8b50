import type { Via } from '../protocol/changes.ts';
import type { Attachment } from '../protocol/record.ts';
import { mapPaced } from '../time/pace.ts';
import { Blobs } from './blobs.ts';
import { type Connection, newId } from './database.ts';

type Kind = 'file' | 'executable' | 'link';

/** One change of one file. `before` is null for a new file, and `after` for a deleted one. */
export interface Edit {
  id: number;
  agentId: string;
  /** The entry that it was made for: a call, or the note of a durable step. An undo or a rewind has a number of its own. */
  call?: number;
  path: string;
  before: Buffer | null;
  after: Buffer | null;
  kinds?: { before?: Kind; after?: Kind };
  modes?: { before?: number; after?: number };
  /** How many of the folders above a new file were made for it. */
  newFolders?: number;
  via: Via;
  /** It was found after a command, and may be what the user or another agent saved meanwhile. */
  uncertain?: boolean;
  undone: boolean;
}

/** An edit with hashes in place of its contents, which may be large. */
export interface ListedEdit extends Omit<Edit, 'before' | 'after'> {
  before: string | null;
  after: string | null;
}

type Row = Omit<ListedEdit, 'kinds' | 'modes' | 'newFolders'> & Record<'kinds' | 'modes', string | null>;

const SELECT_EDITS =
  'SELECT id, agent_id AS agentId, call, path, kinds, modes, via, uncertain, undone, before, after FROM edits';

/** It holds what an edit did beside the file's content and kind. */
const modesColumn = ({ modes, newFolders }: Pick<Edit, 'modes' | 'newFolders'>): string | null =>
  modes || newFolders ? JSON.stringify({ ...modes, newFolders }) : null;

function toEdit(row: Row): ListedEdit {
  const { newFolders, ...modes } = JSON.parse(row.modes ?? '{}');
  return {
    ...row,
    call: row.call ?? undefined,
    kinds: row.kinds ? JSON.parse(row.kinds) : undefined,
    modes: Object.keys(modes).length > 0 ? modes : undefined,
    newFolders,
    uncertain: Boolean(row.uncertain),
    undone: Boolean(row.undone),
  };
}

/** File versions and attachments. */
export class Files {
  readonly #blobs: Blobs;

  constructor(private readonly db: Connection) {
    this.#blobs = new Blobs(db);
  }

  #blob(content: Buffer | null): string | null {
    return content && this.#blobs.put(content);
  }

  /** Makes the `keepEdit` that follows quick, however large the file is. */
  async stageEdit({ before, after }: Pick<Edit, 'before' | 'after'>): Promise<void> {
    for (const content of [before, after]) if (content) await this.#blobs.stage(content);
  }

  keepEdit(chatId: string, edit: Omit<Edit, 'id' | 'undone'>): number {
    const id = this.db.nextChange();
    this.db.run(
      `INSERT INTO edits (id, chat_id, agent_id, call, path, before, after, kinds, modes, via, uncertain, at)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      id,
      chatId,
      edit.agentId,
      edit.call ?? null,
      edit.path,
      this.#blob(edit.before),
      this.#blob(edit.after),
      JSON.stringify(edit.kinds) ?? null,
      modesColumn(edit),
      edit.via,
      Number(edit.uncertain ?? false),
      Date.now(),
    );
    return id;
  }

  /** `by` is the number of the undo or rewind that took them back. */
  markUndone(ids: number[], by: number): void {
    this.db.run('UPDATE edits SET undone = ? WHERE id IN (SELECT value FROM json_each(?))', by, JSON.stringify(ids));
  }

  /** Lets the edits stand again that this undo or rewind took back. */
  revive(chatId: string, by: number): void {
    this.db.run('UPDATE edits SET undone = 0 WHERE chat_id = ? AND undone = ?', chatId, by);
  }

  /** For edits that were kept and then never written. */
  dropEdits(ids: number[]): void {
    this.db.run('DELETE FROM edits WHERE id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  }

  moveEdits(chatId: string, move: (path: string) => string): void {
    const edits = this.db.all<Pick<Edit, 'id' | 'path'>>('SELECT id, path FROM edits WHERE chat_id = ?', chatId);
    for (const { id, path } of edits) this.db.run('UPDATE edits SET path = ? WHERE id = ?', move(path), id);
  }

  #select(where: string, ...values: unknown[]): ListedEdit[] {
    return this.db.all<Row>(`${SELECT_EDITS} WHERE ${where}`, ...values).map(toEdit);
  }

  /** The agents whose file tools have written the path, each with its latest edit. */
  editors(path: string): Map<string, number> {
    const sql = "SELECT agent_id, max(id) AS id FROM edits WHERE path = ? AND via = 'tool' GROUP BY agent_id";
    return new Map(this.db.all<{ agent_id: string; id: number }>(sql, path).map((row) => [row.agent_id, row.id]));
  }

  latestEdit(): number {
    return this.db.get<{ id: number | null }>('SELECT max(id) AS id FROM edits')?.id ?? 0;
  }

  /** What file tools have written for other chats since an edit. */
  editsOfOtherChats(chatId: string, since: number): Pick<Edit, 'agentId' | 'path'>[] {
    const sql = "SELECT agent_id AS agentId, path FROM edits WHERE id > ? AND chat_id != ? AND via = 'tool'";
    return this.db.all(sql, since, chatId);
  }

  /** The paths in a folder that file tools have written. */
  writtenIn(folder: string): string[] {
    // `0` is the character after `/`.
    const sql = "SELECT DISTINCT path FROM edits WHERE path > ? AND path < ? AND via = 'tool'";
    return this.db.all<{ path: string }>(sql, `${folder}/`, `${folder}0`).map(({ path }) => path);
  }

  /** Who wrote the path last, and what they left there. */
  lastEdit(path: string): Pick<Edit, 'agentId' | 'after'> | undefined {
    const [edit] = this.#select("path = ? AND via NOT IN ('undo', 'rewind', 'revert') ORDER BY id DESC LIMIT 1", path);
    return edit && { agentId: edit.agentId, after: edit.after === null ? null : this.#blobs.get(edit.after) };
  }

  edits(chatId: string, agentId: string, via: Edit['via']): ListedEdit[] {
    return this.#select('chat_id = ? AND agent_id = ? AND via = ? ORDER BY id', chatId, agentId, via);
  }

  /** Oldest first. */
  inChat(chatId: string): ListedEdit[] {
    return this.#select('chat_id = ? ORDER BY id', chatId);
  }

  /** What an agent's commands, hooks and engine have changed since it last completed a task. */
  madeByPrograms(chatId: string, agentId: string): ListedEdit[] {
    const completed = `SELECT id FROM entries WHERE agent_id = @agentId AND kind = 'ending'
      AND body ->> 'state' = 'completed' ORDER BY id DESC LIMIT 1`;
    return this.#select(
      `chat_id = @chatId AND agent_id = @agentId AND via IN ('command', 'hook', 'engine') AND NOT undone
        AND id > coalesce((${completed}), 0) ORDER BY id`,
      { chatId, agentId },
    );
  }

  /** What agents changed between two change numbers, with the merges that their calls made. */
  byAgentsBetween(chatId: string, after: number, before: number): ListedEdit[] {
    const isByAgent = "via IN ('tool', 'command', 'hook', 'engine') OR (via = 'merge' AND call IS NOT NULL)";
    return this.#select(`chat_id = ? AND id > ? AND id < ? AND (${isByAgent}) ORDER BY id`, chatId, after, before);
  }

  /** The undos and reverts after a change number, and what stands of the merges that no agent's call made. */
  byUserSince(chatId: string, change: number): ListedEdit[] {
    const isByUser = "via IN ('undo', 'revert') OR (via = 'merge' AND call IS NULL AND NOT undone)";
    // The plus has SQLite look at the newer edits only, and not at all of the chat's.
    return this.#select(`+chat_id = ? AND id > ? AND (${isByUser}) ORDER BY id`, chatId, change);
  }

  /** In every chat, oldest first. */
  ofPath(path: string, after = 0): ListedEdit[] {
    return this.#select('path = ? AND id > ? ORDER BY id', path, after);
  }

  ofPathInChat(chatId: string, path: string): ListedEdit[] {
    // The plus keeps SQLite on the index of paths.
    return this.#select('path = ? AND +chat_id = ? ORDER BY id', path, chatId);
  }

  /** If a new file is one that the same call took away elsewhere, the edit that did so. */
  removalOf({ agentId, call, after }: ListedEdit): ListedEdit | undefined {
    const where = 'chat_id = (SELECT chat_id FROM agents WHERE id = ?) AND agent_id = ? AND call = ? AND before = ?';
    return this.#select(`${where} AND after IS NULL LIMIT 1`, agentId, agentId, call ?? null, after)[0];
  }

  /** The exact bytes of an edit's `before` or `after`. */
  async content(hash: string | null): Promise<Buffer | null> {
    return hash === null ? null : this.#blobs.load(hash);
  }

  withContents(edits: ListedEdit[]): Promise<Edit[]> {
    // What one edit leaves, the next one finds.
    const loaded = new Map<string | null, Buffer | null>();
    const load = async (hash: string | null): Promise<Buffer | null> => {
      const content = loaded.get(hash) ?? (await this.content(hash));
      loaded.set(hash, content);
      return content;
    };
    return mapPaced(edits, async (edit) => ({
      ...edit,
      before: await load(edit.before),
      after: await load(edit.after),
    }));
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

  /** Replaces an upload's content, and overwrites the old one on disk. */
  rewriteUpload(id: string, content: Buffer): void {
    const old = this.db.get<{ blob: string }>('SELECT blob FROM attachments WHERE id = ?', id);
    this.db.get('PRAGMA secure_delete = ON');
    this.db.run('UPDATE attachments SET blob = ? WHERE id = ?', this.#blob(content), id);
    this.db.run('DELETE FROM blobs WHERE hash IN (SELECT hash FROM unused_blobs WHERE hash = ?)', old?.blob);
  }

  claim(id: string, chatId: string): void {
    this.db.run('UPDATE attachments SET chat_id = ? WHERE id = ? AND chat_id IS NULL', chatId, id);
  }

  /** Drops uploads from before that time that no message has claimed. */
  dropUnclaimed(before: number): void {
    this.db.run('DELETE FROM attachments WHERE chat_id IS NULL AND created_at < ?', before);
  }

  /** Stores a file that belongs to its chat from the start. */
  keepMedia(chatId: string, { content, ...about }: Omit<Attachment, 'id' | 'size'> & { content: Buffer }): Attachment {
    const { id, size } = this.upload(about.name, about.mediaType, content);
    this.claim(id, chatId);
    return { id, ...about, size };
  }

  attachment(id: string): (Attachment & { content: Buffer }) | undefined {
    const sql = 'SELECT name, media_type AS mediaType, blob FROM attachments WHERE id = ?';
    const row = this.db.get<{ name: string; mediaType: string; blob: string }>(sql, id);
    if (!row) return undefined;
    const content = this.#blobs.get(row.blob);
    return { id, name: row.name, mediaType: row.mediaType, size: content.length, content };
  }
}
