import { homedir } from 'node:os';
import { loadDefinitions, loadInstructions } from '../definitions/index.ts';
import type { Chats } from '../features/chats.ts';
import { createModels } from '../models/index.ts';
import type { Definition, Definitions } from '../protocol/definition.ts';
import { UserError } from '../protocol/errors.ts';
import type { Overrides } from '../protocol/settings.ts';
import { companions } from '../runtime/delegation/companions.ts';
import { delegate } from '../runtime/delegation/delegate.ts';
import { ask } from '../runtime/delegation/questions.ts';
import type { RuntimeTool, Services } from '../runtime/services.ts';
import { coppiceHome, loadSettings, saveSetting } from '../settings/index.ts';
import { localWorkspace, workTools } from '../tools/index.ts';
import { serviceKeysIn } from '../tools/secrets.ts';
import { chatTools, csvEngine } from './chat-tools.ts';
import { outsideEngines, withEngines } from './engines.ts';
import { engineWithModes, narrowedByMode, withoutModes } from './modes.ts';
import { openStore } from './open-store.ts';
import { lazyPools } from './pools.ts';
import type { AppOptions } from './types.ts';

/** All that the runtime needs from outside. `chats` is the app itself, for tools that start chats of their own. */
export function createServices(options: AppOptions, chats: () => Chats, onDelta: Services['onDelta']): Services {
  const { env, attended, tools: added = [], engines } = options;
  const home = coppiceHome(env);
  const tools = toolsWith(added);
  const models = withEngines(createModels({ home, env }), home);
  const serviceKeys = new Set(serviceKeysIn(env));
  const secrets = (): string[] => [...models.secrets(), ...serviceKeys];
  const host = { home, env, secrets };
  return {
    ...{ ...host, serviceKeys, models, tools, attended, onDelta },
    store: openStore(env),
    settings: narrowedByMode((folder: string, chat: Overrides) => loadSettings({ home, folder, chat })),
    allowInProject: (folder, rules) => allowInProject(home, folder, rules),
    definitions: async (folder) =>
      withTools(await loadDefinitions({ folder, home, userHome: env.HOME ?? homedir() }), added),
    instructions: loadInstructions,
    chatTools: chatTools(chats),
    engines: { 'built-in': engineWithModes, csv: csvEngine, ...withoutModes(outsideEngines(home, env)), ...engines },
    pools: lazyPools(host),
    workspace: (root) => localWorkspace({ root, ...host }),
    checkouts: async (settings) => new (await import('../tools/checkout/index.ts')).Checkouts(host, settings),
  };
}

function toolsWith(added: RuntimeTool[]): Map<string, RuntimeTool> {
  const tools = new Map<string, RuntimeTool>();
  for (const tool of [...workTools, ask, delegate, ...companions, ...added] as RuntimeTool[]) {
    if (tools.has(tool.name)) throw new UserError(`There is already a tool named "${tool.name}".`);
    tools.set(tool.name, tool);
  }
  return tools;
}

function withTools({ agents, problems }: Definitions, added: RuntimeTool[]): Definitions {
  const takes = ({ scope, name }: Definition): boolean => scope === 'built-in' && name === 'general';
  const names = added.map(({ name }) => name);
  return {
    agents: agents.map((role) => (takes(role) ? { ...role, tools: [...role.tools, ...names] } : role)),
    problems,
  };
}

function allowInProject(home: string, folder: string, rules: string[]): void {
  const global = loadSettings({ home }).get('allow');
  const own = loadSettings({ home, folder })
    .get('allow')
    .filter((rule) => !global.includes(rule));
  saveSetting({ home, folder }, 'project', 'allow', [...new Set([...own, ...rules])]);
}
