import type { Agent } from '../protocol/agent.ts';
import type { Ending, Entry, EntryBody, EntryOf, Mail, QueuedMail, Report, Rewind } from '../protocol/record.ts';
import { type RecordedTurn, standing, turnsOf } from '../protocol/steps.ts';
import type { Agents } from './agents.ts';
import type { Connection } from './database.ts';
import type { Masks } from './masks.ts';

/** A result as the text entries that hold it, by id, with literal text between them. */
export type ResultParts = (number | string)[];

export type RewindEntry = EntryOf<'rewind'> & { action: Rewind };

interface Row {
  id: number;
  agent_id: string;
  kind: Entry['kind'];
  at: number;
  body: string;
}

export interface Page {
  /** Entry ids, both exclusive. */
  after?: number;
  before?: number;
  limit?: number;
  /** Take the last `limit` entries of the range, not the first. */
  tail?: boolean;
}

const RECENT_CHATS = 20;

/** Records and inboxes. A result is stored once, as its agent's text; endings and reports point to it. */
export class Records {
  constructor(
    private readonly db: Connection,
    private readonly masks: Masks,
    private readonly agents: Agents,
    private readonly onAppended: (entry: Entry) => void,
  ) {}

  /** An entry that carries reports takes them out of the inbox, so each is read exactly once. */
  append<Body extends EntryBody>(agentId: string, body: Body): Body & Entry {
    const reports = 'reports' in body ? body.reports?.map((report) => report.id) : undefined;
    for (const report of reports ?? []) this.withdrawReport(report);
    return this.#insert(agentId, this.masks.entry(body), { reports });
  }

  end(agentId: string, ending: Ending, given: ResultParts): EntryOf<'ending'> {
    const parts = given.map((part) => (typeof part === 'string' ? this.masks.words(part) : part));
    const result = parts.every((part, index) => part === given[index]) ? ending.result : this.resultText(parts);
    return this.#insert(agentId, this.masks.entry({ kind: 'ending', ...ending, result }), { result: parts });
  }

  #insert<Body extends EntryBody>(agentId: string, body: Body, pointers: object): Body & Entry {
    const entry = { id: this.db.nextChange(), agentId, at: Date.now(), ...body } as Body & Entry;
    const stored = JSON.stringify({ ...body, kind: undefined, ...pointers });
    this.db.run('INSERT INTO entries VALUES (?, ?, ?, ?, ?)', entry.id, agentId, body.kind, entry.at, stored);
    this.onAppended(entry);
    return entry;
  }

  #toEntry = (row: Row): Entry => {
    const entry = { id: row.id, agentId: row.agent_id, at: row.at, kind: row.kind, ...JSON.parse(row.body) };
    if (entry.reports) entry.reports = entry.reports.map((id: number) => this.report(id));
    if (row.kind === 'ending') entry.result = this.resultText(entry.result);
    return entry;
  };

  resultText(parts: ResultParts): string {
    return parts.map((part) => (typeof part === 'string' ? part : (this.get(part) as EntryOf<'text'>).text)).join('');
  }

  get(id: number): Entry | undefined {
    const row = this.db.get<Row>('SELECT * FROM entries WHERE id = ?', id);
    return row && this.#toEntry(row);
  }

  report(endingId: number): Report {
    const ending = this.get(endingId) as EntryOf<'ending'>;
    return toReport(this.agents.get(ending.agentId) as Agent, ending);
  }

  /** An agent's own entries, oldest first. */
  page(agentId: string, { after = 0, before = Infinity, limit = -1, tail = false }: Page = {}): Entry[] {
    const sql = `SELECT * FROM entries WHERE agent_id = ? AND id > ? AND id < ? ORDER BY id ${tail ? 'DESC' : ''} LIMIT ?`;
    const entries = this.db.all<Row>(sql, agentId, after, before, limit).map(this.#toEntry);
    return tail ? entries.reverse() : entries;
  }

  /** The entries of the whole home, oldest first. */
  after(id: number, limit: number): Entry[] {
    return this.db.all<Row>('SELECT * FROM entries WHERE id > ? ORDER BY id LIMIT ?', id, limit).map(this.#toEntry);
  }

  /** The entries of a chat's agents, but for unlisted ones, oldest first. */
  inChat(chatId: string, after: number, limit: number): Entry[] {
    const sql = `SELECT entries.* FROM entries CROSS JOIN agents ON agents.id = agent_id
      WHERE entries.id > ? AND chat_id = ? AND NOT unlisted ORDER BY entries.id LIMIT ?`;
    return this.db.all<Row>(sql, after, chatId, limit).map(this.#toEntry);
  }

  /** What the user has last written to the chats of a folder, newest first. */
  typedIn(folder: string, limit: number): string[] {
    const sql = `SELECT coalesce(body ->> 'typed', body ->> 'text') AS text FROM entries
      WHERE agent_id IN (SELECT id FROM chats WHERE folder = ? AND starter IS NULL ORDER BY updated_at DESC LIMIT ?)
      AND kind = 'message' AND body ->> 'from' = 'user' ORDER BY id DESC LIMIT ?`;
    return this.db.all<{ text: string }>(sql, folder, RECENT_CHATS, limit).map(({ text }) => text);
  }

  /** An agent's own entries as they stood at `until`, without those that a rewind has abandoned. */
  standing(agentId: string, until = Infinity): Entry[] {
    return standing(this.page(agentId, { before: until + 1 }));
  }

  /** The same, after those that it carries as a fork. */
  history(agentId: string, until = Infinity): Entry[] {
    return standing(this.#withCarried(agentId, until));
  }

  #withCarried(agentId: string, until: number): Entry[] {
    const { fork } = this.agents.launch(agentId);
    const own = this.page(agentId, { before: until + 1 });
    return fork ? [...this.#withCarried(fork.agent, fork.until), ...own] : own;
  }

  /** What the user knows as its conversation. A forked chat has what it carries, but a sub-agent begins with its task. */
  conversation({ id, parentId }: Pick<Agent, 'id' | 'parentId'>, until = Infinity): Entry[] {
    return parentId ? this.standing(id, until) : this.history(id, until);
  }

  turns(agent: Pick<Agent, 'id' | 'parentId'>): RecordedTurn[] {
    return turnsOf(this.conversation(agent));
  }

  /** The rewinds that the user has made in a chat, oldest first. */
  rewinds(chatId: string): RewindEntry[] {
    const sql = `SELECT entries.* FROM agents CROSS JOIN entries ON agent_id = agents.id
      WHERE chat_id = ? AND kind = 'rewind' AND body -> 'action' IS NOT NULL ORDER BY entries.id`;
    return this.db.all<Row>(sql, chatId).map(this.#toEntry) as RewindEntry[];
  }

  post(agentId: string, given: Mail): QueuedMail {
    const mail = this.masks.mail(given);
    const id = this.db.nextChange();
    const body = JSON.stringify({ ...mail, reports: undefined });
    this.db.run('INSERT INTO inbox VALUES (?, ?, ?, ?)', id, agentId, mail.reports?.[0]?.id ?? null, body);
    return { ...mail, id };
  }

  inbox(agentId: string): QueuedMail[] {
    const sql = 'SELECT id, report, body FROM inbox WHERE agent_id = ? ORDER BY id';
    return this.db.all<{ id: number; report: number | null; body: string }>(sql, agentId).map((row) => ({
      ...JSON.parse(row.body),
      id: row.id,
      ...(row.report && { reports: [this.report(row.report)] }),
    }));
  }

  /** The inbox without its reports, which are costly to read. */
  letters(agentId: string): QueuedMail[] {
    const sql = 'SELECT id, body FROM inbox WHERE agent_id = ? AND report IS NULL ORDER BY id';
    return this.db.all<{ id: number; body: string }>(sql, agentId).map(({ id, body }) => ({ ...JSON.parse(body), id }));
  }

  withdrawMail(id: number): void {
    this.db.run('DELETE FROM inbox WHERE id = ?', id);
  }

  /** Returns whether it was still unread. */
  withdrawReport(endingId: number): boolean {
    return this.db.run('DELETE FROM inbox WHERE report = ?', endingId).changes > 0;
  }

  /** Stores a system prompt and tool list, once for each chat, and returns its id. */
  savePrefix(chatId: string, prefix: object): string {
    const body = JSON.stringify(this.masks.prefix(prefix));
    const known = this.db.get<{ id: number }>('SELECT id FROM prefixes WHERE chat_id = ? AND body = ?', chatId, body);
    const sql = 'INSERT INTO prefixes (chat_id, body) VALUES (?, ?)';
    return String(known?.id ?? this.db.run(sql, chatId, body).lastInsertRowid);
  }

  prefix(id: string): string {
    return this.db.get<{ body: string }>('SELECT body FROM prefixes WHERE id = ?', Number(id))?.body ?? '';
  }
}

export function toReport({ id, name, nickname }: Agent, ending: EntryOf<'ending'>): Report {
  const { state, reason, detail, result, facts } = ending;
  return { id: ending.id, agent: { id, name, nickname }, state, reason, detail, result, facts };
}
