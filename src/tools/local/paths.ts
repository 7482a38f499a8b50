import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';

const MAX_LINKS = 40;

export const within = (folder: string, path: string): boolean =>
  path.startsWith(folder) && (path.length === folder.length || path[folder.length] === '/' || folder === '/');

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** Where an absolute path leads, even if it, or the target of a link on the way, does not exist yet. */
export function resolveLinks(path: string, links = { followed: 0 }): string {
  try {
    return realpathSync.native(path);
  } catch {
    const folder = resolveLinks(dirname(path), links);
    const last = join(folder, basename(path));
    const target = linkTarget(last);
    if (target === undefined) return last;
    if (++links.followed > MAX_LINKS) throw new UserError(`${path} is a loop of symbolic links.`);
    return resolveLinks(isAbsolute(target) ? target : `${folder}/${target}`, links);
  }
}
