import { giveWay } from '../../time/pace.ts';
import { sameBytes } from '../local/files.ts';
import { applyAll, type Write } from './apply.ts';
import type { GitEnvironment } from './git.ts';
import { changesBetween } from './merge.ts';
import { threeWay } from './three-way.ts';
import type { Applied, Conflict, FileEdit, Journal, Merged } from './types.ts';
import { loadVersion, sameVersion, type Version } from './versions.ts';

function revert(host: GitEnvironment, now: Version, { before, after, kinds }: FileEdit): Promise<Version | string> {
  const kind = now?.kind ?? 'file';
  const left = after && { content: after, kind: kinds?.after ?? kind };
  return threeWay(host, now, left, before && { content: before, kind: kinds?.before ?? kind });
}

/** Where two writers made the same change, only the first merge wrote it, but the second needs it as much. */
async function stillNeeded(
  host: GitEnvironment,
  writes: Write[],
  { by, checkout, commit }: Merged,
): Promise<Conflict[]> {
  const planned = new Map(writes.map((write) => [write.path, write]));
  const conflicts: Conflict[] = [];
  for (const change of await changesBetween(host, checkout, [checkout.base, commit], (path) => planned.has(path))) {
    const isIn = async (version: Version = null): Promise<boolean> => {
      const merged = await threeWay(host, version, change.before, change.after);
      return typeof merged !== 'string' && sameVersion(merged, version);
    };
    const { path } = change;
    await giveWay();
    if ((await isIn(planned.get(path)?.before)) && !(await isIn(planned.get(path)?.after))) {
      conflicts.push({ path, reason: `${by} made the same change and is merged, so undo that first` });
    }
  }
  return conflicts;
}

export function editsByPath(edits: FileEdit[]): Map<string, FileEdit[]> {
  const byPath = new Map<string, FileEdit[]>();
  for (const edit of edits) byPath.set(edit.path, [...(byPath.get(edit.path) ?? []), edit]);
  return byPath;
}

/** Takes back edits, given oldest first, and keeps what others have changed since. It undoes all of them or none. */
export async function undoEdits(
  host: GitEnvironment,
  edits: FileEdit[],
  journal: Journal,
  others: Merged[],
): Promise<Applied> {
  const writes: Write[] = [];
  const conflicts: Conflict[] = [];
  for (const [path, own] of editsByPath(edits)) {
    await giveWay();
    const before = await loadVersion(path);
    // A file that is already as it began, perhaps by an earlier Undo, has nothing to take back.
    if (!own.some(({ kinds }) => kinds) && sameBytes(before?.content ?? null, own[0]?.before ?? null)) continue;
    let after: Version | string = before;
    for (const edit of own.reverse()) if (typeof after !== 'string') after = await revert(host, after, edit);
    if (typeof after === 'string') conflicts.push({ path, reason: after });
    else writes.push({ path, before, after });
  }
  for (const other of others) conflicts.push(...(await stillNeeded(host, writes, other)));
  return applyAll(host, writes, conflicts, journal);
}
