import { UserError } from '../protocol/errors.ts';
import type { Settings } from '../protocol/settings.ts';
import { credentialsIn } from '../settings/credentials.ts';
import type { SavedKeys } from './keys.ts';
import { customPreset, PRESETS, type Preset, type WireName } from './presets.ts';

export type Environment = Record<string, string | undefined>;

/** A provider as the settings, the environment and the saved keys describe it now. */
export interface Endpoint {
  name: string;
  preset: Preset;
  wire: WireName;
  /** Empty when there is none. */
  baseUrl: string;
  /** The variable or setting that gave the address, unless it is the preset's. */
  urlSource?: string;
  key?: string;
  /** The variable that gave the key, unless it is a saved one. */
  keySource?: string;
  /** The ids that the user has named, beside those that it lists. */
  models: string[];
}

export class Endpoints {
  private readonly keyVariables = new Set([...PRESETS.values()].flatMap((preset) => preset.keyVariables));
  /** What addresses carry in place of a key. */
  private readonly credentials: Set<string>;

  constructor(
    private readonly env: Environment,
    private readonly saved: SavedKeys,
  ) {
    const urlVariables = [...PRESETS.values()].flatMap((preset) => preset.urlVariables);
    this.credentials = new Set(urlVariables.flatMap((variable) => credentialsIn(this.read(variable))));
  }

  all(settings: Settings): Endpoint[] {
    return [...new Set([...PRESETS.keys(), ...this.register(settings)])].map((name) => this.get(name, settings));
  }

  /** The endpoints that the settings name. Their keys are secrets from now on, whether or not they are used. */
  register(settings: Settings): string[] {
    const named = settings.keys().flatMap((key) => /^providers\.(.+)\.baseUrl$/.exec(key)?.[1] ?? []);
    for (const variable of named.flatMap((name) => customPreset(name).keyVariables)) this.keyVariables.add(variable);
    for (const secret of named.flatMap((name) => credentialsIn(settings.get(`providers.${name}.baseUrl`))))
      this.credentials.add(secret);
    return named;
  }

  get(name: string, settings: Settings): Endpoint {
    const preset = PRESETS.get(name) ?? customPreset(name);
    const setting = `providers.${name}.baseUrl` as const;
    const configured = settings.get(setting);
    const urlVariable = preset.urlVariables.find((variable) => this.read(variable));
    const keySource = preset.keyVariables.find((variable) => this.read(variable));
    return {
      name,
      preset,
      wire: settings.get(`providers.${name}.wire`) ?? preset.wire,
      baseUrl: configured || this.address(urlVariable) || preset.baseUrl,
      urlSource: configured ? setting : urlVariable,
      key: keySource ? this.read(keySource) : this.saved.all().get(name),
      keySource,
      models: settings.get(`providers.${name}.models`) ?? [],
    };
  }

  secrets(): string[] {
    const keys = [...[...this.keyVariables].map((variable) => this.read(variable)), ...this.saved.all().values()];
    return [...new Set([...keys, ...this.credentials])].filter(Boolean);
  }

  private read(variable: string): string {
    return this.env[variable]?.trim() ?? '';
  }

  private address(variable: string | undefined): string {
    const value = variable ? this.read(variable) : '';
    if (variable !== 'OLLAMA_HOST' || value.includes('://')) return value;
    // Ollama's own variable says where it listens: `0.0.0.0`, `box:11500` or `:11500`.
    const host = value.replace(/^(0\.0\.0\.0|(?=:))/, '127.0.0.1');
    return `http://${host}${/:\d+$/.test(host) ? '' : ':11434'}`;
  }
}

/** Whether requests can be made. A local server may still turn out not to be running. */
export const isUsable = ({ preset, key, baseUrl }: Endpoint): boolean =>
  preset.kind === 'hosted' ? key !== undefined : baseUrl !== '';

/** Tells apart the servers that one name has stood for, as its address changed or from folder to folder. */
export const endpointKey = ({ name, baseUrl }: Endpoint): string => `${name} ${baseUrl}`;

export const addressSetting = ({ name, urlSource }: Endpoint): string => urlSource ?? `providers.${name}.baseUrl`;

export function checkBaseUrl(endpoint: Endpoint): void {
  if (/^https?:\/\//i.test(endpoint.baseUrl) && URL.canParse(endpoint.baseUrl)) return;
  throw new UserError(`${addressSetting(endpoint)} is not a web address. Write it like http://127.0.0.1:8080/v1.`);
}

export function parseBaseUrl(endpoint: Endpoint): URL {
  checkBaseUrl(endpoint);
  return new URL(endpoint.baseUrl);
}
