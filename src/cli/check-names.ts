import type { App } from '../app/types.ts';
import { ENGINE_NAMES } from '../protocol/engines.ts';
import { UserError } from '../protocol/errors.ts';
import type { Overrides } from '../protocol/settings.ts';
import { nearest } from '../settings/nearest.ts';
import { nameIn } from '../settings/schema.ts';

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
