import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { realPath } from './files.ts';

/** One file for each folder, so that processes never overwrite each other's decisions. */
const marker = (home: string, folder: string): string =>
  join(home, 'trusted', createHash('sha256').update(realPath(folder)).digest('hex'));

/** Trust covers this very folder: a repository cloned inside it needs its own. */
export const isTrusted = (home: string, folder: string): boolean => existsSync(marker(home, folder));

export function trustFolder(home: string, folder: string, trusted = true): void {
  if (trusted) {
    mkdirSync(join(home, 'trusted'), { recursive: true, mode: 0o700 });
    writeFileSync(marker(home, folder), `${realPath(folder)}\n`);
  } else {
    rmSync(marker(home, folder), { force: true });
  }
}
