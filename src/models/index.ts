import { UserError } from '../protocol/errors.ts';
import type { Model } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import { DEMO, Directory, keyOf } from './directory.ts';
import { type Endpoint, Endpoints, type Environment } from './endpoints.ts';
import { SavedKeys } from './keys.ts';
import { createReplier, encode, targetOf } from './reply.ts';
import { Schedulers } from './scheduler.ts';
import type { Models } from './types.ts';
import { loadWire } from './wires/index.ts';
import type { WireName } from './wires/wire.ts';

const DISCOVERY_MS = 15_000;
const PROBE_MS = 2_000;
/** A local server may be restarted with another window. */
const WINDOW_KEPT_MS = 60_000;
const NO_PROVIDER =
  'No model provider is connected. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY, ' +
  'XAI_API_KEY, OPENROUTER_API_KEY or CUSTOM_BASE_URL, start Ollama, LM Studio or llama.cpp, or try the demo (in a terminal, --model demo).';

export function createModels({ home, env }: { home: string; env: Environment }): Models {
  const saved = new SavedKeys(home);
  const endpoints = new Endpoints({ ...env }, saved);
  const directory = new Directory(endpoints);
  const schedulers = new Schedulers();
  const reply = createReplier(directory, schedulers);

  async function discover(endpoint: Endpoint, settings: Settings, withinMs: number): Promise<Model[]> {
    const { listModels } = await import('./discovery.ts');
    const listed = await listModels(endpoint, withinMs).catch((error) => {
      directory.learn(endpoint, undefined);
      throw error;
    });
    directory.learn(endpoint, listed);
    return listed.map(({ id }) => directory.model(endpoint, id, settings));
  }

  const asked = new Map<string, Promise<void>>();

  async function measured(model: Model, settings: Settings): Promise<Model> {
    const endpoint = endpoints.get(model.provider, settings);
    if (endpoint.preset.kind !== 'local' || settings.get(`providers.${endpoint.name}.contextWindow`)) return model;
    const key = keyOf(endpoint, model.id);
    const probe = async (): Promise<void> => {
      const { windowAt } = await import('./discovery.ts');
      // What is wrong with a server is for the request itself to report.
      const size = await windowAt(endpoint, model.id, PROBE_MS).catch(() => null);
      if (size) directory.windows.set(key, size);
      // A server that names no window may load the model for this very request, so it is asked again at the next.
      if (size === undefined) asked.delete(key);
      else setTimeout(() => asked.delete(key), WINDOW_KEPT_MS).unref();
    };
    if (!asked.has(key)) asked.set(key, probe());
    await asked.get(key);
    return directory.model(endpoint, model.id, settings);
  }

  async function preferred(settings: Settings): Promise<Model> {
    const chosen = settings.get('model');
    if (chosen) return directory.resolve(chosen, settings);
    const first = directory.connected(settings).find(({ preset }) => preset.kind !== 'local');
    if (first?.preset.defaultModel) return directory.resolve(`${first.name}/${first.preset.defaultModel}`, settings);
    if (first) {
      const [model] = await discover(first, settings, DISCOVERY_MS).catch((error) => {
        if (error instanceof UserError) error.message += ` If it lists no models, set the model to ${first.name}/ID.`;
        throw error;
      });
      if (model) return model;
      throw new UserError(`${first.preset.label} lists no models. Set the model to ${first.name}/ID.`);
    }
    const probes = endpoints
      .all(settings)
      .filter(({ preset, urlSource }) => preset.kind === 'local' && (urlSource || env.COPPICE_FIND_LOCAL !== '0'))
      .map((endpoint) => discover(endpoint, settings, PROBE_MS).catch(() => []));
    const [found] = (await Promise.all(probes)).flat();
    if (found) return found;
    throw new UserError(NO_PROVIDER);
  }

  return {
    providers: (settings) => directory.providers(settings),
    list: (settings) => directory.list(settings),
    resolve: (name, settings, near) => directory.resolve(name, settings, near),
    preferred,
    measured,
    discover: async (provider, settings) => discover(directory.usable(provider, settings), settings, DISCOVERY_MS),
    async recall(ref, name, settings) {
      const [provider = '', ...rest] = ref.split('/');
      const endpoint = { ...endpoints.get(provider, settings), wire: name as WireName };
      const model = directory.model(endpoint, rest.join('/'), settings);
      const wire = await loadWire(endpoint.wire);
      return { model, encode: (request) => encode(wire, request, targetOf(endpoint, model.id)) };
    },
    async search(model, query, settings, signal, asker) {
      const endpoint = directory.usable(model.provider, settings);
      const limit = () => settings.get(`providers.${endpoint.name}.concurrency`);
      const caller = { agent: asker.agent, listener: asker, limit, signal };
      return (await import('./search.ts')).search(endpoint, model, query, schedulers.at(endpoint), caller);
    },
    saveKey: (provider, key) => saved.save(provider, key),
    secrets: () => endpoints.secrets(),
    reply: (request, listener, signal, settings) =>
      request.model.ref === DEMO.ref
        ? import('./demo/stream.ts').then(({ demoReply }) => demoReply(request, listener, signal, env))
        : reply(request, listener, signal, settings),
  };
}
