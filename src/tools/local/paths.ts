import {
  accessSync,
  constants,
  type Dirent,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';

export const MAX_LINKS = 40;

export const within = (folder: string, path: string): boolean =>
  path.startsWith(folder) && (path.length === folder.length || path[folder.length] === '/' || folder === '/');

/** Where a path is once its folder has moved. Undefined for a path outside that folder. */
export const movedPath = (path: string, from: string, to: string): string | undefined =>
  within(from, path) ? join(to, path.slice(from.length)) : undefined;

/** The text with one folder's path in place of another's. A sibling whose name only begins alike stays. */
export const withFolderReplaced = (text: string, from: string, to: string): string =>
  text.replaceAll(from, (found, at) => (/[\w.-]/.test(text[at + found.length] ?? '') ? found : to));

/** Follows links. Undefined for whatever cannot be reached. */
export function tryStat(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export const isFolder = (path: string): boolean => tryStat(path)?.isDirectory() ?? false;

export function canList(folder: string): boolean {
  try {
    accessSync(folder, constants.R_OK);
    return isFolder(folder);
  } catch {
    return false;
  }
}

/** None for a folder that cannot be listed. */
export function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Follows links. Undefined for whatever cannot be read, and for a pipe, which would wait for a writer. */
export function tryReadText(path: string): string | undefined {
  try {
    return tryStat(path)?.isFile() ? readFileSync(path, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}

export const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

/** How many folders must be made before a file can be written at this path. */
export function countMissingFolders(path: string): number {
  let count = 0;
  for (let folder = dirname(path); !isFolder(folder); folder = dirname(folder)) count++;
  return count;
}

/** The folders that such a count stands for, innermost first. */
export const nearestFolders = (path: string, count = 0): string[] =>
  count > 0 ? [dirname(path), ...nearestFolders(dirname(path), count - 1)] : [];

export function requireWorkspace(root: string): void {
  if (!isFolder(root)) throw new UserError(`The workspace ${root} no longer exists.`, 'not_found');
}

export function linkTarget(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Asks first, since most of the paths that the sandbox looks for are missing, and an exception costs more. */
function existing(path: string): string | undefined {
  try {
    return existsSync(path) ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Where an absolute path leads, even if it, or the target of a link on the way, does not exist yet. */
export function resolveLinks(path: string, links = { followed: 0 }): string {
  const real = existing(path);
  if (real !== undefined) return real;
  const folder = resolveLinks(dirname(path), links);
  const last = join(folder, basename(path));
  const target = linkTarget(last);
  if (target === undefined) return last;
  if (++links.followed > MAX_LINKS) throw new UserError(`${path} is a loop of symbolic links.`);
  return resolveLinks(isAbsolute(target) ? target : `${folder}/${target}`, links);
}

/** Whether an absolute path leads to itself. An agent can put a link anywhere in its files, to steer what Coppice does there. */
export const isLinkFree = (path: string): boolean => resolveLinks(path) === path;
