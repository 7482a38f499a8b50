import type { Models } from '../models/types.ts';
import { ENGINE_NAMES, ENGINES, type EngineName } from '../protocol/engines.ts';
import type { Model, Provider } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Engine } from '../runtime/index.ts';
import { isInstalled, requireFrom } from './add-ons.ts';

/** Outside engines, each loaded when an agent first runs on it. */
export function outsideEngines(home: string, env: NodeJS.ProcessEnv): Record<string, Engine> {
  const lazyEngine = (name: EngineName): Engine => ({
    async run(run) {
      const { addOn } = ENGINES[name];
      const { runOnEngine } = await import('../engines/engine.ts');
      return runOnEngine(run, name, { env, require: addOn && requireFrom(home, addOn) });
    },
  });
  return Object.fromEntries(ENGINE_NAMES.map((name) => [name, lazyEngine(name)]));
}

function engineModel(engine: EngineName, id: string): Model {
  const { label, thinks } = ENGINES[engine];
  return {
    ref: `${engine}/${id}`,
    provider: engine,
    engine,
    id,
    name: id === 'default' ? label : `${label}: ${id}`,
    // The engine manages its own context.
    contextWindow: 0,
    maxOutput: 0,
    efforts: thinks ? ['low', 'medium', 'high'] : [],
    fast: false,
  };
}

/** An engine is named like a provider, as in `claude/sonnet`, so that every way to choose a model also chooses it. */
export function withEngines(models: Models, home: string): Models {
  /** An endpoint that the user has given the same name comes first. */
  const namesIn = (settings: Settings) => ENGINE_NAMES.filter((name) => !settings.get(`providers.${name}.baseUrl`));

  function listModelIds(name: EngineName, settings: Settings): string[] {
    const { addOn, models: ids = [] } = ENGINES[name];
    if (addOn) return isInstalled(home, addOn) ? ['default', ...ids] : [];
    const programs = settings.keys().flatMap((key) => /^acp\.(.+)\.command$/.exec(key)?.[1] ?? []);
    if (name === 'cursor') return programs.includes(name) ? ['default'] : [];
    return programs.filter((program) => program !== 'cursor');
  }

  function resolve(written: string, settings: Settings): Model | undefined {
    const [first, ...id] = written.trim().split('/');
    const name = namesIn(settings).find((each) => each === first);
    const addOn = name && ENGINES[name].addOn;
    if (addOn) requireFrom(home, addOn);
    return name && engineModel(name, id.join('/') || 'default');
  }

  return {
    ...models,
    resolve: (name, settings, near) => resolve(name, settings) ?? models.resolve(name, settings, near),
    preferred: async (settings) => resolve(settings.get('model') ?? '', settings) ?? models.preferred(settings),
    list: (settings) => [
      ...models.list(settings),
      ...namesIn(settings).flatMap((name) => listModelIds(name, settings).map((id) => engineModel(name, id))),
    ],
    providers(settings) {
      const own = models.providers(settings);
      const engineProvider = (name: EngineName): Provider => {
        const { label, provider, needsKey } = ENGINES[name];
        const { baseUrl = `engine://${name}`, key } = own.find((each) => each.name === provider) ?? {};
        const payer = key || needsKey ? 'key' : 'subscription';
        return { name, label, baseUrl, payer, connected: true, custom: false, engine: true };
      };
      const ready = namesIn(settings).filter((name) => listModelIds(name, settings).length > 0);
      return [...own, ...ready.map(engineProvider)];
    },
  };
}
