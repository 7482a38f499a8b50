// Where each tool keeps a user's set-up. A kind of file says only its sub-paths, and is handed those that exist.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { realPath } from '../settings/files.ts';

/** Each tool's folder in a project, and under the user's home. `agents` is the folder that several tools share. */
const TOOL_FOLDERS = {
  coppice: { project: '.coppice', personal: '.coppice' },
  agents: { project: '.agents', personal: '.agents' },
  claude: { project: '.claude', personal: '.claude' },
  opencode: { project: '.opencode', personal: '.config/opencode' },
  codex: { project: '.codex', personal: '.codex' },
  copilot: { project: '.github', personal: '.copilot' },
  gemini: { project: '.gemini', personal: '.gemini' },
  cursor: { project: '.cursor', personal: '.cursor' },
  pi: { project: '.pi', personal: '.pi/agent' },
};

export type SetupTool = keyof typeof TOOL_FOLDERS;

/** The variables with which users move a tool's personal folder. */
const MOVED_BY: Partial<Record<SetupTool, string>> = { claude: 'CLAUDE_CONFIG_DIR', codex: 'CODEX_HOME' };

const BESIDE = '../';

/** Whose set-up is meant. */
export interface Locations {
  folder: string;
  /** Coppice's own home. */
  home: string;
  env: NodeJS.ProcessEnv;
}

/** A file or folder of the set-up that exists. */
export interface Place {
  path: string;
  tool: SetupTool;
  /** Only a project's files need trust. */
  scope: 'personal' | 'project' | 'plugin';
  /** The level of the project, the tool's personal folder, or the plugin's root. */
  base: string;
}

/** Paths inside each tool's folder: the same in both scopes, or apart. `../.mcp.json` lies beside the folder. */
export type SubPaths = Partial<Record<SetupTool, string[] | { project?: string[]; personal?: string[] }>>;

export const locate = ({ home, env }: Omit<Locations, 'folder'>, folder: string): Locations => ({ folder, home, env });

export const userHome = ({ env }: Pick<Locations, 'env'>): string => env.HOME ?? homedir();

/** Rules are looked for before each call, and `join` would spend more on tidying a path than the system does on finding it. */
const inside = (folder: string, name: string): string => (folder.endsWith('/') ? folder + name : `${folder}/${name}`);

export const projectFolder = (level: string, tool: SetupTool): string => inside(level, TOOL_FOLDERS[tool].project);

export function personalFolder(where: Omit<Locations, 'folder'>, tool: SetupTool): string {
  if (tool === 'coppice') return where.home;
  const variable = MOVED_BY[tool];
  return (variable && where.env[variable]) || inside(userHome(where), TOOL_FOLDERS[tool].personal);
}

/** The folder, then its parents up to the root of its git repository. Outside a repository, the folder alone. */
export function projectLevels(folder: string): string[] {
  const levels = [folder];
  for (let level = folder; !existsSync(inside(level, '.git')); levels.push(level)) {
    if (level === dirname(level)) return [folder];
    level = dirname(level);
  }
  return levels;
}

/** The paths that exist of those given. Most users have few of the tools, so a missing folder is looked for once. */
function existingIn(folder: string, paths: string[]): string[] {
  const hasFolder = existsSync(folder);
  const exists = (path: string): boolean =>
    path.startsWith(BESIDE)
      ? existsSync(inside(dirname(folder), path.slice(BESIDE.length)))
      : hasFolder && existsSync(inside(folder, path));
  return paths.filter(exists).map((path) => join(folder, path));
}

function placesIn(
  subPaths: SubPaths,
  scope: 'project' | 'personal',
  folderOf: (tool: SetupTool) => string,
  level?: string,
): Place[] {
  return (Object.keys(subPaths) as SetupTool[]).flatMap((tool) => {
    const given = subPaths[tool];
    const paths = Array.isArray(given) ? given : given?.[scope];
    if (!paths) return [];
    const folder = folderOf(tool);
    return existingIn(folder, paths).map((path) => ({ path, tool, scope, base: level ?? folder }));
  });
}

/** What one folder of a project holds, in the order of `subPaths`. */
export const placesInLevel = (level: string, subPaths: SubPaths): Place[] =>
  placesIn(subPaths, 'project', (tool) => projectFolder(level, tool), level);

export const personalPlaces = (where: Locations, subPaths: SubPaths): Place[] =>
  placesIn(subPaths, 'personal', (tool) => personalFolder(where, tool));

/**
 * The places that exist, in order of precedence: the nearest level of the project first, the user's own last, and
 * within each the order of `subPaths`.
 */
export function findPlaces(where: Locations, subPaths: SubPaths): Place[] {
  const personal = personalPlaces(where, subPaths);
  const project = projectLevels(resolve(where.folder)).flatMap((level) => placesInLevel(level, subPaths));
  // In the user's home folder, personal files stay personal.
  const isPersonal = ({ path, base }: Place): boolean =>
    personal.some((own) => own.path === path || (realPath(own.path) === realPath(path) && isHome(base)));
  const isHome = (level: string): boolean => realPath(level) === realPath(userHome(where));
  return [...project.filter((place) => !isPersonal(place)), ...personal];
}

/** Claude Code's settings files, in order of precedence. */
export const claudeSettings = (where: Locations): Place[] =>
  findPlaces(where, { claude: { project: ['settings.local.json', 'settings.json'], personal: ['settings.json'] } });

/** OpenCode's settings files, in order of precedence. */
export const OPENCODE_CONFIGS = {
  project: ['opencode.jsonc', 'opencode.json', '../opencode.jsonc', '../opencode.json'],
  personal: ['opencode.jsonc', 'opencode.json'],
};
