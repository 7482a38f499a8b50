import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cachedReader, realPath, statOf } from './files.ts';
import { mcpFiles } from './home.ts';

/** One file for each folder, so that processes never overwrite each other's decisions. */
const marker = (home: string, folder: string): string => join(home, 'trusted', realPath(folder), '.trusted');

/** Trust covers this very folder: a repository cloned inside it needs its own. */
export const isTrusted = (home: string, folder: string): boolean => statOf(marker(home, folder))?.isFile() ?? false;

/** Agents can write `.mcp.json`, and it starts programs. So trust covers it only as it was. */
const readText = cachedReader((text) => text);
const serversMarker = (home: string, folder: string): string => `${marker(home, folder)}.mcp`;

export function trustsServers(home: string, folder: string): boolean {
  return readText(serversMarker(home, folder)) === readText(mcpFiles(home, folder)[1]);
}

export function trustFolder(home: string, folder: string, trusted = true): void {
  rmSync(serversMarker(home, folder), { force: true });
  if (trusted) {
    mkdirSync(dirname(marker(home, folder)), { recursive: true, mode: 0o700 });
    writeFileSync(marker(home, folder), '');
    const servers = readText(mcpFiles(home, folder)[1]);
    if (servers) writeFileSync(serversMarker(home, folder), servers, { mode: 0o600 });
  } else {
    rmSync(marker(home, folder), { force: true });
  }
}
