import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { ShareOptions } from '../../protocol/api/shares.ts';
import type { Chat } from '../../protocol/chat.ts';
import type { Share } from '../../store/shares.ts';
import { requireChat, type Site } from '../context.ts';
import { HttpError } from '../errors.ts';
import type { Snapshot, SnapshotRequest } from './read-chat.ts';

const LIMIT_MB = 100;
/** After each snapshot, the next waits this many times as long as it took. */
const REST = 3;
/** A snapshot may be large, and a secret can become known with no sign here, as from a new MCP server's file. */
const KEEP_MS = 30_000;

/** Every secret that the server knows for this chat. */
async function knownSecrets({ app, credentials }: Site, chat: Chat): Promise<string[]> {
  const inSetup = await Promise.all(app.features.map((feature) => feature.secretsIn?.(app, chat.folder) ?? []));
  const settings = app.settings(chat.folder, chat.settings);
  app.models.providers(settings); // The keys of providers that only this chat's settings name become known.
  const webhook = settings.get('notify.webhook');
  return [...app.views.secrets(), ...inSetup.flat(), credentials.token, ...(webhook?.match(/[\w-]{20,}/g) ?? [])];
}

/** Reads and filters a chat in a thread of its own, since one entry may have megabytes and the scan takes seconds. */
export async function takeSnapshot(site: Site, chatId: string, { paths, images }: ShareOptions): Promise<Snapshot> {
  const { app } = site;
  const { home, store } = app;
  const chat = requireChat(site, chatId);
  await app.views.learn(chat.folder);
  const folders = [home, tmpdir(), ...store.chats.folders()];
  const request: SnapshotRequest = {
    home,
    chatId,
    paths,
    images,
    host: { workspace: chat.folder, userHome: homedir(), folders, tops: readdirSync('/') },
    secrets: await knownSecrets(site, chat),
    change: store.db.snapshot((change) => change),
    drafts: Object.fromEntries(store.agents.unfinished(chatId).map(({ id }) => [id, app.draft(id)])),
    limit: LIMIT_MB * 1e6,
  };
  const worker = new Worker(join(site.built, 'share-worker.cjs'), { workerData: request });
  const [snapshot] = await once(worker, 'message');
  if (!snapshot) throw new HttpError(`This chat is past the limit of ${LIMIT_MB} MB for a share.`, 'too_large');
  return snapshot;
}

/**
 * Gives the snapshot that a link's token opens, as of the call or later. Anyone with a link may ask without end, so
 * snapshots are made one at a time, with rests, and readers share them.
 */
export function pacedSnapshots(
  site: Site,
  findShare: (token: string) => Share | undefined,
): (token: string) => Promise<Snapshot | undefined> {
  const { app } = site;
  const { store } = app;
  let queue: Promise<unknown> = Promise.resolve();
  let restsUntil = 0;
  let last: { link: string; stamp: string; begunAt: number; snapshot: Snapshot } | undefined;
  const expiry = setTimeout(() => {
    last = undefined;
  }, KEEP_MS).unref();

  function fingerprint(chatId: string, change: number): string {
    const live = store.agents.unfinished(chatId).map(({ id, state }) => [state, app.draft(id)?.text.length]);
    return JSON.stringify([change, live, app.views.secrets()]);
  }

  async function take(token: string, askedAt: number): Promise<Snapshot | undefined> {
    const share = findShare(token);
    if (!share) return undefined;
    const link = `${share.token} ${share.paths} ${share.images}`;
    const stamp = store.db.snapshot((change) => fingerprint(share.chatId, change));
    const begunAt = performance.now();
    if (last?.link === link && (last.begunAt >= askedAt || last.stamp === stamp)) return last.snapshot;
    if (begunAt < restsUntil) return sleep(restsUntil - begunAt).then(() => take(token, askedAt));
    try {
      last = { link, stamp, begunAt, snapshot: await takeSnapshot(site, share.chatId, share) };
      expiry.refresh();
    } catch (error) {
      // A chat that is deleted meanwhile takes its link with it.
      if (findShare(token)) throw error;
    } finally {
      restsUntil = performance.now() + REST * (performance.now() - begunAt);
    }
    // The link may have been revoked meanwhile, or set to show less.
    return take(token, askedAt);
  }

  return async (token) => {
    if (!findShare(token)) return undefined;
    const askedAt = performance.now();
    const taken = queue.then(() => take(token, askedAt));
    queue = taken.catch(() => {});
    return taken;
  };
}
