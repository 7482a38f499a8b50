import { UserError } from '../protocol/errors.ts';
import type { Model } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import { findInCatalogue } from './catalogue.ts';
import { type Endpoint, Endpoints, type Environment, endpointKey } from './endpoints.ts';
import { SavedKeys } from './keys.ts';
import type { WireName } from './presets.ts';
import { DEMO, ModelRegistry, modelKey } from './registry.ts';
import { createReplier, encodeAsText, wireTarget } from './reply.ts';
import { Schedulers } from './scheduler.ts';
import type { Models } from './types.ts';
import { loadWire } from './wires/index.ts';

const DISCOVERY_MS = 15_000;
const PROBE_MS = 2_000;
const LIMITS_MS = 5_000;
/** A local server may be restarted with another window. */
const WINDOW_KEPT_MS = 60_000;
const NO_PROVIDER =
  'No model provider is connected. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY, ' +
  'XAI_API_KEY, OPENROUTER_API_KEY or CUSTOM_BASE_URL, start Ollama, LM Studio or llama.cpp, or try the demo (in a terminal, --model demo).';

export function createModels({ home, env }: { home: string; env: Environment }): Models {
  const saved = new SavedKeys(home);
  const endpoints = new Endpoints({ ...env }, saved);
  const registry = new ModelRegistry(endpoints);
  const schedulers = new Schedulers();
  const reply = createReplier(registry, schedulers);

  async function discover(endpoint: Endpoint, settings: Settings, withinMs: number): Promise<Model[]> {
    const { listModels } = await import('./discovery.ts');
    const listed = await listModels(endpoint, withinMs).catch((error) => {
      registry.setDiscovered(endpoint, undefined);
      throw error;
    });
    registry.setDiscovered(endpoint, listed);
    return listed.map(({ id }) => registry.model(endpoint, id, settings));
  }

  async function trial(provider: string, settings: Settings, key?: string): Promise<Model[]> {
    const known = endpoints.get(provider, settings);
    // What to mend is in the form, and not in a variable or a setting.
    const keySource = key ? 'the key that you typed' : (known.keySource ?? 'the API key');
    const endpoint = { ...known, key: key ?? known.key, keySource, urlSource: 'the address' };
    const listed = await (await import('./discovery.ts')).listModels(endpoint, DISCOVERY_MS);
    return listed.map(({ id }) => registry.model(endpoint, id, settings));
  }

  const asked = new Map<string, Promise<unknown>>();

  /** The endpoint, at its former address if an older build runs there. */
  async function located(name: string, settings: Settings): Promise<Endpoint> {
    const endpoint = endpoints.get(name, settings);
    const mayLook = endpoint.preset.formerUrl && !endpoint.urlSource && env.COPPICE_FIND_LOCAL !== '0';
    if (!mayLook) return endpoint;
    if (await (await import('./discovery.ts')).isAtFormerUrl(endpoint, PROBE_MS)) endpoints.older.add(name);
    else endpoints.older.delete(name);
    return endpoints.get(name, settings);
  }

  /** Reads the provider's list, once. A model goes by its family where there is none. */
  async function learned(model: Model, endpoint: Endpoint, settings: Settings): Promise<Model> {
    const key = endpointKey(endpoint);
    if (!asked.has(key))
      asked.set(
        key,
        discover(endpoint, settings, LIMITS_MS).catch(() => {}),
      );
    await asked.get(key);
    return registry.model(endpoint, model.id, settings);
  }

  async function measured(model: Model, settings: Settings): Promise<Model> {
    const endpoint = await located(model.provider, settings);
    if (endpoint.preset.kind === 'hosted' && !findInCatalogue(endpoint.name, model.id))
      return learned(model, endpoint, settings);
    if (endpoint.preset.kind !== 'local' || settings.get(`providers.${endpoint.name}.contextWindow`)) return model;
    const key = modelKey(endpoint, model.id);
    const probe = async (): Promise<void> => {
      const { windowAt } = await import('./discovery.ts');
      // What is wrong with a server is for the request itself to report.
      const size = await windowAt(endpoint, model.id, PROBE_MS).catch(() => null);
      if (size) registry.windows.set(key, size);
      // A server that names no window may load the model for this very request, so it is asked again at the next.
      if (size === undefined) asked.delete(key);
      else setTimeout(() => asked.delete(key), WINDOW_KEPT_MS).unref();
    };
    if (!asked.has(key)) asked.set(key, probe());
    await asked.get(key);
    return registry.model(endpoint, model.id, settings);
  }

  async function preferred(settings: Settings): Promise<Model> {
    const chosen = settings.get('model');
    if (chosen) return registry.resolve(chosen, settings);
    const connected = registry.connected(settings);
    const first = connected.find(({ preset }) => preset.kind !== 'local' && !preset.lastChoice);
    const named = first?.preset.defaultModel ?? first?.models[0];
    if (first && named) return registry.resolve(`${first.name}/${named}`, settings);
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
      .map(async ({ name }) => discover(await located(name, settings), settings, PROBE_MS).catch(() => []));
    const [found] = (await Promise.all(probes)).flat();
    if (found) return found;
    const last = connected.find(({ preset }) => preset.lastChoice);
    if (last) return registry.resolve(`${last.name}/${last.preset.defaultModel}`, settings);
    throw new UserError(NO_PROVIDER);
  }

  return {
    providers: (settings) => registry.providers(settings),
    list: (settings) => registry.list(settings),
    resolve: (name, settings, near) => registry.resolve(name, settings, near),
    preferred,
    measured,
    trial,
    discover: async (provider, settings) => discover(registry.usable(provider, settings), settings, DISCOVERY_MS),
    async recall(ref, name, settings) {
      const [provider = '', ...rest] = ref.split('/');
      const endpoint = { ...endpoints.get(provider, settings), wire: name as WireName };
      const model = registry.model(endpoint, rest.join('/'), settings);
      const wire = await loadWire(endpoint.wire);
      return {
        model,
        encode: (request, without) => encodeAsText(wire, request, wireTarget(registry, endpoint, model.id, without)),
      };
    },
    async search(model, query, settings, signal, asker) {
      const endpoint = registry.usable(model.provider, settings);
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
