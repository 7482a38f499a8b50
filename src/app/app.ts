import { rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { loadDefinitions, loadInstructions } from '../definitions/index.ts';
import { createModels } from '../models/index.ts';
import type { Chat, Command } from '../protocol/chat.ts';
import type { Definition, Definitions } from '../protocol/definition.ts';
import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import type { Overrides } from '../protocol/settings.ts';
import { checkMessage } from '../runtime/chat/commands.ts';
import { Host } from '../runtime/chat/host.ts';
import { companions } from '../runtime/delegation/companions.ts';
import { delegate } from '../runtime/delegation/delegate.ts';
import { ask } from '../runtime/delegation/questions.ts';
import { planChat } from '../runtime/launch/launch.ts';
import type { RuntimeTool, Services } from '../runtime/services.ts';
import { scratchOfChat } from '../settings/home.ts';
import { coppiceHome, loadSettings, saveSetting } from '../settings/index.ts';
import { newId } from '../store/database.ts';
import type { Checkout } from '../tools/checkout/index.ts';
import { localWorkspace, workTools } from '../tools/index.ts';
import { markOf } from '../tools/process-mark.ts';
import { maskKeys, serviceKeysIn } from '../tools/secrets.ts';
import { chatTools, csvEngine } from './chat-tools.ts';
import { outsideEngines, withEngines } from './engines.ts';
import { exportTraces } from './export-traces.ts';
import { engineWithModes, narrowedByMode, withoutModes } from './modes.ts';
import { openStore } from './open-store.ts';
import { lazyPools } from './pools.ts';
import type { App, AppOptions } from './types.ts';

const TITLE_CHARS = 80;
const RECOVERY = { withinMs: 10 * 60_000, attempts: 3 };

function withTools({ agents, problems }: Definitions, added: RuntimeTool[]): Definitions {
  const takes = ({ scope, name }: Definition): boolean => scope === 'built-in' && name === 'general';
  const names = added.map(({ name }) => name);
  return {
    agents: agents.map((role) => (takes(role) ? { ...role, tools: [...role.tools, ...names] } : role)),
    problems,
  };
}

export function createApp({ env, kind, attended, tools: added = [], engines }: AppOptions): App {
  const home = coppiceHome(env);
  const store = openStore(env);
  const models = withEngines(createModels({ home, env }), home);
  const serviceKeys = new Set(serviceKeysIn(env));
  const deltaListeners = new Set<Services['onDelta']>();
  const settings = (folder?: string, chat?: Overrides) => loadSettings({ home, folder, chat });
  const definitions = async (folder: string) =>
    withTools(await loadDefinitions({ folder, home, userHome: env.HOME ?? homedir() }), added);
  const tools = [...workTools, ask, delegate, ...companions, ...added] as RuntimeTool[];
  const clash = tools.find(({ name }, index) => tools.findIndex((tool) => tool.name === name) < index);
  if (clash) throw new UserError(`There is already a tool named "${clash.name}".`);
  const secrets = (): string[] => [...models.secrets(), ...serviceKeys];
  const services: Services = {
    ...{ home, env, serviceKeys, store, models, attended, definitions },
    settings: narrowedByMode(settings),
    chatTools: chatTools(() => app),
    tools: new Map(tools.map((tool) => [tool.name, tool])),
    engines: { 'built-in': engineWithModes, csv: csvEngine, ...withoutModes(outsideEngines(home, env)), ...engines },
    pools: lazyPools({ home, env, secrets }),
    workspace: (root) => localWorkspace({ root, home, env, secrets }),
    async checkouts(inForce) {
      const { Checkouts } = await import('../tools/checkout/index.ts');
      return new Checkouts({ home, env, secrets }, inForce);
    },
    instructions: loadInstructions,
    allowInProject(folder, rules) {
      const global = settings().get('allow');
      const own = settings(folder)
        .get('allow')
        .filter((rule) => !global.includes(rule));
      saveSetting({ home, folder }, 'project', 'allow', [...new Set([...own, ...rules])]);
    },
    onDelta(agentId, kind, text) {
      for (const listener of deltaListeners) listener(agentId, kind, text);
    },
  };
  const host = new Host(services, { ...markOf(process.pid), kind });
  const changesOf = async (agentId: string) =>
    (await import('../runtime/changes/changes.ts')).changesOf(services, agentId);

  /** One that cannot be saved stays on disk. */
  async function eachCheckout(chatId: string, act: 'save' | 'remove'): Promise<void> {
    for (const { checkout } of store.checkouts.inChat<Checkout>(chatId)) {
      await (await services.checkouts(settings()))[act](checkout).catch(() => {});
    }
  }

  const tracesSent = exportTraces({ store, settings }, env);

  function find(chatId: string): Chat {
    const chat = store.chats.get(chatId);
    if (!chat) throw new UserError(`There is no chat ${chatId}.`, 'not_found');
    return chat;
  }

  /** A key that is pasted or piped into a message would be stored, and sent to every provider that the chat uses. */
  const keyless = (command: Command): Command =>
    command.type === 'message' ? { ...command, text: maskKeys(command.text, secrets()) } : command;

  const toolNames = tools.map((tool) => tool.name);

  const app: App = {
    ...{ home, store, models, secrets, settings, definitions },
    workers: services.pools.workers,

    async start(chat, commandId = newId()) {
      const { folder, text, attachments, settings: overrides = {}, engine, starter, sender } = chat;
      checkMessage(text, attachments);
      const resolved = settings(folder, overrides);
      const model = await models.preferred(resolved);
      const startedBefore = store.commands.chatOf(commandId);
      if (startedBefore) return find(startedBefore);
      store.db.begin();
      chat.admit?.();
      const title = clip(maskKeys(chat.title ?? text, secrets()), TITLE_CHARS) || 'Attachments';
      const { agent, launch } = planChat(title, model, resolved, toolNames);
      if (chat.id) Object.assign(agent, { id: chat.id, chatId: chat.id });
      store.chats.create({ id: agent.id, folder, title, settings: overrides, starter });
      store.agents.create(agent, { ...launch, engine: engine ?? launch.engine });
      try {
        const first = keyless({ type: 'message', agent: agent.id, text, attachments, ...sender });
        await host.command(agent.id, first, commandId);
      } catch (error) {
        if (error instanceof UserError) store.chats.delete(agent.id);
        throw error;
      }
      return find(agent.id);
    },

    async fork(chatId) {
      const { folder, title, settings: overrides } = find(chatId);
      const resolved = settings(folder, overrides);
      const model = models.resolve(store.agents.get(chatId)?.model ?? '', resolved);
      const { agent, launch } = planChat(title, model, resolved, toolNames);
      store.chats.create({ id: agent.id, folder, title: `${title} (fork)`, settings: overrides, forkedFrom: chatId });
      store.agents.create(agent, { ...launch, fork: { agent: chatId, until: store.db.nextChange() } });
      await store.db.committed();
      return find(agent.id);
    },

    async rename(chatId, title) {
      if (!title.trim()) throw new UserError('The title is empty.');
      store.chats.rename(find(chatId).id, clip(title, 200));
      await store.db.committed();
    },

    async delete(chatId) {
      await host.command(chatId, { type: 'kill' }, newId());
      await host.settled(chatId);
      await host.sessions.get(chatId)?.jobs.end();
      await eachCheckout(chatId, 'remove');
      store.chats.delete(chatId);
      await store.db.committed();
      rmSync(scratchOfChat(home, chatId), { recursive: true, force: true });
    },

    command: (chatId, command, commandId = newId()) => host.command(chatId, keyless(command), commandId),
    holds: (chatId) => Boolean(host.sessions.get(chatId)?.supervisor.runs.size),
    settled: (chatId) => host.settled(chatId),

    changes: async (agentId) => (await changesOf(agentId)).list(),
    merge: async (agentId) => (await changesOf(agentId)).merge(),
    undo: async (agentId) => (await changesOf(agentId)).undo(),

    draft(agentId) {
      for (const session of host.sessions.values()) {
        const run = session.supervisor.runs.get(agentId);
        if (run) return run.draft && { ...run.draft };
      }
      return undefined;
    },

    onDelta(listener) {
      deltaListeners.add(listener);
      return () => deltaListeners.delete(listener);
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

    async close() {
      await host.close();
      await services.pools.close();
      store.db.flush(); // The last commit may end a turn whose trace is still to be sent.
      await tracesSent();
      store.close();
    },
  };
  return app;
}
