import type { Answer, Approval } from '../protocol/chat.ts';
import type { Database } from './database.ts';

export class Approvals {
  constructor(
    private readonly db: Database,
    private readonly onSaved: (approval: Approval) => void,
  ) {}

  #select(where: string, ...values: unknown[]): Approval[] {
    return this.db
      .all<{ body: string; answer: string | null }>(`SELECT body, answer FROM approvals WHERE ${where}`, ...values)
      .map(({ body, answer }) => ({ ...JSON.parse(body), ...(answer && { answer: JSON.parse(answer) }) }));
  }

  /** `key` names the question, so that the same call finds it again after a restart. */
  create(key: string, approval: Approval): void {
    const values = [approval.id, approval.chatId, key, JSON.stringify(approval), this.db.nextChange()];
    this.db.run('INSERT INTO approvals (id, chat_id, key, body, change) VALUES (?, ?, ?, ?, ?)', ...values);
    this.onSaved(approval);
  }

  answer(approval: Approval, answer: Answer): void {
    const values = [JSON.stringify(answer), this.db.nextChange(), approval.id];
    this.db.run('UPDATE approvals SET answer = ?, change = ? WHERE id = ?', ...values);
    this.onSaved({ ...approval, answer });
  }

  get(id: string): Approval | undefined {
    return this.#select('id = ?', id)[0];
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

  changedSince(change: number): Approval[] {
    return this.#select('change > ? ORDER BY change', change);
  }
}
