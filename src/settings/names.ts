import type { Definitions, Problem } from '../protocol/definition.ts';
import { ENGINE_NAMES } from '../protocol/engines.ts';
import type { Provider } from '../protocol/model.ts';
import { nearest } from '../protocol/nearest.ts';
import type { Overrides, SettingKey, Settings } from '../protocol/settings.ts';
import { globalFile, projectFile } from './home.ts';
import { nameIn } from './schema.ts';

/** Past this many, more would only bury the first. */
const MAX_REPORTED = 20;

/** What knows the names that a setting may use. */
interface Names {
  home: string;
  settings(folder: string, chat?: Overrides): Settings;
  definitions(folder: string): Promise<Definitions>;
  models: { providers(settings: Settings): Provider[] };
}

const unknown = (kind: string, name: string, key: string, meant: string | undefined): string =>
  `There is no ${kind} "${name}" for ${key}. The nearest is "${meant}".`;

function agentProblem(name: string, key: SettingKey, agents: string[], settings: Settings): string | undefined {
  if (agents.includes(name)) return undefined;
  // A global setting may be for another project's agent, so there only a near miss counts.
  const meant = nearest(name, agents, settings.source(key) === 'global' ? 2 : Infinity);
  return meant && unknown('agent', name, key, meant);
}

function providerProblem(name: string, key: SettingKey, providers: Provider[]): string | undefined {
  const known = [...providers.map((each) => each.name), ...ENGINE_NAMES, 'demo'];
  if (!known.includes(name)) return unknown('provider', name, key, nearest(name, known));
  if (!key.endsWith('.baseUrl') || !providers.some((each) => each.name === name && each.custom)) return undefined;
  // An address makes a provider of any name. With a typo, the provider that was meant goes on using its usual one.
  const inUse = providers.flatMap((each) => (each.connected && !each.custom && !each.engine ? each.name : []));
  const meant = nearest(name, inUse, 1);
  if (!meant || name.startsWith(meant)) return undefined;
  return `${key} makes a new provider, and leaves "${meant}" at its usual address.`;
}

/** The settings that name an agent or a provider that does not exist, and so would silently do nothing. */
export async function findUnknownNames(
  app: Names,
  folder: string,
  chat?: Overrides,
): Promise<(Problem & { key: SettingKey })[]> {
  const settings = app.settings(folder, chat);
  const under = (group: string) => settings.keys().filter((key) => key.startsWith(group));
  const agentKeys = under('agents.');
  const providerKeys = [
    ...under('providers.').map((key) => [key, nameIn(key) ?? ''] as const),
    ...under('models.').map((key) => [key, nameIn(key)?.split('/')[0] ?? ''] as const),
    ...settings
      .get('otherProviders.allowed')
      .map((entry) => ['otherProviders.allowed', entry.replace(/@.*/s, '')] as const),
  ];
  const agents = agentKeys.length ? (await app.definitions(folder)).agents.map(({ name }) => name) : [];
  const providers = providerKeys.length ? app.models.providers(settings) : [];
  const sources = { default: '', global: globalFile(app.home), project: projectFile(folder), chat: 'the chat' };

  const problems: (Problem & { key: SettingKey })[] = [];
  const check = (key: SettingKey, fault: () => string | undefined): void => {
    const message = problems.length < MAX_REPORTED && fault();
    if (message) problems.push({ key, source: sources[settings.source(key)], message });
  };
  for (const key of agentKeys) check(key, () => agentProblem(nameIn(key) ?? '', key, agents, settings));
  for (const [key, name] of providerKeys) check(key, () => providerProblem(name, key, providers));
  return problems;
}
