import type { Choice } from '../../protocol/changes.ts';

/** A folder under git that a checkout can be cut from and merged into. */
export interface Source {
  /** The top of the working tree. */
  top: string;
  /** The workspace: the top, or a folder in it. */
  root: string;
  /** The git folder of the user's repository, which holds every checkout's saved work. */
  repository: string;
  /** An index that spares git from reading unchanged files. It is only ever copied. */
  index: string;
  /** The commit that its files started from. A new repository has none. */
  base?: string;
}

/** Plain data: store it as JSON, and it opens the checkout again after a restart or a removal. */
export interface Checkout extends Source {
  base: string;
  ref: string;
  parent: Source | Checkout;
}

export const isCheckout = (source: Source): source is Checkout => 'ref' in source;

/** The user's own folder, from which it stems. */
export const userSource = (source: Source): Source => (isCheckout(source) ? userSource(source.parent) : source);

export const originFolder = (source: Source): string => userSource(source).top;

export type Kind = 'file' | 'executable' | 'link';

/** One file's two versions, by absolute path. Null stands for no file, and a link's content is its target. */
export interface FileEdit {
  path: string;
  before: Buffer | null;
  after: Buffer | null;
  /** Set where a link or the executable bit comes or goes. Keep it with the rest, and Undo restores that too. */
  kinds?: { before?: Kind; after?: Kind };
  /** Permission bits, where they are known. */
  modes?: { before?: number; after?: number };
  /** How many of the folders above a new file were made for it. */
  newFolders?: number;
}

/** Stores the edits that are about to be written. Nothing is written until it has returned, or if it throws. */
export type Keep = (edits: FileEdit[]) => void | Promise<void>;

export interface Journal {
  keep: Keep;
  /** Called in the same tick as each batch of writes. If it throws, the rest stay unwritten, as after a crash. */
  beforeWrites(): void;
}

export interface Conflict {
  path: string;
  reason: string;
}

export interface MergeOptions {
  /** Files to leave out, named from the workspace. */
  skip?: string[];
  /** Where both sides have added lines at the same place, the parent's come first and then the checkout's. */
  keepBoth?: boolean;
  /** The user's, with files named from the workspace. */
  choices?: Choice[];
}

export const MAX_PATCH = 8 << 20;

/** The one reason that another attempt may cure. */
export const BUSY = 'it is being changed right now';

/** Absolute paths. With any conflict, nothing was changed. */
export interface Applied {
  changed: string[];
  conflicts: Conflict[];
}

export interface Saved {
  commit: string;
  /** What the ref does not hold, in words. While there is any, the checkout is not removed. */
  unsaved: string[];
  /** Its stash entries, and its commits on other branches. They are ancestors of `commit`, but not part of its files. */
  setAside?: string[];
  /** Files out of which git took the user's changes, uncommitted or merged. `commit` still has those. */
  putBack?: string[];
}

/** A checkout whose work, up to that commit, is in its parent's files. */
export interface Merged {
  by: string;
  checkout: Checkout;
  commit: string;
  /** Files that it wrote before any of the edits that are being undone, and so cannot owe to them. */
  earlier?: Set<string>;
}
