import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { call, delegate, hold, setUp } from '../support/coppice.ts';

function statementsOf(db) {
  const lines = ['PRAGMA journal_mode = WAL;', `PRAGMA user_version = ${db.pragma('user_version', { simple: true })};`];
  const parts = db.prepare("SELECT * FROM sqlite_master WHERE sql NOT NULL AND name != 'sqlite_sequence'").all();
  for (const { type, name, sql } of parts) {
    lines.push(`${sql};`);
    if (type !== 'table') continue;
    const columns = db.pragma(`table_info(${name})`).map((column) => `quote("${column.name}")`);
    const rows = db.prepare(`SELECT ${columns.join(" || ', ' || ")} FROM ${name}`).pluck();
    lines.push(...rows.all().map((row) => `INSERT INTO ${name} VALUES (${row});`));
  }
  return lines.join('\n');
}

/** A home with a finished chat and a crashed one, as SQL, and what `show --json` prints of each. */
export async function dumpHome() {
  const held = hold();
  const read = call('read', { path: 'a.txt' });
  const coppice = await setUp({
    files: { 'a.txt': 'alpha\n' },
    agents: {
      FINISHED: [
        { thinking: 'Split it.', ...delegate('WRITER', { continuable: true }) },
        delegate('BROKEN'),
        'All written.',
      ],
      WRITER: [read, call('edit', { path: 'a.txt', old: 'alpha', new: 'beta' }), 'It now says beta. ✓'],
      BROKEN: () => ({ status: 400 }),
      CRASHED: [delegate(['QUICK', 'SLOW'])],
      QUICK: ['Quick answer.'],
      SLOW: [read, held.reply],
    },
  });
  await coppice.run('FINISHED', '--permissions', 'workspace', '--set', 'subagents.parallel=3').exited;
  const run = coppice.run('CRASHED');
  await Promise.all([held.reached, run.event({ name: 'QUICK', state: 'completed' })]);
  run.signal('SIGKILL');
  await run.exited;

  const shown = await Promise.all((await coppice.json('list')).map(({ id }) => coppice.show(id)));
  const db = new Sqlite(join(coppice.home, 'coppice.db'));
  db.exec("UPDATE chats SET holder = json_set(holder, '$.stamp', 'gone') WHERE holder IS NOT NULL");
  const sql = statementsOf(db);
  db.close();
  const portable = (text) =>
    `${text.replaceAll(coppice.root, '{{ROOT}}').replaceAll(coppice.server.origin, 'http://localhost')}\n`;
  return { sql: portable(sql), json: portable(JSON.stringify(shown, null, 2)) };
}
