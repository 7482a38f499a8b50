import type { Effect } from '../protocol/access.ts';
import type { Answer, Approval, Chat } from '../protocol/chat.ts';
import type { Connection } from './database.ts';
import type { Masks } from './masks.ts';

/** How long a tool call waited for the user. */
export interface ApprovalWait {
  call: number;
  /** Null while it is unanswered. */
  until: number | null;
  effect: Effect;
}

export class Approvals {
  constructor(
    private readonly db: Connection,
    private readonly masks: Masks,
    private readonly onSaved: (approval: Approval) => void,
  ) {}

  #select(where: string, ...values: unknown[]): Approval[] {
    return this.db
      .all<{ body: string; answer: string | null }>(
        `SELECT json_remove(body, '$.answeredAt') AS body, answer FROM approvals WHERE ${where}`,
        ...values,
      )
      .map(({ body, answer }) => ({ ...JSON.parse(body), ...(answer && { answer: JSON.parse(answer) }) }));
  }

  /** `key` names the question, so that the same call finds it again after a restart. Gives it as it is stored. */
  create(key: string, given: Approval): Approval {
    const approval = { ...given, question: this.masks.question(given.question) };
    const values = [
      approval.id,
      approval.chatId,
      this.masks.words(key),
      JSON.stringify(approval),
      this.db.nextChange(),
    ];
    this.db.run('INSERT INTO approvals (id, chat_id, key, body, change) VALUES (?, ?, ?, ?, ?)', ...values);
    this.onSaved(approval);
    return approval;
  }

  answer(approval: Approval, answer: Answer): void {
    const sql = "UPDATE approvals SET answer = ?, change = ?, body = json_set(body, '$.answeredAt', ?) WHERE id = ?";
    this.db.run(sql, JSON.stringify(answer), this.db.nextChange(), Date.now(), approval.id);
    this.onSaved({ ...approval, answer });
  }

  get(id: string): Approval | undefined {
    return this.#select('id = ?', id)[0];
  }

  /** The call that a tool's approval is about, with which its key begins. */
  callOf(id: string): number {
    return (
      this.db.get<{ call: number }>('SELECT CAST(key AS INTEGER) AS call FROM approvals WHERE id = ?', id)?.call ?? 0
    );
  }

  latest(chatId: string, key: string): Approval | undefined {
    return this.#select('chat_id = ? AND key = ? ORDER BY rowid DESC LIMIT 1', chatId, key)[0];
  }

  /** Oldest first, in one chat or in all. */
  pending(chatId?: string): Approval[] {
    return chatId
      ? this.#select('chat_id = ? AND answer IS NULL ORDER BY rowid', chatId)
      : this.#select('answer IS NULL ORDER BY rowid');
  }

  /** Those that the user allowed for the rest of the chat. */
  standing(chatId: string): Approval[] {
    return this.#select("chat_id = ? AND answer ->> 'verdict' IN ('chat', 'project')", chatId);
  }

  /** How many of the latest turn's requests nobody was there to answer. */
  unansweredIn({ id, turn }: Chat): number {
    const sql = `SELECT count(*) AS count FROM approvals
      WHERE chat_id = ? AND answer ->> 'verdict' = 'unanswered' AND body ->> 'createdAt' >= ?`;
    return this.db.get<{ count: number }>(sql, id, turn.startedAt)?.count ?? 0;
  }

  /** The key of a tool's approval begins with its call. */
  waitsIn(chatId: string): ApprovalWait[] {
    const sql = `SELECT CAST(key AS INTEGER) AS call, body ->> 'answeredAt' AS until,
      body ->> '$.question.intent.effect' AS effect FROM approvals WHERE chat_id = ? AND effect IS NOT NULL ORDER BY rowid`;
    return this.db.all(sql, chatId);
  }

  changedSince(change: number): Approval[] {
    return this.#select('change > ? ORDER BY change', change);
  }
}
