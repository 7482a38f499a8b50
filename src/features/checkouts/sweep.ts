import { join } from 'node:path';
import type { App } from '../../app/types.ts';
import { DAY_MS } from '../../time/day.ts';
import { LONGEST_IDLE_MS } from '../../tools/checkout/idle.ts';
import { type Checkout, Checkouts } from '../../tools/checkout/index.ts';
import { type Claim, type Owners, sweepCheckouts } from '../../tools/checkout/leftovers.ts';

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

/** Frees the disk of checkouts that kills have left, and of those that have long been idle. */
export function sweep(app: App): Promise<void> {
  const { services, settings, onError } = app;
  const owners: Owners = {
    findClaim: (folder) => findClaim(app, folder),
    expiredBefore: (folder) => expiredBefore(app, folder),
  };
  return sweepCheckouts(services, new Checkouts(services, settings()), owners, onError);
}
