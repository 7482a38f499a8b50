import type { Commit } from '../../store/store.ts';
import type { Outcome } from './outcome.ts';

/** One way to show a run as it goes. */
export interface View {
  update(commit: Commit): void;
  /** Takes the view off the terminal, until the function that it returns is called. */
  hide?(): () => void;
  end(outcome: Outcome): void | Promise<void>;
}

/** How much may wait for a slow reader. */
export const BACKLOG_BYTES = 256 * 1024;
