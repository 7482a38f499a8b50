import { readdirSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect } from 'vitest';

export async function finish(bench, text, settings) {
  const { id } = await bench.startChat(text, settings);
  await bench.until(id, 'completed');
  return id;
}

/** The chat's agents by name. Its own is `chat`. */
export async function agentsOf(bench, chatId) {
  const agents = await bench.api(`GET /chats/${chatId}/agents`);
  return Object.fromEntries(agents.map((agent) => [agent.parentId ? agent.name : 'chat', agent]));
}

export async function entriesOf(bench, agentId, kind) {
  const { entries } = await bench.api(`GET /agents/${agentId}/record`);
  return entries.filter((entry) => !kind || entry.kind === kind);
}

export const soon = (read) => expect.poll(read, { timeout: 40_000, interval: 200 });

export function withDatabase(path, use) {
  const db = new Sqlite(path);
  try {
    return use(db);
  } finally {
    db.close();
  }
}

export const scratchFiles = (home) =>
  readdirSync(join(home, 'scratch'), { recursive: true })
    .map((name) => join(home, 'scratch', name))
    .filter((path) => statSync(path).isFile());

/** Makes all that the home holds so many days older. */
export function age(home, days, files = []) {
  const ms = days * 86_400_000;
  withDatabase(join(home, 'coppice.db'), (db) => {
    db.exec(`UPDATE entries SET at = at - ${ms}`);
    db.exec(`UPDATE agents SET summary = json_set(summary, '$.createdAt', (summary ->> 'createdAt') - ${ms})`);
  });
  const then = new Date(Date.now() - ms);
  for (const path of files) utimesSync(path, then, then);
}
