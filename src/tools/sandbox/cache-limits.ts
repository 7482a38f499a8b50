// Bounds the caches that folders keep in COPPICE_HOME/caches, in age and in size.
import { existsSync, mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../time/day.ts';
import { readFile } from '../local/files.ts';
import { ageInMs, discard, namesIn, runDetached } from '../local/temp.ts';

const LONGEST_IDLE_MS = 30 * DAY_MS;
const MOST_BYTES = 10 * 2 ** 30;

/** It names the workspace, and its time is that of the last command. */
const usedFile = (folder: string): string => join(folder, 'used');
const sizeFile = (folder: string): string => join(folder, 'size');

export function markUsed(folder: string, root: string): void {
  mkdirSync(folder, { recursive: true });
  // Linux flushes a file that is cut and written again, which would cost each command a wait for the disk.
  if (existsSync(usedFile(folder))) utimesSync(usedFile(folder), new Date(), new Date());
  else writeFileSync(usedFile(folder), root);
}

/** A large cache takes long to measure, so that goes on by itself, for the next sweep. */
function knownBytes(folder: string, idleMs: number): number {
  const kibibytes = Number.parseInt(readFile(sizeFile(folder))?.toString() ?? '', 10) || 0;
  if (ageInMs(sizeFile(folder)) > Math.max(idleMs, DAY_MS)) runDetached('du -sk "$1" > "$1/size"', folder).unref();
  return kibibytes * 1024;
}

/** Those that were used longest ago go first. One that was used in the last day stays, since a command may have it open. */
export async function trimCaches(home: string): Promise<void> {
  const caches = namesIn(join(home, 'caches')).map((name) => {
    const folder = join(home, 'caches', name);
    return { folder, idleMs: ageInMs(existsSync(usedFile(folder)) ? usedFile(folder) : folder) };
  });
  let room = MOST_BYTES;
  for (const { folder, idleMs } of caches.sort((a, b) => a.idleMs - b.idleMs)) {
    if (idleMs < DAY_MS) continue;
    const isWanted = idleMs < LONGEST_IDLE_MS && existsSync(readFile(usedFile(folder))?.toString() ?? '');
    const bytes = isWanted ? knownBytes(folder, idleMs) : Infinity;
    if (bytes > room) await discard(home, folder);
    else room -= bytes;
  }
  // Earlier releases kept one cache for all folders here.
  if (existsSync(join(home, 'packages'))) await discard(home, join(home, 'packages'));
}
