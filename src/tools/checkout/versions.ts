import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { sameBytes, writeWhole } from '../local/files.ts';
import type { Kind } from './types.ts';

/** Both versions of each file are held in memory, and stored for Undo. */
export const MAX_MERGE_MIB = 500;

/** What is at a path. Null stands for nothing. */
export type Version = { content: Buffer; kind: Kind } | null;

export const sameVersion = (a: Version, b: Version): boolean =>
  a?.kind === b?.kind && sameBytes(a?.content ?? null, b?.content ?? null);

export function statsAt(path: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** A folder counts as nothing, as it does in git. */
export function versionAt(path: string): Version {
  const stats = statsAt(path);
  if (stats && stats.size > MAX_MERGE_MIB << 20)
    throw new UserError(`${path} is over ${MAX_MERGE_MIB} MiB, too large to merge or undo.`);
  if (stats?.isSymbolicLink()) return { content: fs.readlinkSync(path, 'buffer'), kind: 'link' };
  return stats?.isFile() ? { content: fs.readFileSync(path), kind: stats.mode & 0o100 ? 'executable' : 'file' } : null;
}

/** All in a folder that is not itself a folder. */
export const leavesOf = (folder: string): string[] =>
  fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? leavesOf(path) : [path];
  });

export function putVersion(path: string, version: Version): void {
  const stats = statsAt(path);
  if (stats?.isDirectory()) {
    if (!version) return;
    if (leavesOf(path).length > 0) throw new Error(`${path} is a folder`);
    fs.rmSync(path, { recursive: true });
  } else if (stats && (!version || version.kind === 'link' || stats.isSymbolicLink())) fs.unlinkSync(path);
  if (!version) return;
  if (version.kind === 'link') {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.symlinkSync(version.content, path);
    return;
  }
  writeWhole(path, version.content);
  const { mode } = fs.statSync(path);
  const executable = version.kind === 'executable';
  if (executable !== Boolean(mode & 0o100))
    fs.chmodSync(path, executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111);
}
