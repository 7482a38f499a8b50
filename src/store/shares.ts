import type { PathMode } from '../protocol/api/shares.ts';
import type { Connection } from './database.ts';

export interface Share {
  token: string;
  chatId: string;
  paths: PathMode;
}

const SELECT = 'SELECT token, chat_id AS chatId, paths FROM shares';

/** Read-only links. A chat has at most one. */
export class Shares {
  constructor(private readonly db: Connection) {}

  withToken(token: string): Share | undefined {
    return this.db.get(`${SELECT} WHERE token = ?`, token);
  }

  all(): Share[] {
    return this.db.all(SELECT);
  }

  ofChat(chatId: string): Share | undefined {
    return this.db.get(`${SELECT} WHERE chat_id = ?`, chatId);
  }

  /** A chat that has a link keeps its token. */
  save({ token, chatId, paths }: Share): void {
    this.db.begin();
    this.db.run('INSERT OR REPLACE INTO shares VALUES (?, ?, ?)', this.ofChat(chatId)?.token ?? token, chatId, paths);
  }

  revoke(chatId: string): void {
    this.db.run('DELETE FROM shares WHERE chat_id = ?', chatId);
  }
}
