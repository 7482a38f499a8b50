// Edits are of files. The folders that were made for them, and those that commands made, removed or gave another mode, are
// taken back here.
import { chmodSync, mkdirSync, rmdirSync } from 'node:fs';
import type { ListedEdit } from '../store/files.ts';
import type { Finding, Gap } from '../store/gaps.ts';
import type { Applied } from '../tools/checkout/types.ts';
import { statsInPlace } from '../tools/checkout/versions.ts';
import { isLinkFree, nearestFolders } from '../tools/local/paths.ts';

const OWNER = 0o700;

function modeAt(path: string): number | undefined {
  const stats = statsInPlace(path);
  return stats?.isDirectory() ? stats.mode & 0o7777 : undefined;
}

function putFolder(path: string, mode: number | undefined): void {
  try {
    if (!isLinkFree(path)) return;
    if (mode === undefined) {
      rmdirSync(path);
    } else {
      mkdirSync(path, { recursive: true });
      chmodSync(path, mode);
    }
  } catch {
    // Somebody's files are in it, or in its place.
  }
}

/** The folders that were made for new files. Their modes are not on record, so any counts as the one that they were given. */
function foldersMadeFor(edits: ListedEdit[]): Pick<Gap, 'id' | 'path' | 'modes'>[] {
  const made = new Map<string, number>();
  for (const { id, path, newFolders } of edits) {
    for (const folder of nearestFolders(path, newFolders)) if (!made.has(folder)) made.set(folder, id);
  }
  return [...made].map(([path, id]) => ({ id, path, modes: { after: modeAt(path) } }));
}

/**
 * Takes the folders' changes back around the writing of the files, unless that ends in conflicts. `onChange` hears of each
 * change that was made.
 */
export async function withFoldersRestored(
  { edits, gaps }: { edits: ListedEdit[]; gaps: Gap[] },
  write: () => Promise<Applied>,
  onChange?: (change: Finding) => void,
): Promise<Applied> {
  const modes = new Map<string, { first?: number; last?: number }>();
  const changes = [...foldersMadeFor(edits), ...gaps.filter(({ kind }) => kind === 'folder')];
  for (const change of changes.sort((a, b) => a.id - b.id)) {
    const earlier = modes.get(change.path) ?? { first: change.modes?.before };
    modes.set(change.path, { ...earlier, last: change.modes?.after });
  }

  const innermostFirst = [...modes]
    .sort(([a], [b]) => a.length - b.length)
    .map(([path, { first, last }]) => {
      const found = modeAt(path);
      const isAsLeft = found === last;
      // No file could be put back in a folder that a command has closed.
      const isOpened = isAsLeft && found !== undefined && (found & OWNER) !== OWNER;
      if (isOpened) putFolder(path, found | OWNER);
      return { path, first, found, isAsLeft, isOpened };
    })
    .reverse();

  let isWritten = false;
  try {
    const applied = await write();
    isWritten = applied.conflicts.length === 0;
    return applied;
  } finally {
    for (const { path, first, found, isAsLeft, isOpened } of innermostFirst) {
      if (isWritten ? isAsLeft : isOpened) putFolder(path, isWritten ? first : found);
      const after = modeAt(path);
      if (isWritten && after !== found)
        onChange?.({ kind: 'folder', path, reason: '', modes: { before: found, after } });
    }
  }
}
