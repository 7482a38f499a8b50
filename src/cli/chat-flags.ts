import type { App } from '../app/types.ts';
import { ENGINE_NAMES } from '../protocol/engines.ts';
import { UserError } from '../protocol/errors.ts';
import type { Overrides, Settings } from '../protocol/settings.ts';
import { parseOverrides, trustFolder } from '../settings/index.ts';
import { nearest } from '../settings/nearest.ts';
import { nameIn } from '../settings/schema.ts';
import { say } from './output.ts';

/** The flags that decide a chat's settings. */
export interface ChatFlags {
  engine?: string;
  model?: string;
  thinking?: string;
  permissions?: string;
  allow?: string[];
  set?: string[];
  trust?: boolean;
  swarm?: boolean;
  plan?: boolean;
  research?: boolean;
  verify?: string[];
  rounds?: number;
  budget?: string;
}

export function settingsOf(flags: ChatFlags): Overrides {
  const { engine, model, thinking, permissions, verify, rounds, budget, allow = [], set = [] } = flags;
  const named = Object.entries({
    model: engine ? `${engine}/${model ?? 'default'}` : model,
    thinking,
    permissions,
    mode: verify ? 'goal' : (['swarm', 'plan', 'research'] as const).find((mode) => flags[mode]),
    'budget.usd': budget,
    'goal.verify': JSON.stringify(verify),
    'goal.rounds': rounds,
  }).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`));
  return parseOverrides([...set, ...named, ...allow.map((rule) => `allow=${rule}`)]);
}

/** A `--set` for a definition or a provider that does not exist would silently do nothing. */
export async function checkNames(app: App, folder: string, set: Overrides, old: Overrides = {}): Promise<void> {
  const providers = () => app.models.providers(app.settings(folder, { ...old, ...set })).map(({ name }) => name);
  const agents = async () => (await app.definitions(folder)).agents.map(({ name }) => name);
  for (const key of Object.keys(set).filter((each) => /^(agents|providers)\./.test(each))) {
    const kind = key.startsWith('agents.') ? 'agent' : 'provider';
    const known = kind === 'agent' ? await agents() : [...providers(), ...ENGINE_NAMES];
    const name = nameIn(key) ?? '';
    if (known.includes(name)) continue;
    throw new UserError(`There is no ${kind} "${name}" for ${key}. The nearest is "${nearest(name, known)}".`);
  }
}

export function mentionIgnored({ ignored }: Settings, fix: string): void {
  if (!ignored.length) return;
  say(`This folder is not trusted, so its settings for ${ignored.join(', ')} are ignored. To use them, ${fix}.`);
}

export function settleTrust(app: App, folder: string, { trust }: ChatFlags): void {
  if (trust) trustFolder(app.home, folder);
  mentionIgnored(app.settings(folder), 'add --trust');
}
