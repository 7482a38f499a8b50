import type { EntryOf } from '../protocol/record.ts';
import type { Connection } from './database.ts';

/** An entry without its long text: enough to tell when things happened. */
export type Mark =
  | EntryOf<'step' | 'start' | 'call'>
  | Omit<EntryOf<'result'>, 'text' | 'reports'>
  | Omit<EntryOf<'message'>, 'text' | 'reports'>
  | Omit<EntryOf<'ending'>, 'result' | 'facts'>;

export function marksOf(db: Connection, agentId: string): Mark[] {
  const sql = `SELECT id, kind, at, json_remove(body, '$.text', '$.reports', '$.result', '$.facts', '$.opaque') AS body
    FROM entries WHERE agent_id = ? AND kind IN ('step', 'start', 'call', 'result', 'message', 'ending') ORDER BY id`;
  return db
    .all<Pick<Mark, 'id' | 'kind' | 'at'> & { body: string }>(sql, agentId)
    .map(({ id, kind, at, body }) => Object.assign(JSON.parse(body), { id, kind, at, agentId }));
}

/** The files that changed while its commands ran, as each of its runs noted them. */
export function unattributedOf(
  db: Connection,
  agentId: string,
): NonNullable<EntryOf<'ending'>['facts']['unattributed']> {
  const sql = "SELECT body -> '$.facts.unattributed' AS files FROM entries WHERE agent_id = ? AND kind = 'ending'";
  return db.all<{ files: string | null }>(sql, agentId).flatMap(({ files }) => JSON.parse(files ?? '[]'));
}
