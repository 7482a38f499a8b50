import type { Connection } from './database.ts';

export interface StoredCheckout<Checkout> {
  /** The agent that it was cut for. */
  owner: string;
  checkout: Checkout;
  /** Whether `checkout.setup` has passed since its files were last put on disk. */
  ready: boolean;
  /** The commit up to which its work is merged. */
  merged?: string;
  /** The files that its merges have left out. */
  skipped: string[];
}

/** Private checkouts. What describes one belongs to the tools, and is only kept here. */
export class Checkouts {
  constructor(private readonly db: Connection) {}

  add(chatId: string, owner: string, checkout: unknown): void {
    this.db.run('INSERT INTO checkouts VALUES (?, ?, ?, 0, NULL)', owner, chatId, JSON.stringify(checkout));
  }

  replace(owner: string, checkout: unknown): void {
    this.db.run('UPDATE checkouts SET body = json_patch(body, ?) WHERE owner = ?', JSON.stringify(checkout), owner);
  }

  #select<Checkout>(where: string, value: string): StoredCheckout<Checkout>[] {
    type Row = { owner: string; body: string; ready: number; merged: string | null };
    return this.db.all<Row>(`SELECT * FROM checkouts WHERE ${where}`, value).map(({ owner, body, ready, merged }) => {
      const { skipped = [], ...checkout } = JSON.parse(body);
      return { owner, checkout, ready: ready === 1, merged: merged ?? undefined, skipped };
    });
  }

  get<Checkout>(owner: string | undefined): StoredCheckout<Checkout> | undefined {
    return owner ? this.#select<Checkout>('owner = ?', owner)[0] : undefined;
  }

  withIndex<Checkout>(index: string): { chatId: string; checkout: Checkout } | undefined {
    const sql = "SELECT owner, chat_id AS chatId FROM checkouts WHERE body ->> 'index' = ?";
    const [row] = this.db.all<{ owner: string; chatId: string }>(sql, index);
    const stored = this.get<Checkout>(row?.owner);
    return row && stored && { chatId: row.chatId, checkout: stored.checkout };
  }

  /** The chats with a checkout of their own that were used last. */
  recentChats(limit: number): string[] {
    const sql = 'SELECT owner FROM checkouts JOIN chats ON chats.id = owner ORDER BY updated_at DESC LIMIT ?';
    return this.db.all<{ owner: string }>(sql, limit).map(({ owner }) => owner);
  }

  /** The newest first, so each comes before the one that it was cut from. */
  inChat<Checkout>(chatId: string): StoredCheckout<Checkout>[] {
    return this.#select('chat_id = ? ORDER BY rowid DESC', chatId);
  }

  /** Differs after any merge or undo of a checkout in the chat. */
  merges(chatId: string): string {
    const sql = 'SELECT group_concat(merged) AS merges FROM checkouts WHERE chat_id = ?';
    return this.db.all<{ merges: string | null }>(sql, chatId)[0]?.merges ?? '';
  }

  setReady(owner: string, ready: boolean): void {
    this.db.run('UPDATE checkouts SET ready = ? WHERE owner = ?', Number(ready), owner);
  }

  setMerged(owner: string, commit: string | undefined, skipped: string[] = []): void {
    const sql = "UPDATE checkouts SET merged = ?, body = json_set(body, '$.skipped', json(?)) WHERE owner = ?";
    this.db.run(sql, commit ?? null, JSON.stringify(skipped), owner);
  }
}
