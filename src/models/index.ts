import { Endpoints, type Environment } from './endpoints.ts';
import { SavedKeys } from './keys.ts';
import { preferredModel } from './preferred.ts';
import type { WireName } from './presets.ts';
import { DEMO, ModelRegistry } from './registry.ts';
import { createReplier, encodeAsText, wireTarget } from './reply.ts';
import { Schedulers } from './scheduler.ts';
import { Servers } from './servers.ts';
import type { Models } from './types.ts';
import { loadWire } from './wires/index.ts';

export function createModels({ home, env }: { home: string; env: Environment }): Models {
  const saved = new SavedKeys(home);
  const endpoints = new Endpoints({ ...env }, saved);
  const registry = new ModelRegistry(endpoints);
  const servers = new Servers(endpoints, registry, env);
  const schedulers = new Schedulers();
  const reply = createReplier(registry, schedulers);

  return {
    providers: (settings) => registry.providers(settings),
    list: (settings) => registry.list(settings),
    resolve: (name, settings, near) => registry.resolve(name, settings, near),
    preferred: (settings) => preferredModel(registry, servers, settings),
    measured: (model, settings) => servers.withLimits(model, settings),
    trial: (provider, settings, key) => servers.trial(provider, settings, key),
    discover: async (provider, settings) => servers.discover(registry.usable(provider, settings), settings),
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
