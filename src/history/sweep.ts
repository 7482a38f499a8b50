// Keeps the history within its bounds.
import { join } from 'node:path';
import { chatsWithSnapshots, editsBefore, editsOver, expireEdits, repositoryCopies } from '../store/expiry.ts';
import type { Tables } from '../store/store.ts';
import { DAY_MS } from '../time/day.ts';
import { LONGEST_IDLE_MS } from '../tools/checkout/idle.ts';
import { resolveLinks, tryStat } from '../tools/local/paths.ts';
import { ageInMs, discard, namesIn } from '../tools/local/temp.ts';
import { Mirror, mirrorFolder, mirrorsFolder } from './snapshots/mirror.ts';
import { lostRepositoriesFolder } from './snapshots/repository.ts';

const MOST_GIB = 4;
const MOST_MIRRORS = 32;
/** A mirror's links keep the packs that `git gc` has replaced. It is made anew once they take this much. */
const MOST_DROPPED_BYTES = 2 * 2 ** 30;

function droppedBytes(mirror: string): number {
  const packs = join(mirror, 'git/objects/pack');
  const files = namesIn(packs).map((name) => tryStat(join(packs, name)));
  return files.reduce((sum, stats) => sum + (stats?.nlink === 1 ? stats.size : 0), 0);
}

/** One that holds the "before" of a command stays, however long ago that was killed. */
async function removeMirror(home: string, store: Tables, mirror: string): Promise<void> {
  if (!store.spans.folders().some((root) => mirrorFolder(home, root) === mirror)) await Mirror.remove(home, mirror);
}

/** Removes mirrors that are idle or bloated, and the oldest versions once there are too many. */
export async function trimHistory(home: string, store: Tables, mostBytes = MOST_GIB * 2 ** 30): Promise<void> {
  const mirrors = namesIn(mirrorsFolder(home)).map((name) => {
    const path = join(mirrorsFolder(home), name);
    return { path, idleMs: Math.min(ageInMs(path), ageInMs(join(path, 'mirror.db-wal'))) };
  });
  for (const [rank, { path, idleMs }] of mirrors.sort((a, b) => a.idleMs - b.idleMs).entries()) {
    if (rank >= MOST_MIRRORS || idleMs > LONGEST_IDLE_MS || droppedBytes(path) > MOST_DROPPED_BYTES)
      await removeMirror(home, store, path);
  }
  for (const ids of editsOver(store.db, mostBytes)) {
    expireEdits(store.db, ids, `removed, since the history passed ${MOST_GIB} GiB`);
    await store.db.committed();
  }
}

/** Removes what is older than its chat's retention. `daysOf` gives NaN for a chat that keeps all. */
export async function expireHistory(
  home: string,
  { db }: Tables,
  daysOf: (chatId: string) => number,
  signal: AbortSignal,
): Promise<void> {
  for (const chatId of chatsWithSnapshots(db)) {
    const days = daysOf(chatId);
    while (days && !signal.aborted) {
      const ids = editsBefore(db, chatId, Date.now() - days * DAY_MS);
      if (ids.length === 0) break;
      expireEdits(db, ids, `removed after ${days} days`);
      await db.committed();
    }
  }
  const owners = repositoryCopies(db);
  for (const name of namesIn(lostRepositoriesFolder(home))) {
    const [path, chatId] = [join(lostRepositoriesFolder(home), name), owners.get(name)];
    if (ageInMs(path) > (chatId ? daysOf(chatId) : 1) * DAY_MS) await discard(home, path);
  }
}

/** Call it before a chat is deleted, and its result after. A folder's mirror goes with its last chat. */
export function planForgetting(home: string, store: Tables, chatId: string): () => Promise<void> {
  const copies = store.gaps.inChat(chatId).flatMap(({ copy }) => copy ?? []);
  const folder = store.chats.get(chatId)?.folder;
  const roots = store.checkouts.inChat<{ root: string }>(chatId).map(({ checkout }) => checkout.root);
  return async () => {
    for (const copy of copies) await discard(home, join(lostRepositoriesFolder(home), copy));
    if (folder && !store.chats.folders().includes(folder)) roots.push(resolveLinks(folder));
    for (const root of roots) await removeMirror(home, store, mirrorFolder(home, root));
  };
}
