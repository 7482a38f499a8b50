import { UserError } from '../protocol/errors.ts';
import type { Model, Provider } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import { catalogueIds, findInCatalogue, type ModelInfo } from './catalogue.ts';
import { checkBaseUrl, type Endpoint, type Endpoints, endpointKey, isUsable } from './endpoints.ts';
import { type ListedModel, modelInfo } from './model-info.ts';
import { FREE, pricing } from './prices.ts';

export const LOCAL_WINDOW = 32_768;

export const DEMO: Model = {
  ref: 'demo',
  provider: 'demo',
  id: 'demo',
  name: 'Demo (scripted, offline)',
  contextWindow: 1_000_000,
  maxOutput: 32_000,
  efforts: [],
  fast: false,
  price: FREE,
};

/** Each stands for the newest model of its family. */
const ALIASES = ['haiku', 'sonnet', 'opus', 'fable'];

export const modelKey = (endpoint: Endpoint, id: string): string => `${endpointKey(endpoint)} ${id}`;

/** Which providers and models there are, and what a name means. */
export class ModelRegistry {
  private readonly discovered = new Map<string, ListedModel[]>();
  /** What local servers have said of their models' windows, by `modelKey`. */
  readonly windows = new Map<string, number>();

  constructor(private readonly endpoints: Endpoints) {}

  setDiscovered(endpoint: Endpoint, listed: ListedModel[] | undefined): void {
    if (listed) this.discovered.set(endpointKey(endpoint), listed);
    else this.discovered.delete(endpointKey(endpoint));
  }

  providers(settings: Settings): Provider[] {
    return this.endpoints.all(settings).map((endpoint) => {
      const { name, preset, baseUrl, key, keySource } = endpoint;
      return {
        name,
        label: preset.label,
        baseUrl: baseUrl.replace(/\/\/[^/]*@/, '//').replace(/\?.*/, ''),
        payer: preset.kind === 'local' ? 'local' : 'key',
        keyVariable: keySource ?? preset.keyVariables.at(-1),
        key: keySource ? 'environment' : key === undefined ? undefined : 'saved',
        connected: this.isConnected(endpoint),
        custom: preset.kind === 'custom',
      };
    });
  }

  list(settings: Settings): Model[] {
    const modelsAt = (endpoint: Endpoint) => this.idsAt(endpoint).map((id) => this.model(endpoint, id, settings));
    return [...this.connected(settings).flatMap(modelsAt), DEMO];
  }

  connected(settings: Settings): Endpoint[] {
    return this.endpoints.all(settings).filter((endpoint) => this.isConnected(endpoint));
  }

  /** Throws unless requests can be made to the provider. */
  usable(name: string, settings: Settings): Endpoint {
    const endpoint = this.endpoints.get(name, settings);
    if (isUsable(endpoint)) {
      checkBaseUrl(endpoint);
      return endpoint;
    }
    const { kind, label, keyVariables, urlVariables } = endpoint.preset;
    const variable = kind === 'hosted' ? keyVariables.at(-1) : urlVariables[0];
    const cause = variable
      ? `${label} is not connected: set ${variable}.`
      : `There is no provider "${name}" among ${this.endpoints
          .all(settings)
          .map((each) => each.name)
          .join(', ')}.`;
    throw new UserError(`${cause} ${this.choices(settings)}`);
  }

  resolve(written: string, settings: Settings, near?: string): Model {
    this.endpoints.register(settings);
    const name = written.trim();
    if (name === 'demo' || name === 'demo/demo') return DEMO;
    const home = near && near !== 'demo' ? this.endpoints.get(near, settings) : undefined;
    const slash = name.indexOf('/');
    if (slash > 0 && slash < name.length - 1) {
      const provider = name.slice(0, slash);
      const id = name.slice(slash + 1);
      // A router's ids hold a slash of their own.
      if (home && !isUsable(this.endpoints.get(provider, settings)) && this.idsAt(home).includes(name))
        return this.model(home, name, settings);
      const endpoint = this.usable(provider, settings);
      return this.model(endpoint, this.newest(endpoint, id) ?? id, settings);
    }
    for (const endpoint of [...(home && isUsable(home) ? [home] : []), ...this.connected(settings)]) {
      const known = this.idsAt(endpoint).includes(name) || findInCatalogue(endpoint.name, name);
      const id = known ? name : (this.newest(endpoint, name) ?? this.byDisplayName(endpoint, name));
      if (id) return this.model(endpoint, id, settings);
    }
    throw new UserError(`No connected provider has a model "${name}": write PROVIDER/ID. ${this.choices(settings)}`);
  }

  model(endpoint: Endpoint, id: string, settings: Settings): Model {
    const local = endpoint.preset.kind === 'local';
    const info = this.info(endpoint, id);
    const contextWindow =
      settings.get(`providers.${endpoint.name}.contextWindow`) ??
      this.windows.get(modelKey(endpoint, id)) ??
      info?.contextWindow ??
      this.listed(endpoint, id)?.contextWindow ??
      (local ? LOCAL_WINDOW : 128_000);
    return {
      ref: `${endpoint.name}/${id}`,
      provider: endpoint.name,
      id,
      name: info?.name ?? id,
      contextWindow,
      maxOutput:
        settings.get(`models.${endpoint.name}/${id}.maxOutput`) ??
        Math.min(info?.maxOutput ?? 16_384, Math.floor(contextWindow / (info ? 2 : 4))),
      efforts: info?.efforts ?? [],
      fast: Boolean(info?.fastFactor),
      fastFactor: info?.fastFactor,
      ...pricing(endpoint, id, info, settings),
    };
  }

  info(endpoint: Endpoint, id: string): ModelInfo | undefined {
    return modelInfo(endpoint, id, this.listed(endpoint, id));
  }

  private listed(endpoint: Endpoint, id: string): ListedModel | undefined {
    return this.listedAt(endpoint)?.find((each) => each.id === id);
  }

  private listedAt(endpoint: Endpoint): ListedModel[] | undefined {
    return this.discovered.get(endpointKey(endpoint));
  }

  private idsAt(endpoint: Endpoint): string[] {
    const listed = this.listedAt(endpoint) ?? [];
    return [...new Set([...endpoint.models, ...catalogueIds(endpoint.name), ...listed.map(({ id }) => id)])];
  }

  private isConnected(endpoint: Endpoint): boolean {
    if (endpoint.preset.kind !== 'local') return isUsable(endpoint);
    return endpoint.urlSource !== undefined || this.listedAt(endpoint) !== undefined;
  }

  private newest(endpoint: Endpoint, alias: string): string | undefined {
    if (!ALIASES.includes(alias.toLowerCase())) return undefined;
    const family = new RegExp(`^(anthropic/)?claude-${alias}-\\d([-.]\\d)?$`, 'i');
    return this.idsAt(endpoint)
      .filter((id) => family.test(id))
      .sort()
      .at(-1);
  }

  /** Agent files often give a display name, such as `Claude Sonnet 4.5`. */
  private byDisplayName(endpoint: Endpoint, name: string): string | undefined {
    const plain = (text: string): string => text.toLowerCase().replace(/[\s._-]+/g, '-');
    return this.idsAt(endpoint).find((id) => plain(id) === plain(name));
  }

  private choices(settings: Settings): string {
    const examples = this.connected(settings).flatMap((endpoint) => {
      const newest = ALIASES.map((alias) => this.newest(endpoint, alias));
      const others = endpoint.preset.defaultModel ? newest : this.idsAt(endpoint).slice(0, 8);
      const ids = [...new Set([endpoint.preset.defaultModel, ...others])].filter(Boolean);
      return (ids.length ? ids : ['ID']).map((id) => `${endpoint.name}/${id}`);
    });
    return `Valid models include: ${[...examples, 'demo'].join(', ')}.`;
  }
}
