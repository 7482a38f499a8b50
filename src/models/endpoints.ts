import { UserError } from '../protocol/errors.ts';
import type { SettingKey, Settings } from '../protocol/settings.ts';
import { credentialsIn } from '../settings/credentials.ts';
import { parseHeaders } from '../settings/headers.ts';
import { KeyCommand } from './key-command.ts';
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
  /** Gives the key, in place of `key`. */
  keyCommand?: KeyCommand;
  /** The variable or setting that gives the key, unless it is a saved one. */
  keySource?: string;
  /** The user's own, with names in lower case. */
  headers: Record<string, string>;
  /** The ids that the user has named, beside those that it lists. */
  models: string[];
}

const AUTH_TOKEN = 'ANTHROPIC_AUTH_TOKEN';

export class Endpoints {
  private readonly keyVariables = new Set([...PRESETS.values()].flatMap((preset) => preset.keyVariables));
  /** What addresses and headers carry in place of a key. */
  private readonly credentials: Set<string>;
  /** The local servers that were found at their former address. */
  readonly atFormerUrl = new Set<string>();
  private readonly keyCommands = new Map<string, KeyCommand>();
  private readonly registered = new WeakMap<Settings, string[]>();
  private readonly anthropicHeaders: Record<string, string>;

  constructor(
    private readonly env: Environment,
    private readonly saved: SavedKeys,
  ) {
    const urlVariables = [...PRESETS.values()].flatMap((preset) => preset.urlVariables);
    this.credentials = new Set(urlVariables.flatMap((variable) => credentialsIn(this.read(variable))));
    this.anthropicHeaders = this.readAnthropicHeaders();
    for (const secret of credentialsIn(this.anthropicHeaders)) this.credentials.add(secret);
  }

  all(settings: Settings): Endpoint[] {
    return [...new Set([...PRESETS.keys(), ...this.register(settings)])].map((name) => this.get(name, settings));
  }

  /** The endpoints that the settings name. Their keys are secrets from now on, whether or not they are used. */
  register(settings: Settings): string[] {
    const known = this.registered.get(settings);
    if (known) return known;
    const keys = settings.keys().filter((key) => key.startsWith('providers.'));
    const named = keys.flatMap((key) => /^providers\.(.+)\.baseUrl$/.exec(key)?.[1] ?? []);
    for (const variable of named.flatMap((name) => customPreset(name).keyVariables)) this.keyVariables.add(variable);
    const holders = keys.filter((key) => /^providers\..+\.(baseUrl|headers)$/.test(key));
    for (const secret of holders.flatMap((key) => credentialsIn(settings.get(key as SettingKey))))
      this.credentials.add(secret);
    this.registered.set(settings, named);
    return named;
  }

  get(name: string, settings: Settings): Endpoint {
    const endpoint = this.withPreset(name, PRESETS.get(name) ?? customPreset(name), settings);
    // With an address and no key, a name such as `qwen` is the user's own server and not the service.
    const isOwn = endpoint.preset.lastChoice && settings.get(`providers.${name}.baseUrl`) && !isUsable(endpoint);
    return isOwn ? this.withPreset(name, customPreset(name), settings) : endpoint;
  }

  secrets(): string[] {
    const keys = [...[...this.keyVariables].map((variable) => this.read(variable)), ...this.saved.all().values()];
    const printed = [...this.keyCommands.values()].flatMap((command) => [...command.printed]);
    return [...new Set([...keys, ...printed, ...this.credentials])].filter(Boolean);
  }

  private withPreset(name: string, preset: Preset, settings: Settings): Endpoint {
    const setting = `providers.${name}.baseUrl` as const;
    const configured = settings.get(setting);
    const urlVariable = preset.urlVariables.find((variable) => this.read(variable));
    const headers = {
      ...(name === 'anthropic' && this.anthropicHeaders),
      ...settings.get(`providers.${name}.headers`),
    };
    return {
      name,
      preset,
      wire: settings.get(`providers.${name}.wire`) ?? preset.wire,
      baseUrl:
        configured || this.address(urlVariable) || (this.atFormerUrl.has(name) && preset.formerUrl) || preset.baseUrl,
      urlSource: configured ? setting : urlVariable,
      ...this.keyOf(name, preset, settings),
      headers: Object.fromEntries(Object.entries(headers).map(([header, value]) => [header.toLowerCase(), value])),
      models: settings.get(`providers.${name}.models`) ?? [],
    };
  }

  private keyOf(name: string, preset: Preset, settings: Settings): Pick<Endpoint, 'key' | 'keyCommand' | 'keySource'> {
    const setting = `providers.${name}.keyCommand` as const;
    const command = settings.get(setting);
    if (command) {
      const keyCommand = this.keyCommands.get(setting + command) ?? new KeyCommand(setting, command, this.env);
      this.keyCommands.set(setting + command, keyCommand);
      return { keyCommand, keySource: setting };
    }
    const variable = preset.keyVariables.find((each) => this.read(each));
    if (variable) return { key: this.read(variable), keySource: variable };
    return name === 'anthropic' && this.read(AUTH_TOKEN)
      ? { keySource: AUTH_TOKEN }
      : { key: this.saved.all().get(name) };
  }

  /** As in Anthropic's SDK, the token goes beside any key, and a line that is no header is passed over. */
  private readAnthropicHeaders(): Record<string, string> {
    const token = this.read(AUTH_TOKEN);
    const custom = Object.entries(parseHeaders(this.read('ANTHROPIC_CUSTOM_HEADERS'))).filter(([name]) => name);
    return { ...(token && { authorization: `Bearer ${token}` }), ...Object.fromEntries(custom) };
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
export const isUsable = ({ preset, key, keySource, headers, baseUrl }: Endpoint): boolean =>
  preset.kind === 'hosted' ? Boolean(key || keySource || headers.authorization) : baseUrl !== '';

/** Google Cloud's addresses end in the publisher of their models. */
export const isVertex = (baseUrl: string): boolean => /\/publishers\/\w+\/*($|\?)/.test(baseUrl);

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
