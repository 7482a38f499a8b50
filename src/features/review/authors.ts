// Which edit added each line of a change, and which removed each.

import type { FileChange } from '../../history/file-change.ts';
import { takesBack } from '../../history/history.ts';
import { sharedEnds } from '../../history/lines.ts';
import { linesOf, mergedFrom, replay } from '../../history/replay.ts';
import type { ListedEdit } from '../../store/files.ts';
import type { Tables } from '../../store/store.ts';
import { giveWay } from '../../time/pace.ts';

interface Writers {
  /** By its index in the file after the change. */
  ofLine(index: number): ListedEdit | undefined;
  ofRemoved(text: string): ListedEdit | undefined;
}

/** The edits, each merge followed by those in its checkout that it brought over. */
const withMergedWork = (store: Tables, edits: ListedEdit[]): ListedEdit[] =>
  edits.flatMap((edit) => {
    const source = mergedFrom(store, edit);
    const inCheckout = source ? store.files.ofPath(source).filter(({ id }) => id < edit.id) : [];
    return [edit, ...withMergedWork(store, inCheckout)];
  });

/** The edit that took each text away. Where several did, as with a brace, the text names none. */
async function findRemovers(store: Tables, edits: ListedEdit[]): Promise<Map<string, ListedEdit | undefined>> {
  const removers = new Map<string, ListedEdit | undefined>();
  let last = { hash: null as string | null, lines: [] as string[] };
  for (const edit of withMergedWork(store, edits)) {
    if (edit.undone || takesBack(edit)) continue;
    await giveWay();
    const before = edit.before === last.hash ? last.lines : await linesOf(store, edit.before);
    const after = await linesOf(store, edit.after);
    last = { hash: edit.after, lines: after };
    const { head, tail } = sharedEnds(before, after);
    const surplus = new Map<string, number>();
    for (const text of before.slice(head, before.length - tail)) surplus.set(text, (surplus.get(text) ?? 0) + 1);
    for (const text of after.slice(head, after.length - tail)) surplus.set(text, (surplus.get(text) ?? 0) - 1);
    for (const [text, count] of surplus) {
      if (count > 0) removers.set(text, !removers.has(text) || removers.get(text)?.via === 'merge' ? edit : undefined);
    }
  }
  return removers;
}

export async function findWriters({ sources: { store }, absolute, edits, last }: FileChange): Promise<Writers> {
  if (edits.length === 1 && last.via !== 'merge' && !takesBack(last))
    return { ofLine: () => last, ofRemoved: () => last };
  const { authors } = await replay(store, absolute, last.id + 1);
  const removers = await findRemovers(store, edits);
  return { ofLine: (index) => authors[index], ofRemoved: (text) => removers.get(text.replace(/\r$/, '')) };
}
