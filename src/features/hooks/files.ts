// Where hooks may be. This is all that a folder without any pays for.

import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { statIfExists } from '../../settings/files.ts';
import { trustedFiles } from '../../settings/trust.ts';
import { findPlaces, type Locations, type Place, type SetupTool } from '../../setup/places.ts';
import { pluginPlaces } from '../../setup/plugins.ts';
import { HOOKS_KEY, hadOwnHooks } from '../../setup/prompt-text.ts';
import { readText } from '../../setup/read.ts';
import type { HookFile } from './hook.ts';

const SUB_PATHS = {
  claude: { project: ['settings.local.json', 'settings.json'], personal: ['settings.json'] },
  codex: ['hooks.json', 'config.toml'],
  cursor: ['hooks.json'],
  copilot: {
    project: ['hooks', 'copilot/settings.local.json', 'copilot/settings.json'],
    personal: ['hooks', 'settings.json'],
  },
  gemini: ['settings.json'],
};
/** The project's paths among those. */
const IN_PROJECT =
  /^(.*)\/\.(claude|codex|cursor|github|gemini)\/((copilot\/)?settings(\.local)?\.json|hooks(\/[^/]+)?\.json|config\.toml)$/;

function filesAt(place: Place): Place[] {
  try {
    if (!statIfExists(place.path)?.isDirectory()) return [place];
    const names = readdirSync(place.path).filter((name) => name.endsWith('.json'));
    return names.sort().map((name) => ({ ...place, path: join(place.path, name) }));
  } catch {
    return [place]; // Reading it will say why not.
  }
}

/** A file that cannot be read may hold some. */
function mayHoldHooks(path: string, key = /hooks/i): boolean {
  try {
    return key.test(readText(path) ?? '');
  } catch {
    return true;
  }
}

/** The files that hold hooks now, and those that may have when the user trusted them. */
export async function findHookFiles(where: Locations): Promise<HookFile[]> {
  const present = findPlaces(where, SUB_PATHS)
    .flatMap(filesAt)
    .filter(({ path }) => mayHoldHooks(path));
  const trusted = trustedFiles(where.home, where.folder).flatMap((path): Place[] => {
    const [, base, folder] = IN_PROJECT.exec(path) ?? [];
    if (base === undefined || present.some((place) => place.path === path)) return [];
    return [{ path, base, scope: 'project', tool: (folder === 'github' ? 'copilot' : folder) as SetupTool }];
  });
  const ofPlugins = await pluginPlaces(where, 'hooks');
  return [
    ...present,
    ...trusted,
    ...ofPlugins.map(({ plugin, ...place }) => ({ ...place, variables: plugin.variables })),
  ];
}

export const mayHaveOwnHooks = (where: Locations, path: string): boolean =>
  mayHoldHooks(path, HOOKS_KEY) || hadOwnHooks(where, path);

/** A skill or a command, as a file of hooks. */
export async function promptHookFile(
  where: Locations,
  path: string,
  { scope, base }: Pick<Place, 'scope' | 'base'>,
): Promise<HookFile> {
  const ofPlugins =
    scope === 'plugin' ? [...(await pluginPlaces(where, 'skills')), ...(await pluginPlaces(where, 'commands'))] : [];
  const plugin = ofPlugins.find((place) => place.base === base)?.plugin;
  const variables = { ...plugin?.variables, CLAUDE_SKILL_DIR: dirname(path) };
  return { path, base, scope, tool: 'claude', variables, isPrompt: true };
}
