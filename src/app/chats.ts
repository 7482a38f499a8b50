import { rmSync } from 'node:fs';
import type { Agent, Launch } from '../protocol/agent.ts';
import type { Command } from '../protocol/chat.ts';
import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import type { Model } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import { BUILT_IN, checkMessage, forkedAgent, type Host, newAgent, offeredEffort } from '../runtime/index.ts';
import { scratchOfChat } from '../settings/home.ts';
import { newId } from '../store/database.ts';
import { requireWorkspace } from '../tools/local/paths.ts';
import type { App, ChatLifecycle, Writes } from './types.ts';

const TITLE_CHARS = 80;
const RECOVERY = { withinMs: 10 * 60_000, attempts: 3 };

/** A chat's own agent. */
function chatAgent(name: string, model: Model, settings: Settings): Agent {
  const effort = offeredEffort(model, settings.get('thinking'));
  return { ...newAgent(model), name, effort, modelSource: settings.source('model') };
}

/** It has no prefix, since the loop makes one for each turn. */
function chatLaunch({ engine }: Agent, tools: string[]): Launch {
  return { engine: engine?.name ?? BUILT_IN, source: BUILT_IN, prefix: '', tools, only: [] };
}

/** The chat's tools and access were frozen at its start. */
function refuseOtherRole(launch: Launch, { set, unset }: Extract<Command, { type: 'configure' }>): void {
  const role = launch.role?.name;
  const wanted = unset?.includes('role') ? '' : set?.role;
  if (wanted === undefined || wanted.toLowerCase() === (role ?? '').toLowerCase()) return;
  throw new UserError(
    `This chat has ${role ? `the role ${role}` : 'no role'}, and stays so. Start a new chat to change that.`,
    'conflict',
  );
}

/** A chat's life, from its start to its deletion. */
export function chatLifecycle(app: App, host: Host): ChatLifecycle {
  const { store, home, models, input, settings } = app;
  const { toolNames } = host;
  const hooks = app.features.flatMap(({ chats }) => chats ?? []);

  return {
    async start(chat, commandId = newId()) {
      const { folder, text, attachments, settings: given = {}, engine, starter, sender } = chat;
      checkMessage(text, attachments);
      requireWorkspace(folder);
      const role = given.role
        ? await (await import('./chat-role.ts')).chatRole(app, folder, given, given.role)
        : undefined;
      const overrides = role?.settings ?? given;
      const resolved = settings(folder, overrides);
      const model = await models.preferred(resolved);
      await input.prepare(text, attachments, folder);
      const title = clip(input.text(chat.title || text, chat), TITLE_CHARS) || 'Attachments';
      const agent = chatAgent(title, model, resolved);
      const launch = { ...chatLaunch(agent, toolNames), ...role?.launch };
      if (launch.role) agent.role = launch.role.name;
      if (chat.id) Object.assign(agent, { id: chat.id, chatId: chat.id });
      const draft = { folder, settings: resolved, overrides, agent, launch };
      for (const each of hooks) await each.start?.(app, draft);
      const startedBefore = store.commands.findChat(commandId);
      if (startedBefore) return store.chats.require(startedBefore);
      input.checkSettings(overrides, chat);
      store.db.begin();
      chat.admit?.();
      store.chats.create({ id: agent.id, folder, title, settings: draft.overrides, starter });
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

    async fork(chatId, roleName) {
      const { folder, title, settings: own } = store.chats.require(chatId);
      const original = store.agents.launch(chatId);
      if (original.role) refuseOtherRole(original, { type: 'configure', set: { role: roleName } });
      const agent = forkedAgent({ ...(store.agents.get(chatId) as Agent), name: title });
      const taken =
        roleName && !original.role
          ? await (await import('./chat-role.ts')).chatRole(app, folder, { ...own, role: roleName }, roleName)
          : undefined;
      // The conversation keeps its model and thinking level.
      const overrides = taken ? { ...own, role: roleName } : own;
      const { role, source, tools, only, limits } = taken?.launch ?? original;
      const launch = { ...chatLaunch(agent, toolNames), ...(role && { role, source, tools, only, limits }) };
      if (role) agent.role = role.name;
      const writes: Writes[] = [];
      for (const each of hooks) writes.push(await each.fork?.(app, chatId, { agent, launch }));
      store.chats.create({ id: agent.id, folder, title: `${title} (fork)`, settings: overrides, forkedFrom: chatId });
      store.agents.create(agent, { ...launch, fork: { agent: chatId, until: store.db.nextChange() } });
      for (const write of writes) write?.();
      await store.db.committed();
      return store.chats.require(agent.id);
    },

    async rename(chatId, title) {
      if (!title.trim()) throw new UserError('The title is empty.');
      store.chats.rename(chatId, clip(input.text(title, store.chats.require(chatId)), 200));
      await store.db.committed();
    },

    move: async (chatId, folder) => (await import('./move-chat.ts')).moveChat(app, host, chatId, folder),

    async delete(chatId) {
      await host.command(chatId, { type: 'kill' }, newId());
      await host.settled(chatId);
      await host.endProcesses(chatId);
      for (const each of hooks) await each.delete?.(app, chatId);
      const forgetHistory = (await import('../history/sweep.ts')).planForgetting(home, store, chatId);
      store.chats.delete(chatId);
      await store.db.committed();
      await forgetHistory();
      rmSync(scratchOfChat(home, chatId), { recursive: true, force: true });
    },

    async command(chatId, given, commandId = newId()) {
      const chat = store.chats.get(chatId);
      const ready = chat && input.readyFor(chat, given);
      if (ready) await ready;
      const command = input.command(given, chat);
      if (chat && command.type === 'configure') {
        const launch = store.agents.launch(chatId);
        for (const each of hooks) each.configure?.(launch, command);
        refuseOtherRole(launch, command);
      }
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
        if (!resumes) for (const each of hooks) await each.abandon?.(app, chatId);
      }
    },
  };
}
