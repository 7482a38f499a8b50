// A chat's stored checkouts follow it when it is started, forked, moved and deleted.
import type { App, ChatDraft, ChatMove, Writes } from '../../app/types.ts';
import { type Checkout, Checkouts } from '../../tools/checkout/index.ts';
import { findOrigin } from '../../tools/checkout/origin.ts';
import { relocate } from '../../tools/checkout/relocate.ts';

export async function startChat({ services }: App, draft: ChatDraft): Promise<undefined> {
  // It throws, with the cause, if no checkout can be cut.
  await findOrigin(services, draft.folder, draft.settings.trusted);
  draft.launch.checkout = draft.agent.id;
  draft.overrides = { ...draft.overrides, 'checkout.wholeChat': true };
}

/** What the original has merged is in the user's files, so the fork's own work counts from there. */
export async function forkChat(
  { services, store, settings }: App,
  originalId: string,
  { agent, launch }: Pick<ChatDraft, 'agent' | 'launch'>,
): Promise<Writes> {
  if (store.agents.launch(originalId).checkout) launch.checkout = agent.id;
  const original = store.checkouts.get<Checkout>(originalId);
  if (!original) return undefined;
  const checkout = await new Checkouts(services, settings()).fork(original.checkout, 'chat', original.merged);
  agent.checkout = { ref: checkout.ref, base: checkout.base };
  return () => store.checkouts.add(agent.id, agent.id, checkout);
}

export async function moveChat({ services, store }: App, move: ChatMove): Promise<Writes> {
  const { chat, folder } = move;
  const { trusted } = services.settings(folder, chat.settings);
  const moved = new Map<string, Checkout>();
  for (const { owner, checkout } of store.checkouts.inChat<Checkout>(chat.id)) {
    const relocation = await relocate(services, checkout, folder, trusted);
    moved.set(owner, relocation.checkout);
    // A merge reaches the whole repository, which may have moved along.
    move.newPath = relocation.move;
  }
  return () => {
    for (const [owner, checkout] of moved) store.checkouts.replace(owner, checkout);
  };
}

/** One that cannot be saved stays on disk. */
export async function eachCheckout(app: App, chatId: string, act: 'save' | 'discard'): Promise<void> {
  for (const { checkout } of app.store.checkouts.inChat<Checkout>(chatId)) {
    await new Checkouts(app.services, app.settings())[act](checkout).catch(() => {});
  }
}
