// Which of the rules in other tools' settings are in force. Agents can write a project's, so no change may widen anything.
import type { Overrides } from '../../protocol/settings.ts';
import { decode } from '../../settings/files.ts';
import { type JsonObject, parseJsonObject } from '../../settings/json.ts';
import { keepRules, keptRules, trustedCopy, trustsFile } from '../../settings/trust.ts';
import {
  claudeSettings,
  findPlaces,
  type Locations,
  OPENCODE_CONFIGS,
  type Place,
  type SubPaths,
} from '../../setup/places.ts';
import { readJson } from '../../setup/read.ts';
import { readPermissions } from './read.ts';
import { holdsBack, type Stated } from './stated.ts';

const OTHER_TOOLS: SubPaths = {
  opencode: OPENCODE_CONFIGS,
  cursor: { project: ['cli.json'], personal: ['cli-config.json'] },
};

export interface RulesFile {
  place: Place;
  stated: Stated[];
  /** Why it cannot be read. `stated` is then what this process last read of it. */
  error?: unknown;
}

/** Settings are resolved before each call, so a file is translated again only when it has changed. */
const lastRead = new Map<string, { json: JsonObject; stated: Stated[] }>();

function readRulesFile(place: Place, where: Locations): RulesFile {
  const key = `${where.folder}\0${place.path}`;
  const last = lastRead.get(key);
  try {
    const json = readJson(place.path) ?? {};
    const stated = last?.json === json ? last.stated : readPermissions(json, place, where);
    lastRead.set(key, { json, stated });
    return { place, stated };
  } catch (error) {
    return { place, stated: last?.stated.filter(holdsBack) ?? [], error };
  }
}

export const readRulesFiles = (where: Locations): RulesFile[] =>
  [...claudeSettings(where), ...findPlaces(where, OTHER_TOOLS)].map((place) => readRulesFile(place, where));

/** What the user trusted of a project's file that has changed since. */
function asTrusted(place: Place, where: Locations): Stated[] {
  const copy = trustedCopy(where.home, where.folder, place.path);
  try {
    return copy ? readPermissions(parseJsonObject(decode(copy), '{}'), place, where) : [];
  } catch {
    return [];
  }
}

/** What holds agents back needs no trust. What widens their access must have been in the file when it was trusted. */
export function inForce({ place, stated }: RulesFile, where: Locations): Stated[] {
  const widens = stated.some((each) => !holdsBack(each) && each.rules.length > 0);
  const isOwn = place.scope !== 'project' || !widens || trustsFile(where.home, where.folder, place.path);
  if (isOwn) return stated;
  const trusted = new Set(asTrusted(place, where).map(({ name }) => name));
  return stated.filter((each) => holdsBack(each) || trusted.has(each.name));
}

/** What the rules add to Coppice's settings. */
export function ruleOverrides(where: Locations): Overrides | undefined {
  const stated = readRulesFiles(where).flatMap((file) => inForce(file, where));
  const all = [...stated, ...keptRules(where.home, where.folder)];
  if (all.length === 0) return undefined;
  const overrides: Partial<Record<Stated['setting'], string[]>> = {};
  for (const { setting, rules } of all) {
    overrides[setting] ??= [];
    overrides[setting].push(...rules);
  }
  return overrides;
}

/** Call before an agent may write in the folder: the project's deny and ask rules then outlast the file that states them. */
export function keepProjectRules(where: Locations): void {
  const files = readRulesFiles(where).filter(({ place }) => place.scope === 'project');
  const guards = files.flatMap(({ place, stated }) =>
    stated.flatMap(({ setting, name, rules }) =>
      (setting === 'deny' || setting === 'ask') && rules.length > 0 ? { source: place.path, setting, name, rules } : [],
    ),
  );
  keepRules(where.home, where.folder, guards);
}
