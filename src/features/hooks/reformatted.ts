import type { SeenFile } from '../../protocol/record.ts';
import { diffForRecord } from '../../tools/files/diff.ts';
import { contentHash } from '../../tools/files/text.ts';

/** A longer diff costs more than the read that it might save. */
const MAX_PATCH_CHARS = 2000;

/**
 * What an agent is told, and then knows, once a hook has rewritten the file that it has just changed. Its next edit
 * goes through if it still matches, and it can replace the whole file only if it has seen all of it.
 */
export function afterReformatting(seen: SeenFile, before: Buffer, after: Buffer): { note: string; saw: SeenFile } {
  const patch = diffForRecord(seen.path, before, after)?.patch ?? '';
  const hunks = patch.slice(patch.indexOf('\n@@') + 1).trimEnd();
  const isShown = hunks !== '' && hunks.length <= MAX_PATCH_CHARS;
  return {
    note: isShown
      ? `A hook has changed the file since:\n${hunks}`
      : 'A hook has changed much of the file since. Read it again.',
    saw: { path: seen.path, stamp: contentHash(after), ...((!isShown || seen.parts) && { parts: [] }) },
  };
}
