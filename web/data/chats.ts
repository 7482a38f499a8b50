import { useEffect } from 'react';
import type { HomeUpdate } from '../../src/protocol/api/stream.ts';
import { PAGE_CHATS } from '../../src/protocol/api/views.ts';
import type { Approval, Chat } from '../../src/protocol/chat.ts';
import { createStore, type Store, useStore } from '../ui/store.ts';
import { call } from './client.ts';
import { DefaultMap, NONE, refCounted } from './helpers.ts';
import { type Connection, connection, watch } from './socket.ts';

interface ChatList {
  /** Newest first. */
  chats: Chat[];
  loaded: boolean;
  hasOlder: boolean;
}

/** Undefined until known; null for a chat that does not exist. */
export const chatStores = new DefaultMap(() => createStore<Chat | null | undefined>(undefined));
const list = createStore<ChatList>({ chats: NONE, loaded: false, hasOlder: false });
const approvals = createStore<Approval[]>(NONE);
let cursor = 0;
/** Every chat that was used since this time is listed. */
let listedSince = Infinity;

function rebuildList(more?: Partial<ChatList>): void {
  const chats = [...chatStores.values()].flatMap((store) => store.getState() ?? []);
  list.setState({ ...list.getState(), ...more, chats: chats.sort((a, b) => b.updatedAt - a.updatedAt) });
}

export function putChat(id: string, chat: Chat | null): void {
  chatStores.at(id).setState(chat);
  rebuildList();
}

/** Lists a chat that a request returned, unless the stream has already brought a later view of it. */
export function addChat(chat: Chat): Chat {
  if (chatStores.at(chat.id).getState() === undefined) putChat(chat.id, chat);
  return chat;
}

function notePage(chats: Chat[]): Partial<ChatList> {
  listedSince = chats[PAGE_CHATS - 1]?.updatedAt ?? 0;
  return { loaded: true, hasOlder: listedSince > 0 };
}

function apply(update: HomeUpdate, change: number): void {
  for (const chat of update.chats) chatStores.at(chat.id).setState(chat.deleted ? null : chat);
  if (!list.getState().loaded) rebuildList(notePage(update.chats));
  else if (update.chats.length) rebuildList();
  cursor = change;

  if (!update.approvals.length && !update.chats.some((chat) => chat.deleted)) return;
  const known = new Map([...approvals.getState(), ...update.approvals].map((approval) => [approval.id, approval]));
  approvals.setState(
    [...known.values()].filter(({ answer, chatId }) => !answer && chatStores.at(chatId).getState() !== null),
  );
}

const retainHome = refCounted(() => watch('home', { cursor: () => cursor, apply }));

function useHome<Value>(store: Store<Value>): Value {
  useEffect(retainHome, []);
  return useStore(store);
}

export async function loadOlderChats(): Promise<void> {
  const chats = await call('GET /chats', { query: { before: listedSince + 1 } });
  for (const chat of chats) if (chatStores.at(chat.id).getState() === undefined) chatStores.at(chat.id).setState(chat);
  rebuildList(notePage(chats));
}

export const useChats = (): ChatList => useHome(list);
/** The pending ones of all chats, oldest first. */
export const useApprovals = (): Approval[] => useHome(approvals);
export const useConnection = (): Connection => useHome(connection);
