import { messageOf, UserError } from '../protocol/errors.ts';
import type { Overrides, Scope, SettingKey, Settings, SettingValues } from '../protocol/settings.ts';
import { cachedReader, NOT_UTF8, plainSpaces, REPLACEMENT_CHARACTER, realPath } from './files.ts';
import { globalFile, projectFile } from './home.ts';
import { checkOverrides, combine, isJsonObject, type JsonObject } from './overrides.ts';
import { SCHEMA, settingAt } from './schema.ts';
import { isTrusted } from './trust.ts';

export interface SettingsLocation {
  home: string;
  folder?: string;
}

const lineAt = (text: string, index: number): number => text.slice(0, index).split('\n').length;

export function parseJsonObject(text: string, example = '{"subagents.depth": 1}'): JsonObject {
  let tree: unknown;
  try {
    tree = JSON.parse(text.trim() ? text : '{}');
  } catch (error) {
    // The parser's own message quotes the file, which may be a link to a private one.
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const where = position ? ` at line ${lineAt(text, Number(position))}` : '';
    throw new UserError(`Not valid JSON${where}. Use UTF-8 and double quotes, with no comments or trailing commas.`);
  }
  if (!isJsonObject(tree)) throw new UserError(`It must hold a JSON object, such as ${example}.`);
  return tree;
}

const MAX_DEPTH = 20;

/** Valid JSON may still give a key twice, and the parser would silently drop the first: a list of deny rules, say. */
function checkShape(json: string): void {
  const open: Set<string>[] = [];
  // Without its escapes, a string ends at the next quote.
  const bare = json.replace(/\\./g, encodeURIComponent);
  for (const { 0: token, 1: name, 2: colon, index } of bare.matchAll(/"([^"]*)"(\s*:)?|[[\]{}]/g)) {
    if (token === '{' || token === '[') {
      if (open.push(new Set()) > MAX_DEPTH) throw new UserError(`It is nested more than ${MAX_DEPTH} levels deep.`);
    } else if (name === undefined) open.pop();
    else if (colon) {
      if (open.at(-1)?.has(name))
        throw new UserError(`The key on line ${lineAt(bare, index)} is given twice. Keep one.`);
      open.at(-1)?.add(name);
    }
  }
}

const readCached = cachedReader((text) => {
  if (text.includes(REPLACEMENT_CHARACTER)) throw new UserError(NOT_UTF8);
  const json = plainSpaces(text);
  const tree = parseJsonObject(json);
  checkShape(json);
  return { tree, values: checkOverrides(tree) };
});

export function readSettingsFile(path: string): { tree: JsonObject; values: Overrides } | undefined {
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
