import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { realPath } from './files.ts';

/** One file for each folder, so that processes never overwrite each other's decisions. */
const marker = (home: string, folder: string): string => join(home, 'trusted', realPath(folder), '.trusted');

/** Trust covers this very folder: a repository cloned inside it needs its own. */
export const isTrusted = (home: string, folder: string): boolean =>
  statSync(marker(home, folder), { throwIfNoEntry: false })?.isFile() ?? false;

export function trustFolder(home: string, folder: string, trusted = true): void {
  if (trusted) {
    mkdirSync(dirname(marker(home, folder)), { recursive: true, mode: 0o700 });
    writeFileSync(marker(home, folder), '');
  } else {
    rmSync(marker(home, folder), { force: true });
  }
}
