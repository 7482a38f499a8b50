import { setTimeout as sleep } from 'node:timers/promises';
import { isLive, takesMessages } from '../protocol/agent.ts';
import type { Chat } from '../protocol/chat.ts';
import { UserError } from '../protocol/errors.ts';
import { CsvJobs } from '../store/csv-jobs.ts';
import { newId } from '../store/database.ts';
import type { Store } from '../store/store.ts';
import { awakeNow } from '../time/awake.ts';
import { relocate } from '../tools/checkout/relocate.ts';
import type { Checkout } from '../tools/checkout/types.ts';
import { movedPath, requireWorkspace } from '../tools/local/paths.ts';
import type { AppParts } from './types.ts';

/** For the chat's processes to end, by force if need be. */
const RELEASE_MS = 10_000;
const POLL_MS = 20;

const stillWorking = ({ id }: Chat): UserError =>
  new UserError(`Chat ${id} is still working. Wait for it, or stop it first.`, 'conflict');

/** A process that holds the chat goes by the old folder, and so do the commands that it runs. */
async function release({ store, host }: AppParts, chat: Chat): Promise<void> {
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

/** Points a chat at a folder, with all that names the old one: its kept edits, its checkouts and its jobs' outputs. */
export async function moveChat(parts: AppParts, chatId: string, folder: string): Promise<void> {
  const { services, store } = parts;
  const chat = store.chats.require(chatId);
  requireWorkspace(folder);
  if (chat.folder === folder) return;
  await release(parts, chat);
  const { trusted } = services.settings(folder, chat.settings);
  const checkouts = new Map<string, Checkout>();
  let move = (path: string): string => movedPath(path, chat.folder, folder) ?? path;
  for (const { owner, checkout } of store.checkouts.inChat<Checkout>(chatId)) {
    const relocation = await relocate(services, checkout, folder, trusted);
    checkouts.set(owner, relocation.checkout);
    // A merge reaches the whole repository, which may have moved along.
    move = relocation.move;
  }

  store.db.begin();
  if (store.chats.require(chatId).holder) throw stillWorking(chat);
  store.chats.move(chatId, folder);
  store.files.moveEdits(chatId, move);
  store.gaps.move(chatId, move);
  for (const [owner, checkout] of checkouts) store.checkouts.replace(owner, checkout);
  const jobs = new CsvJobs(store.db);
  for (const job of jobs.inChat(chatId)) jobs.save({ ...job, output: move(job.output) });
  tellAgents(store, chat, folder);
  await store.db.committed();

  for (const started of store.chats.startedBy(chatId, -1)) {
    if (started.folder === chat.folder) await moveChat(parts, started.id, folder);
  }
}
