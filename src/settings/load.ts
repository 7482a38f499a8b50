import { messageOf, UserError } from '../protocol/errors.ts';
import type { Overrides, Scope, SettingKey, Settings, SettingValues } from '../protocol/settings.ts';
import { cachedReader, realPath } from './files.ts';
import { globalFile, projectFile } from './home.ts';
import { type JsonObject, parseJsonObject } from './json.ts';
import { checkOverrides, combine, refuseChatOnly } from './overrides.ts';
import { SCHEMA, settingAt } from './schema.ts';
import { isTrusted } from './trust.ts';

export interface SettingsLocation {
  home: string;
  folder?: string;
}

const readCached = cachedReader((text) => {
  const tree = parseJsonObject(text, '{"subagents.depth": 1}');
  const values = checkOverrides(tree);
  for (const key of Object.keys(values)) refuseChatOnly(key);
  return { text, tree, values };
});

export function readSettingsFile(path: string): { text: string; tree: JsonObject; values: Overrides } | undefined {
  try {
    return readCached(path);
  } catch (error) {
    throw new UserError(`${path}: ${messageOf(error)}`);
  }
}

/** True in the user's home folder, where `.coppice` holds the global settings. */
export const projectIsGlobal = (home: string, folder: string): boolean =>
  realPath(projectFile(folder)) === realPath(globalFile(home));

/** Whether a folder that is not trusted may lay `value` over `current`. */
export const onlyNarrows = (key: string, value: unknown, current: unknown): boolean =>
  JSON.stringify(value) === JSON.stringify(current) || !!settingAt(key)?.narrows?.(value, current);

const DEFAULT_KEYS = Object.keys(SCHEMA).filter((key) => SCHEMA[key]?.default !== undefined);

/** Resolves default < global < project < chat. Cheap enough to call before every tool call. */
export function loadSettings({ home, folder, chat }: SettingsLocation & { chat?: Overrides }): Settings {
  const set = new Map<string, { value: unknown; scope: Scope }>();
  const get = (key: string): unknown => set.get(key)?.value ?? SCHEMA[key]?.default;
  const trusted = folder !== undefined && isTrusted(home, folder);
  const ignored: string[] = [];

  const apply = (scope: Scope, values: Overrides = {}): void => {
    for (const [key, value] of Object.entries(values)) {
      if (value === undefined) continue;
      if (scope === 'project' && !trusted && !onlyNarrows(key, value, get(key))) ignored.push(key);
      else set.set(key, { value: combine(settingAt(key), get(key), value), scope });
    }
  };
  apply('global', readSettingsFile(globalFile(home))?.values);
  if (folder !== undefined) {
    const project = readSettingsFile(projectFile(folder));
    if (project && !projectIsGlobal(home, folder)) apply('project', project.values);
  }
  apply('chat', chat);

  return {
    get: <Key extends SettingKey>(key: Key) => get(key) as SettingValues[Key],
    source: (key) => set.get(key)?.scope ?? 'default',
    keys: () => [...new Set([...DEFAULT_KEYS, ...set.keys()])] as SettingKey[],
    trusted,
    ignored: ignored as SettingKey[],
  };
}

export const DEFAULT_SETTINGS: Settings = {
  get: <Key extends SettingKey>(key: Key) => SCHEMA[key]?.default as SettingValues[Key],
  source: () => 'default',
  keys: () => DEFAULT_KEYS as SettingKey[],
  trusted: false,
  ignored: [],
};
