// A guard on a file in a real folder falls off when the file is replaced. In a mirror of the folder it cannot: that is a
// folder in memory, with a mount for each entry that the real one has now.
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { canList, entriesIn, isFolder, linkTarget, tryStat, within } from '../local/paths.ts';
import type { Grant } from './grant.ts';

/** Bubblewrap takes only so many arguments. */
const MOST_ENTRIES = 300;

/** Bubblewrap's arguments that show a folder's entries at their own paths. */
export function showEntries(folder: string, bind: '--dev-bind-try' | '--ro-bind-try', except: string[] = []): string[] {
  const paths = entriesIn(folder).map(({ name }) => join(folder, name));
  return paths
    .filter((path) => !except.includes(path))
    .flatMap((path) => {
      const target = linkTarget(path);
      if (target !== undefined) return ['--symlink', target, path];
      return tryStat(path) ? [bind, path, path] : [];
    });
}

/** The folders outside the workspace in which a closed file may be replaced or made, such as the user's home. */
export function foldersToMirror(grants: Grant[], root: string): string[] {
  const files = grants.filter(({ path, access, source }) => access === 'none' && !source && !isFolder(path));
  return [...new Set(files.map(({ path }) => dirname(path)))].filter(
    (folder) =>
      folder !== '/' && !within(root, folder) && canList(folder) && readdirSync(folder).length <= MOST_ENTRIES,
  );
}
