export interface ChangedFile {
  path: string;
  change: 'added' | 'deleted' | 'modified';
  /** A unified diff. Empty where it is too large. */
  patch: string;
  /** A merge left it out, so its parent's copy lacks this work, or some of it. */
  skipped?: true;
}

/** Where a private checkout began, and the ref in the user's repository that holds its work. */
export interface CheckoutRef {
  ref: string;
  base: string;
}

/** What an agent and those beneath it have changed. */
export interface AgentChanges {
  files: ChangedFile[];
  /** Other files in a shared folder that changed while its commands ran. Anyone may have changed them. */
  unattributed: { path: string; deleted: boolean }[];
  checkout?: CheckoutRef;
  /** Whether a private checkout has work that its parent lacks. */
  canMerge: boolean;
  /** Whether any of its work stands in its parent's folder. */
  canUndo: boolean;
}

/** What a merge or an undo did. With any conflict, it changed nothing. */
export interface ChangeOutcome {
  changed: string[];
  conflicts: { path: string; reason: string }[];
}
