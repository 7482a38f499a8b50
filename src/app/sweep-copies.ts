import { join } from 'node:path';
import { trimHistory } from '../history/sweep.ts';
import { DAY_MS } from '../time/day.ts';
import { LONGEST_IDLE_MS, trimIdleCopies } from '../tools/checkout/idle.ts';
import type { Claim, Owners } from '../tools/checkout/leftovers.ts';
import type { Checkout } from '../tools/checkout/types.ts';
import { namesIn, sweepTemp } from '../tools/local/temp.ts';
import { trimCaches } from '../tools/sandbox/cache-limits.ts';
import type { App } from './types.ts';

/** A chat's own checkout stays on disk between its turns, for this many chats. */
const MOST_CHAT_CHECKOUTS = 8;

function findClaim({ store }: App, folder: string): Claim | undefined {
  const found = store.checkouts.withIndex<Checkout>(join(folder, 'index'));
  if (!found) return undefined;
  const { chatId, checkout } = found;
  return {
    checkout,
    written: () => store.files.writtenIn(checkout.top),
    isIdle() {
      const chat = store.chats.get(chatId);
      if (!chat || chat.holder) return !chat;
      const isCrowdedOut =
        store.checkouts.get(chatId) && !store.checkouts.recentChats(MOST_CHAT_CHECKOUTS).includes(chatId);
      return isCrowdedOut || Date.now() - chat.updatedAt > LONGEST_IDLE_MS;
    },
  };
}

/** Retention is for sub-agents. The user works in a chat's own checkout too, and keeps files such as `.env` there. */
function expiredBefore({ store, settings }: App, folder: string): number | undefined {
  const index = join(folder, 'index');
  const chatId = store.checkouts.withIndex(index)?.chatId;
  if (store.checkouts.get<Checkout>(chatId)?.checkout.index === index) return undefined;
  const chat = chatId ? store.chats.get(chatId) : undefined;
  const days = settings(chat?.folder, chat?.settings).get('retention.days');
  return days === 'always' ? undefined : Date.now() - Number(days) * DAY_MS;
}

/** Frees the disk of what kills have left, and of copies and caches that are over their limits. */
export async function sweepCopies(app: App): Promise<void> {
  const { home, services, settings, onError } = app;
  await sweepTemp(home);
  await trimIdleCopies(home);
  await trimCaches(home);
  await trimHistory(home, app.store);
  if (namesIn(join(home, 'checkouts')).length === 0) return;
  const { Checkouts } = await import('../tools/checkout/index.ts');
  const { sweepCheckouts } = await import('../tools/checkout/leftovers.ts');
  const owners: Owners = {
    findClaim: (folder) => findClaim(app, folder),
    expiredBefore: (folder) => expiredBefore(app, folder),
  };
  await sweepCheckouts(services, new Checkouts(services, settings()), owners, onError);
}
