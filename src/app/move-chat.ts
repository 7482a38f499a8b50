import { setTimeout as sleep } from 'node:timers/promises';
import { isLive, takesMessages } from '../protocol/agent.ts';
import type { Chat } from '../protocol/chat.ts';
import { UserError } from '../protocol/errors.ts';
import type { Host } from '../runtime/index.ts';
import { newId } from '../store/database.ts';
import type { Store } from '../store/store.ts';
import { awakeNow } from '../time/awake.ts';
import { movedPath, requireWorkspace } from '../tools/local/paths.ts';
import type { App, Writes } from './types.ts';

/** For the chat's processes to end, by force if need be. */
const RELEASE_MS = 10_000;
const POLL_MS = 20;

const stillWorking = ({ id }: Chat): UserError =>
  new UserError(`Chat ${id} is still working. Wait for it, or stop it first.`, 'conflict');

/** A process that holds the chat goes by the old folder, and so do the commands that it runs. */
async function release(store: Store, host: Host, chat: Chat): Promise<void> {
  if (isLive(chat.state)) throw stillWorking(chat);
  if (!chat.holder) return;
  await host.command(chat.id, { type: 'kill' }, newId());
  const deadline = awakeNow() + RELEASE_MS;
  while (store.chats.require(chat.id).holder && awakeNow() < deadline) await sleep(POLL_MS);
}

/** Their records name the old folder, and a write to a path in it would make it anew. */
function tellAgents(store: Store, chat: Chat, folder: string): void {
  const text = `The workspace has moved from ${chat.folder} to ${folder}. Use no path in the old place.`;
  for (const agent of store.agents.inChat(chat.id)) {
    if (agent.unlisted || !takesMessages(agent)) continue;
    store.records.post(agent.id, { from: 'runtime', text });
    store.agents.save(agent);
  }
}

/** Points a chat at a folder, with all that names the old one: its kept edits, and what features keep. */
export async function moveChat(app: App, host: Host, chatId: string, folder: string): Promise<void> {
  const { store } = app;
  const chat = store.chats.require(chatId);
  requireWorkspace(folder);
  if (chat.folder === folder) return;
  await release(store, host, chat);
  const move = { chat, folder, newPath: (path: string) => movedPath(path, chat.folder, folder) ?? path };
  const writes: Writes[] = [];
  for (const { chats } of app.features) writes.push(await chats?.move?.(app, move));

  store.db.begin();
  if (store.chats.require(chatId).holder) throw stillWorking(chat);
  store.chats.move(chatId, folder);
  store.files.moveEdits(chatId, move.newPath);
  store.gaps.move(chatId, move.newPath);
  for (const write of writes) write?.();
  tellAgents(store, chat, folder);
  await store.db.committed();

  for (const started of store.chats.startedBy(chatId, -1)) {
    if (started.folder === chat.folder) await moveChat(app, host, started.id, folder);
  }
}
