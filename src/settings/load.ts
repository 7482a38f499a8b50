import type { Overrides, Scope, SettingKey, Settings, SettingValues } from '../protocol/settings.ts';
import { globalFile } from './home.ts';
import { isSame, type Values, withinTrust, withRestriction } from './narrowing.ts';
import { combine } from './overrides.ts';
import { readProjectValues, readSettingsFile } from './read.ts';
import { SCHEMA, settingAt } from './schema.ts';
import { acceptedIn } from './trust.ts';

export interface SettingsLocation {
  home: string;
  folder?: string;
}

const DEFAULT_KEYS = Object.keys(SCHEMA).filter((key) => SCHEMA[key]?.default !== undefined);

type ProjectScope = Pick<Settings, 'trusted' | 'ignored' | 'heldBack'> & { values: Values };

const NO_PROJECT: ProjectScope = { values: {}, trusted: false, ignored: [], heldBack: [] };

/** The values of the folder that are in force, over what it inherits, and the keys where its file says otherwise. */
function projectScope(home: string, folder: string, inheritedAt: (key: string) => unknown): ProjectScope {
  const file: Values = readProjectValues(home, folder);
  const { restrictions, trust } = acceptedIn(home, folder);
  const scope: ProjectScope = { values: {}, trusted: trust !== undefined, ignored: [], heldBack: [] };
  for (const key of Object.keys({ ...file, ...trust?.settings, ...restrictions }) as SettingKey[]) {
    const stated = file[key];
    const inherited = inheritedAt(key);
    const candidates = { stated, inherited, trusted: trust?.settings[key], restriction: restrictions[key] };
    const allowed = withinTrust(key, candidates, scope.trusted);
    const value = withRestriction(key, allowed, candidates);
    const effect = (each: unknown): unknown =>
      each === undefined ? inherited : combine(settingAt(key), inherited, each);
    const isCut = !isSame(effect(allowed), effect(stated));
    if (isCut && stated !== undefined) scope.ignored.push(key);
    if ((trust && isCut) || !isSame(effect(value), effect(allowed))) scope.heldBack.push(key);
    scope.values[key] = value;
  }
  return scope;
}

/** Resolves default < global < project < chat. Cheap enough to call before every tool call. */
export function loadSettings({ home, folder, chat }: SettingsLocation & { chat?: Overrides }): Settings {
  const set = new Map<string, { value: unknown; scope: Scope }>();
  const get = (key: string): unknown => set.get(key)?.value ?? SCHEMA[key]?.default;

  const apply = (scope: Scope, values: Values = {}): void => {
    for (const [key, value] of Object.entries(values)) {
      if (value !== undefined) set.set(key, { value: combine(settingAt(key), get(key), value), scope });
    }
  };
  apply('global', readSettingsFile(globalFile(home))?.values);
  const { values, ...standing } = folder === undefined ? NO_PROJECT : projectScope(home, folder, get);
  apply('project', values);
  apply('chat', chat);

  return {
    get: <Key extends SettingKey>(key: Key) => get(key) as SettingValues[Key],
    source: (key) => set.get(key)?.scope ?? 'default',
    keys: () =>
      [...DEFAULT_KEYS, ...[...set.keys()].filter((key) => SCHEMA[key]?.default === undefined)] as SettingKey[],
    ...standing,
  };
}

export const DEFAULT_SETTINGS: Settings = {
  get: <Key extends SettingKey>(key: Key) => SCHEMA[key]?.default as SettingValues[Key],
  source: () => 'default',
  keys: () => DEFAULT_KEYS as SettingKey[],
  trusted: false,
  ignored: [],
  heldBack: [],
};
