import { sameBytes } from '../local/files.ts';
import type { Host } from './git.ts';
import { applyAll, threeWay, type Write } from './three-way.ts';
import type { Applied, Conflict, FileEdit, Keep } from './types.ts';
import { type Version, versionAt } from './versions.ts';

function revert(host: Host, now: Version, { before, after, kinds }: FileEdit): Promise<Version | string> {
  const kind = now?.kind ?? 'file';
  const left = after && { content: after, kind: kinds?.after ?? kind };
  return threeWay(host, now, left, before && { content: before, kind: kinds?.before ?? kind });
}

/** Takes back edits, given oldest first, and keeps what others have changed since. It undoes all of them or none. */
export async function undoEdits(host: Host, edits: FileEdit[], keep: Keep): Promise<Applied> {
  const writes: Write[] = [];
  const conflicts: Conflict[] = [];
  for (const path of new Set(edits.map((edit) => edit.path))) {
    const before = versionAt(path);
    const own = edits.filter((edit) => edit.path === path);
    // A file that is already as it began, perhaps by an earlier Undo, has nothing to take back.
    if (!own.some(({ kinds }) => kinds) && sameBytes(before?.content ?? null, own[0]?.before ?? null)) continue;
    let after: Version | string = before;
    for (const edit of own.reverse()) if (typeof after !== 'string') after = await revert(host, after, edit);
    if (typeof after === 'string') conflicts.push({ path, reason: after });
    else writes.push({ path, before, after });
  }
  return applyAll(writes, conflicts, keep);
}
