import { lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { expireHistory } from '../history/sweep.ts';
import { scratchOfAgent } from '../settings/home.ts';
import { exchangesBefore, hasEnded, neededUpTo, removeExchange, subAgentsAfter } from '../store/retention.ts';
import type { SearchIndex } from '../store/search.ts';
import { DAY_MS } from '../time/day.ts';
import type { App } from './types.ts';

const BATCH = 50;
/** Long output of a command, and a result that did not fit the window. All else in a scratch folder is the agent's work. */
const SPILLED = /^((output|background)-\w+\.log|entry-\d+\.txt)$/;

async function removeSpilled({ records }: App['store'], folder: string, before: number): Promise<void> {
  // A command could have put a link in its folder's place.
  if (!(await lstat(folder).catch(() => undefined))?.isDirectory()) return;
  for (const name of (await readdir(folder)).filter((each) => SPILLED.test(each))) {
    // A message is kept, and so is the file that its excerpt points to.
    if (records.get(Number(/^entry-(\d+)/.exec(name)?.[1] ?? 0))?.kind === 'message') continue;
    const stats = await lstat(join(folder, name)).catch(() => undefined);
    if (stats?.isFile() && stats.mtimeMs < before) await rm(join(folder, name), { force: true });
  }
}

/**
 * Removes old tool input and output of sub-agents that have ended, then old snapshots, and lets other work in between
 * batches. It begins after the agent `from`. If it is cut short, it returns the `from` with which to go on.
 */
export async function sweep(
  { home, store, settings, onError }: App,
  index: SearchIndex | undefined,
  signal: AbortSignal,
  from = '',
): Promise<string | undefined> {
  const daysByChat = new Map<string, number>();

  /** NaN for `always`, and where the settings cannot be read. */
  function readDays(chatId: string): number {
    try {
      const chat = store.chats.get(chatId);
      return Number(chat && settings(chat.folder, chat.settings).get('retention.days'));
    } catch (error) {
      onError(error, `Retention skips chat ${chatId}`);
      return Number.NaN;
    }
  }

  function daysOf(chatId: string): number {
    const days = daysByChat.get(chatId) ?? readDays(chatId);
    daysByChat.set(chatId, days);
    return days;
  }

  function isOver(id: string, before: number): boolean {
    const agent = store.agents.get(id);
    return agent !== undefined && hasEnded(agent) && agent.createdAt < before;
  }

  async function sweepAgent(id: string, chatId: string, days: number): Promise<void> {
    const before = Date.now() - days * DAY_MS;
    if (!isOver(id, before)) return;
    const next = (after: number, limit: number) =>
      exchangesBefore(store, id, before, { after, limit, spared: neededUpTo(store, id) });
    // A fork's history may name the agent's spilled files too.
    if (!neededUpTo(store, id)) await removeSpilled(store, scratchOfAgent(home, chatId, id), before);
    for (let after = 0; !signal.aborted && next(after, 1).length > 0; ) {
      // With the write lock held, no process can resume the agent or fork it between this check and the removal.
      store.db.begin();
      if (!isOver(id, before)) return;
      const exchanges = next(after, BATCH);
      // The index goes first: after a crash, the next sweep finds only what the record still has.
      index?.write(() => {
        for (const { call, result } of exchanges)
          for (const entry of [call, result]) if (entry) index.dropEntry(id, entry.id);
      });
      for (const exchange of exchanges) removeExchange(store, chatId, exchange, days);
      await store.db.committed();
      after = exchanges.at(-1)?.result.id ?? Infinity;
    }
  }

  // Overwrites the pages that the sweep frees.
  store.db.get('PRAGMA secure_delete = ON');
  for (let done = from; ; ) {
    const agents = subAgentsAfter(store, done, BATCH);
    if (agents.length === 0) {
      await expireHistory(home, store, daysOf, signal);
      return signal.aborted ? done : undefined;
    }
    for (const { id, chatId } of agents) {
      const days = daysOf(chatId);
      if (days) await sweepAgent(id, chatId, days);
      if (signal.aborted) return done;
      done = id;
      await breathe();
      if (signal.aborted) return done;
    }
  }
}
