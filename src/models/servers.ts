// What only a provider's server can tell: where it runs, which models it has, and their limits.
import type { Model } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import { findInCatalogue } from './catalogue.ts';
import { type Endpoint, type Endpoints, type Environment, endpointKey } from './endpoints.ts';
import { type ModelRegistry, modelKey } from './registry.ts';

const DISCOVERY_MS = 15_000;
const PROBE_MS = 2_000;
const LIMITS_MS = 5_000;
/** A local server may be restarted with another window. */
const WINDOW_KEPT_MS = 60_000;

export class Servers {
  /** By `endpointKey`. A provider's list is read once. */
  readonly #listings = new Map<string, Promise<unknown>>();
  /** By `modelKey`. */
  readonly #windowProbes = new Map<string, Promise<void>>();

  constructor(
    private readonly endpoints: Endpoints,
    private readonly registry: ModelRegistry,
    private readonly env: Environment,
  ) {}

  /** Its models, which the registry then knows too. */
  async discover(endpoint: Endpoint, settings: Settings, withinMs = DISCOVERY_MS): Promise<Model[]> {
    const { listModels } = await import('./discovery.ts');
    const listed = await listModels(endpoint, withinMs).catch((error) => {
      this.registry.setDiscovered(endpoint, undefined);
      throw error;
    });
    this.registry.setDiscovered(endpoint, listed);
    return listed.map(({ id }) => this.registry.model(endpoint, id, settings));
  }

  /** The models of the servers that run on this machine. */
  async discoverLocal(settings: Settings): Promise<Model[]> {
    const local = this.endpoints
      .all(settings)
      .filter(({ preset, urlSource }) => preset.kind === 'local' && (urlSource || this.#mayGuessAddresses));
    const probes = local.map(async ({ name }) => {
      const endpoint = await this.#locate(name, settings);
      return this.discover(endpoint, settings, PROBE_MS).catch(() => []);
    });
    return (await Promise.all(probes)).flat();
  }

  /** Tries an address and a key that are not saved yet, and remembers nothing. */
  async trial(provider: string, settings: Settings, key?: string): Promise<Model[]> {
    const known = this.endpoints.get(provider, settings);
    // What to mend is in the form, and not in a variable or a setting.
    const keySource = key ? 'the key that you typed' : (known.keySource ?? 'the API key');
    const endpoint = { ...known, key: key ?? known.key, keySource, urlSource: 'the address' };
    const { listModels } = await import('./discovery.ts');
    const listed = await listModels(endpoint, DISCOVERY_MS);
    return listed.map(({ id }) => this.registry.model(endpoint, id, settings));
  }

  /** The model with the limits that its server names, where neither the catalogue nor a setting has them. */
  async withLimits(model: Model, settings: Settings): Promise<Model> {
    const endpoint = await this.#locate(model.provider, settings);
    const { name, preset } = endpoint;
    if (preset.kind === 'hosted' && !findInCatalogue(name, model.id)) {
      await this.#readListing(endpoint, settings);
    } else if (preset.kind === 'local' && !settings.get(`providers.${name}.contextWindow`)) {
      const key = modelKey(endpoint, model.id);
      if (!this.#windowProbes.has(key)) this.#windowProbes.set(key, this.#probeWindow(endpoint, model.id));
      await this.#windowProbes.get(key);
    } else {
      return model;
    }
    return this.registry.model(endpoint, model.id, settings);
  }

  get #mayGuessAddresses(): boolean {
    return this.env.COPPICE_FIND_LOCAL !== '0';
  }

  /** The endpoint, at its former address if an older build runs there. */
  async #locate(name: string, settings: Settings): Promise<Endpoint> {
    const { endpoints } = this;
    const endpoint = endpoints.get(name, settings);
    if (!endpoint.preset.formerUrl || endpoint.urlSource || !this.#mayGuessAddresses) return endpoint;
    const { isAtFormerUrl } = await import('./discovery.ts');
    if (await isAtFormerUrl(endpoint, PROBE_MS)) endpoints.atFormerUrl.add(name);
    else endpoints.atFormerUrl.delete(name);
    return endpoints.get(name, settings);
  }

  /** A model goes by its family where there is no list. */
  async #readListing(endpoint: Endpoint, settings: Settings): Promise<void> {
    const key = endpointKey(endpoint);
    const listing = this.#listings.get(key) ?? this.discover(endpoint, settings, LIMITS_MS).catch(() => {});
    this.#listings.set(key, listing);
    await listing;
  }

  async #probeWindow(endpoint: Endpoint, id: string): Promise<void> {
    const key = modelKey(endpoint, id);
    const { windowAt } = await import('./discovery.ts');
    // What is wrong with a server is for the request itself to report.
    const size = await windowAt(endpoint, id, PROBE_MS).catch(() => null);
    if (size) this.registry.windows.set(key, size);
    // A server that names no window may load the model for this very request, so it is asked again at the next.
    if (size === undefined) this.#windowProbes.delete(key);
    else setTimeout(() => this.#windowProbes.delete(key), WINDOW_KEPT_MS).unref();
  }
}
