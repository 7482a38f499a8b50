import { copyFileSync, lstatSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { realPath, staysInside } from '../../settings/files.ts';

const MAX_FILES = 50_000;
const MAX_MEGABYTES = 500;

function linkTarget(path: string): string | undefined {
  try {
    statSync(path);
    return realPath(path);
  } catch {
    return undefined;
  }
}

/**
 * Copies a plugin, with what its links lead to within `top`, its repository. Agents may read the copy, so a link to
 * anywhere else is left out. Returns those.
 */
export function copyPlugin(root: string, target: string, top: string): string[] {
  const leftOut: string[] = [];
  let files = 0;
  let bytes = 0;
  function copy(path: string, to: string, open: string[]): void {
    const from = lstatSync(path).isSymbolicLink() ? linkTarget(path) : path;
    if (!from || (from !== path && (!staysInside(top, from) || open.some((folder) => staysInside(from, folder))))) {
      leftOut.push(relative(root, path));
      return;
    }
    const stats = statSync(from);
    bytes += stats.size;
    if (++files > MAX_FILES || bytes > MAX_MEGABYTES * 2 ** 20) {
      throw new UserError(`The plugin is past the limit of ${MAX_FILES} files or ${MAX_MEGABYTES} MB.`);
    }
    if (stats.isFile()) copyFileSync(from, to);
    if (!stats.isDirectory()) return;
    mkdirSync(to);
    for (const name of readdirSync(from)) if (name !== '.git') copy(join(from, name), join(to, name), [...open, from]);
  }
  copy(root, target, []);
  return leftOut;
}
