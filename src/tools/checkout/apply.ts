// Writes the files of a merge or an undo: all of them, or none.

import { rmdirSync, rmSync } from 'node:fs';
import { errorMessage } from '../../protocol/errors.ts';
import { giveWay, mapPaced } from '../../time/pace.ts';
import { countMissingFolders, nearestFolders } from '../local/paths.ts';
import type { GitEnvironment } from './git.ts';
import { threeWay } from './three-way.ts';
import { type Applied, BUSY, type Conflict, type FileEdit, type Journal } from './types.ts';
import {
  blockerOf,
  isAt,
  listLeaves,
  loadVersion,
  putVersion,
  sameVersion,
  statsAt,
  statsInPlace,
  type Version,
  writeDraft,
} from './versions.ts';

export interface Write {
  path: string;
  before: Version;
  after: Version;
}

/** The most that is checked and written in one synchronous step, in which no agent can come between. */
const BATCH = { files: 16, bytes: 2 << 20 };

const notFolder = (blocker: string): string => `${blocker} is not a folder`;

/** A file that now shows through somebody else's link is not gone, and yet must not be written. */
export function behindOthersLink(path: string, ownPaths: { has(path: string): boolean }): Conflict | undefined {
  const link = blockerOf(path);
  return link && !ownPaths.has(link) && statsAt(path) ? { path, reason: notFolder(link) } : undefined;
}

function obstacle({ path, before, after }: Write, deleted: Set<string>): string | undefined {
  const blocker = blockerOf(path);
  if (blocker && !deleted.has(blocker)) return notFolder(blocker);
  if (!isAt(path, before)) return BUSY;
  const stats = statsInPlace(path);
  if (!after || before || !stats) return undefined;
  return stats.isDirectory() && listLeaves(path).every((leaf) => deleted.has(leaf))
    ? undefined
    : 'something else is there';
}

function obstacles(writes: Write[], deleted: Set<string>): Conflict[] {
  return writes.flatMap((write) => {
    const reason = obstacle(write, deleted);
    return reason ? [{ path: write.path, reason }] : [];
  });
}

export function toEdit({ path, before, after }: Write): FileEdit {
  const edit: FileEdit = { path, before: before?.content ?? null, after: after?.content ?? null };
  const isUsual = (before?.kind ?? 'file') === (after?.kind ?? 'file') && before?.kind !== 'link';
  if (!isUsual) edit.kinds = { before: before?.kind, after: after?.kind };
  if ((before?.mode ?? after?.mode) !== undefined) edit.modes = { before: before?.mode, after: after?.mode };
  return edit;
}

/** Those among the writes that change anything. */
export const toEdits = (writes: Write[]): FileEdit[] =>
  writes.filter(({ before, after }) => !sameVersion(before, after)).map(toEdit);

function withNewFolders(write: Write): FileEdit {
  const newFolders = write.before ? 0 : countMissingFolders(write.path);
  return newFolders > 0 ? { ...toEdit(write), newFolders } : toEdit(write);
}

function inBatches(writes: Write[]): Write[][] {
  const batches: Write[][] = [];
  let bytes = 0;
  for (const write of writes) {
    const size = (write.before?.content.length ?? 0) + (write.after?.content.length ?? 0);
    const last = batches.at(-1);
    if (last && last.length < BATCH.files && bytes + size <= BATCH.bytes) {
      last.push(write);
      bytes += size;
    } else {
      batches.push([write]);
      bytes = size;
    }
  }
  return batches;
}

/** Checks and writes in one step. Adds each write to `begun` as it starts on it. */
function writeBatch(batch: Write[], drafts: (string | undefined)[], deleted: Set<string>, begun: Write[]): Conflict[] {
  const conflicts = obstacles(batch, deleted);
  if (conflicts.length > 0) return conflicts;
  for (const [at, write] of batch.entries()) {
    begun.push(write);
    try {
      putVersion(write.path, write.after, drafts[at]);
    } catch (error) {
      // The old file may have been removed to make room.
      if (!isAt(write.path, write.before)) putVersion(write.path, write.before);
      return [{ path: write.path, reason: `it could not be written (${errorMessage(error)})` }];
    }
  }
  return [];
}

/** Takes the writes back, and keeps what others have done to those files since. */
async function rollBack(host: GitEnvironment, writes: Write[], journal: Journal): Promise<void> {
  for (const { path, before, after } of writes.toReversed()) {
    await giveWay();
    const now = await loadVersion(path);
    const restored = await threeWay(host, now, after, before);
    if (typeof restored === 'string' || sameVersion(restored, now)) continue;
    journal.beforeWrites();
    if (!blockerOf(path) && isAt(path, now)) putVersion(path, restored);
  }
}

function removeNewFolders({ path, newFolders }: FileEdit): void {
  for (const folder of nearestFolders(path, newFolders)) {
    try {
      if (!blockerOf(folder)) rmdirSync(folder);
    } catch {
      // It is gone already, or somebody's files are in it.
    }
  }
}

/** Other work goes on between batches, so a file that changes meanwhile undoes the batches before it. */
export async function applyAll(
  host: GitEnvironment,
  planned: Write[],
  found: Conflict[],
  journal: Journal,
): Promise<Applied> {
  const writes = planned
    .filter(({ before, after }) => !sameVersion(before, after))
    // Deletions first, as a file may be giving way to a folder or a folder to a file.
    .sort((a, b) => Number(Boolean(a.after)) - Number(Boolean(b.after)));
  const deleted = new Set(writes.filter(({ after }) => !after).map(({ path }) => path));
  const batches = inBatches(writes);
  let conflicts = [...found, ...(await mapPaced(batches, (batch) => obstacles(batch, deleted))).flat()];
  if (conflicts.length > 0 || writes.length === 0) return { changed: [], conflicts };

  const edits = await mapPaced(writes, withNewFolders);
  await journal.keep(edits);
  const begun: Write[] = [];
  for (const batch of batches) {
    const drafts = await mapPaced(batch, ({ path, after }) => writeDraft(path, after));
    try {
      journal.beforeWrites();
      conflicts = writeBatch(batch, drafts, deleted, begun);
    } finally {
      for (const draft of drafts) if (draft) rmSync(draft, { force: true });
    }
    if (conflicts.length === 0) continue;
    await rollBack(host, begun, journal);
    await mapPaced(edits.slice(0, begun.length), removeNewFolders);
    return { changed: [], conflicts };
  }
  return { changed: writes.map(({ path }) => path).sort(), conflicts };
}
