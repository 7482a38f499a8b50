// The user takes back one file or one hunk. It is an edit like any other, so diffs, undos and rewinds count with it.

import type { FileChange } from '../../history/file-change.ts';
import { stretches } from '../../history/patch.ts';
import { withFoldersRestored } from '../../history/restore-folders.ts';
import type { ChatReview } from '../../history/review.ts';
import type { ChangeOutcome } from '../../protocol/changes.ts';
import { UserError } from '../../protocol/errors.ts';
import type { RevertOutcome, RevertRequest } from '../../protocol/review.ts';
import type { FileEdit } from '../../tools/checkout/index.ts';
import { exactHunks, withoutHunk } from './hunks.ts';

/** The edits whose undoing is the revert. */
async function editsToUndo(file: FileChange, index: number | undefined): Promise<FileEdit[]> {
  const { services, store } = file.sources;
  if (index !== undefined) {
    const sides = await file.sides();
    const hunk = (await exactHunks(services, sides))?.[index];
    if (!hunk) throw new UserError(`${file.path} has no hunk ${index}.`, 'not_found');
    const { before, after } = sides;
    if (before && after) return [{ path: file.absolute, before: withoutHunk(before, after, hunk), after }];
  }
  return stretches(await store.files.withContents(file.edits));
}

/** It is three-way, so what has changed since stays. With a conflict, nothing is written. */
export async function revert(review: ChatReview, { path, hunk, ...range }: RevertRequest): Promise<RevertOutcome> {
  const { history, checkout, chatId } = review;
  const file = review.file(path, range);
  const edits = await editsToUndo(file, hunk);
  const outcome = await history.apply(async () => {
    review.requireIdle(); // A command that is running would be credited with the write.
    if (checkout) await history.checkouts.open(checkout);
    const keep = (written: FileEdit[]) => history.journal.keep(written, { agentId: chatId, via: 'revert' });
    const work = { edits: file.edits, gaps: [] };
    const applied = await withFoldersRestored(work, () => history.checkouts.undo(edits, keep));
    if (checkout) await history.checkouts.saveStep(checkout);
    return applied;
  });
  return outcome.changed.length > 0 ? { ...outcome, edit: review.file(path, {}).last.id } : outcome;
}

export function undoRevert(review: ChatReview, id: number): Promise<ChangeOutcome> {
  const { history, store, chatId } = review;
  review.requireIdle();
  const edits = store.files.edits(chatId, chatId, 'revert').filter((edit) => edit.id === id && !edit.undone);
  if (edits.length === 0) throw new UserError('There is no such revert, or it is undone already.', 'not_found');
  return history.takeBack({ edits, gaps: [] }, { agentId: chatId, via: 'undo' });
}
