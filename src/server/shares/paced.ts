import { setTimeout as sleep } from 'node:timers/promises';
import type { SharedChat } from '../../protocol/api/shares.ts';
import { Shares } from '../../store/shares.ts';
import { chatOf, type Site } from '../context.ts';
import { snapshotOf } from './snapshot.ts';

/** After each snapshot, the next waits this many times as long as it took. */
const REST = 3;
/** A snapshot may be large, and a secret can become known with no sign here, as from a new MCP server's file. */
const KEEP_MS = 30_000;

/**
 * Gives the snapshot that a link's token opens, as of the call or later. Anyone with a link may ask without end, so
 * snapshots are made one at a time, with rests, and readers share them.
 */
export function pacedSnapshots(site: Site): (token: string) => Promise<SharedChat | undefined> {
  const { app } = site;
  const { store } = app;
  const shares = new Shares(store.db);
  let queue: Promise<unknown> = Promise.resolve();
  let restsUntil = 0;
  let last: { link: string; stamp: string; begunAt: number; chat: SharedChat } | undefined;
  const expiry = setTimeout(() => {
    last = undefined;
  }, KEEP_MS).unref();

  function stampOf(chatId: string, change: number): string {
    const live = store.agents.unfinished(chatId).map(({ id, state }) => [state, app.draft(id)?.text.length]);
    return JSON.stringify([change, live, app.secrets()]);
  }

  async function take(token: string, askedAt: number): Promise<SharedChat | undefined> {
    const share = shares.withToken(token);
    if (!share) return undefined;
    const link = `${token} ${share.paths}`;
    const stamp = store.db.snapshot((change) => stampOf(share.chatId, change));
    const begunAt = performance.now();
    if (last?.link === link && (last.begunAt >= askedAt || last.stamp === stamp)) return last.chat;
    if (begunAt < restsUntil) return sleep(restsUntil - begunAt).then(() => take(token, askedAt));
    try {
      last = { link, stamp, begunAt, chat: await snapshotOf(site, chatOf(site, share.chatId), share.paths) };
      expiry.refresh();
    } catch (error) {
      // A chat that is deleted meanwhile takes its link with it.
      if (shares.withToken(token)) throw error;
    } finally {
      restsUntil = performance.now() + REST * (performance.now() - begunAt);
    }
    // The link may have been revoked meanwhile, or set to show less.
    return take(token, askedAt);
  }

  return async (token) => {
    if (!shares.withToken(token)) return undefined;
    const askedAt = performance.now();
    const taken = queue.then(() => take(token, askedAt));
    queue = taken.catch(() => {});
    return taken;
  };
}
