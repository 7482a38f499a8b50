import { join, relative } from 'node:path';
import type { ListedEdit } from '../store/files.ts';
import type { Tables } from '../store/store.ts';
import { giveWay } from '../time/pace.ts';
import type { Checkout } from '../tools/checkout/index.ts';
import { takesBack } from './history.ts';
import { type Annotated, carry, linesIn } from './lines.ts';

type Version = Annotated<ListedEdit>;

const NO_FILE: Version = { lines: [], authors: [] };

export async function linesOf(store: Tables, hash: string | null): Promise<string[]> {
  return linesIn(await store.files.content(hash));
}

/** For a merge, the file in the checkout that it took. */
export function mergedFrom(store: Tables, edit: ListedEdit): string | undefined {
  const checkout = edit.via === 'merge' ? store.checkouts.get<Checkout>(edit.agentId)?.checkout : undefined;
  return checkout && join(checkout.top, relative(checkout.parent.top, edit.path));
}

/** Plays the edits of a file forward, up to the one numbered `until`, and gives the edit that wrote each line. */
export async function replay(store: Tables, path: string, until = Infinity): Promise<Version> {
  let version = NO_FILE;
  let hash: string | null = null;
  const edits = store.files.ofPath(path).filter(({ id }) => id < until);
  /** By hash, oldest first. Only an undo, a rewind or a revert looks back. */
  const past = edits.some(takesBack) ? new Map<string | null, Version>() : undefined;
  for (const edit of edits) {
    await giveWay();
    // What changed between two edits, no agent wrote.
    if (edit.before !== hash) version = carry(version, await linesOf(store, edit.before));
    const lines = await linesOf(store, edit.after);
    past?.set(edit.before, version);
    const inherited =
      past && takesBack(edit) ? restoredAuthors(past, edit, lines) : await movedAuthors(store, edit, lines);
    version = carry(version, lines, (index) => (inherited ? inherited[index] : edit));
    hash = edit.after;
  }
  return version;
}

/** The lines that an undo or a rewind brings back have the authors that they had. */
function restoredAuthors(past: Map<string | null, Version>, edit: ListedEdit, lines: string[]): Version['authors'] {
  const same = past.get(edit.after);
  if (same) return same.authors;
  const known = new Map<string, ListedEdit | undefined>();
  for (const version of past.values()) {
    for (const [index, text] of version.lines.entries()) known.set(text, version.authors[index]);
  }
  return lines.map((text) => known.get(text));
}

/** For a merge or a rename, the authors that the lines had in the file that they come from. */
async function movedAuthors(store: Tables, edit: ListedEdit, lines: string[]): Promise<Version['authors'] | undefined> {
  const merged = mergedFrom(store, edit);
  if (merged) {
    const source = await replay(store, merged, edit.id);
    return carry(source, lines).authors.map((author) => author ?? edit);
  }
  const removal = edit.before === null ? store.files.removalOf(edit) : undefined;
  return removal && carry(await replay(store, removal.path, removal.id), lines).authors;
}
