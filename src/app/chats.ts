import { rmSync } from 'node:fs';
import type { Agent } from '../protocol/agent.ts';
import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import { chatAgent, chatLaunch, checkMessage, forkedAgent } from '../runtime/index.ts';
import { scratchOfChat, shippedFolder } from '../settings/home.ts';
import { newId } from '../store/database.ts';
import type { Checkout } from '../tools/checkout/index.ts';
import { requireWorkspace } from '../tools/local/paths.ts';
import { refuseFrozenChanges } from './frozen-settings.ts';
import type { Input } from './input.ts';
import type { App, AppParts } from './types.ts';

const TITLE_CHARS = 80;
const RECOVERY = { withinMs: 10 * 60_000, attempts: 3 };

type Lifecycle = Pick<App, 'start' | 'fork' | 'rename' | 'move' | 'delete' | 'recover' | 'command'>;

/** A chat's life, from its start to its deletion. */
export function chatLifecycle(parts: AppParts, input: Input, settings: App['settings']): Lifecycle {
  const { services, store, host } = parts;
  const { home, models } = services;
  const { toolNames } = host;

  /** One that cannot be saved stays on disk. */
  async function eachCheckout(chatId: string, act: 'save' | 'discard'): Promise<void> {
    for (const { checkout } of store.checkouts.inChat<Checkout>(chatId)) {
      const { Checkouts } = await import('../tools/checkout/index.ts');
      await new Checkouts(services, settings())[act](checkout).catch(() => {});
    }
  }

  /** What the original has merged is in the user's files, so the fork's own work counts from there. */
  async function forkCheckout(chatId: string): Promise<Checkout | undefined> {
    const original = store.checkouts.get<Checkout>(chatId);
    if (!original) return undefined;
    const { Checkouts } = await import('../tools/checkout/index.ts');
    return new Checkouts(services, settings()).fork(original.checkout, 'chat', original.merged);
  }

  return {
    async start(chat, commandId = newId()) {
      const { folder, text, attachments, settings: given = {}, engine, starter, sender } = chat;
      checkMessage(text, attachments);
      requireWorkspace(folder);
      const role = given.role
        ? await (await import('./chat-role.ts')).chatRole({ ...services, settings }, folder, given, given.role)
        : undefined;
      const overrides = role?.settings ?? given;
      const resolved = settings(folder, overrides);
      const model = await models.preferred(resolved);
      const isPrivate = resolved.get('checkout.wholeChat');
      // It throws, with the cause, if no checkout can be cut.
      if (isPrivate) await (await import('../tools/checkout/origin.ts')).findOrigin(services, folder, resolved.trusted);
      await input.prepare(text, attachments, folder);
      const startedBefore = store.commands.findChat(commandId);
      if (startedBefore) return store.chats.require(startedBefore);
      input.checkSettings(overrides, chat);
      const title = clip(input.text(chat.title || text, chat), TITLE_CHARS) || 'Attachments';
      store.db.begin();
      chat.admit?.();
      const agent = chatAgent(title, model, resolved);
      const launch = { ...chatLaunch(agent, toolNames), ...role?.launch };
      if (launch.role) agent.role = launch.role.name;
      if (chat.id) Object.assign(agent, { id: chat.id, chatId: chat.id });
      if (isPrivate) launch.checkout = agent.id;
      const own = isPrivate ? { ...overrides, 'checkout.wholeChat': true } : overrides;
      store.chats.create({ id: agent.id, folder, title, settings: own, starter });
      store.agents.create(agent, { ...launch, engine: engine ?? launch.engine });
      if (role?.note) store.records.append(agent.id, { kind: 'note', text: role.note, warns: true });
      try {
        const message = { type: 'message', agent: agent.id, text, attachments, ...sender } as const;
        await host.command(agent.id, input.command(message, chat), commandId);
      } catch (error) {
        if (error instanceof UserError) store.chats.delete(agent.id);
        throw error;
      }
      return store.chats.require(agent.id);
    },

    async fork(chatId) {
      const { folder, title, settings: overrides } = store.chats.require(chatId);
      const agent = forkedAgent({ ...(store.agents.get(chatId) as Agent), name: title });
      const original = store.agents.launch(chatId);
      const { role, source, tools, only, limits } = original;
      const launch = { ...chatLaunch(agent, toolNames), ...(role && { role, source, tools, only, limits }) };
      if (role) agent.role = role.name;
      if (original.checkout) launch.checkout = agent.id;
      const checkout = await forkCheckout(chatId);
      if (checkout) agent.checkout = { ref: checkout.ref, base: checkout.base };
      store.chats.create({ id: agent.id, folder, title: `${title} (fork)`, settings: overrides, forkedFrom: chatId });
      store.agents.create(agent, { ...launch, fork: { agent: chatId, until: store.db.nextChange() } });
      if (checkout) store.checkouts.add(agent.id, agent.id, checkout);
      await store.db.committed();
      return store.chats.require(agent.id);
    },

    async rename(chatId, title) {
      if (!title.trim()) throw new UserError('The title is empty.');
      store.chats.rename(chatId, clip(input.text(title, store.chats.require(chatId)), 200));
      await store.db.committed();
    },

    move: async (chatId, folder) => (await import('./move-chat.ts')).moveChat(parts, chatId, folder),

    async delete(chatId) {
      await host.command(chatId, { type: 'kill' }, newId());
      await host.settled(chatId);
      await host.endProcesses(chatId);
      await eachCheckout(chatId, 'discard');
      const forgetHistory = (await import('../history/sweep.ts')).planForgetting(home, store, chatId);
      store.chats.delete(chatId);
      await store.db.committed();
      await forgetHistory();
      rmSync(scratchOfChat(home, chatId), { recursive: true, force: true });
      rmSync(shippedFolder(home, chatId), { recursive: true, force: true });
    },

    async command(chatId, given, commandId = newId()) {
      const chat = store.chats.get(chatId);
      const ready = chat && input.readyFor(chat, given);
      if (ready) await ready;
      const command = input.command(given, chat);
      if (chat && command.type === 'configure') refuseFrozenChanges(store.agents.launch(chatId), command);
      if (command.type !== 'configure' || !command.unset?.includes('model') || command.set?.model)
        return host.command(chatId, command, commandId);
      // Finding a model may take a request to a local server, which the runtime's commands never wait for.
      const automatic = await models.preferred(settings(store.chats.require(chatId).folder));
      return host.command(chatId, { ...command, automaticModel: automatic.ref }, commandId);
    },

    async recover() {
      for (const { chatId, kind: heldBy, aliveAt, recoveries } of store.leases.orphans()) {
        const isRecent = Date.now() - aliveAt < RECOVERY.withinMs && recoveries < RECOVERY.attempts;
        const resumes = heldBy === 'serve' && isRecent && store.chats.get(chatId)?.state === 'interrupted';
        if (resumes) store.leases.setRecoveries(chatId, recoveries + 1);
        // Taking the chat for any command ends the processes that the crash left behind.
        const command = resumes ? ({ type: 'resume', agent: chatId } as const) : ({ type: 'configure' } as const);
        await host.command(chatId, command, newId()).catch((error) => {
          if (!(error instanceof UserError)) throw error;
        });
        if (!resumes) await eachCheckout(chatId, 'save');
      }
    },
  };
}
