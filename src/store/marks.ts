import type { EntryOf } from '../protocol/record.ts';
import type { Database } from './database.ts';

/** An entry without its long text: enough to tell when things happened. */
export type Mark =
  | EntryOf<'step' | 'start' | 'call'>
  | Omit<EntryOf<'result'>, 'text' | 'reports'>
  | Omit<EntryOf<'message'>, 'text' | 'reports'>
  | Omit<EntryOf<'ending'>, 'result' | 'facts'>;

export function marksOf(db: Database, agentId: string): Mark[] {
  const sql = `SELECT id, kind, at, json_remove(body, '$.text', '$.reports', '$.result', '$.facts', '$.opaque') AS body
    FROM entries WHERE agent_id = ? AND kind IN ('step', 'start', 'call', 'result', 'message', 'ending') ORDER BY id`;
  return db
    .all<Pick<Mark, 'id' | 'kind' | 'at'> & { body: string }>(sql, agentId)
    .map(({ id, kind, at, body }) => Object.assign(JSON.parse(body), { id, kind, at, agentId }));
}
