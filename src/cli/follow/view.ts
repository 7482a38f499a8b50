import type { Approval } from '../../protocol/chat.ts';
import type { ChatUpdate } from '../../protocol/events.ts';
import { describePending } from '../text/questions.ts';
import type { Outcome } from './outcome.ts';

/** One way to show a run as it goes. */
export interface View {
  /** Returns a promise if its reader is behind. It gets no more until that resolves. */
  update(update: ChatUpdate): Promise<void> | void;
  /** Takes the view off the terminal, until the function that it returns is called. */
  hide?(): () => void;
  end(outcome: Outcome): void;
}

/** How much may wait for a slow reader. */
export const BACKLOG_BYTES = 256 * 1024;

/** Puts approvals before the user. */
export interface Asker {
  /** The approval was asked or answered. */
  update(approval: Approval): void;
  close(): void;
}

/** Prints each question with its id, to be answered from another terminal. */
export function announcer(view: View): Asker {
  return {
    update(approval) {
      if (approval.answer) return;
      const reveal = view.hide?.();
      process.stderr.write(`${describePending(approval)}\n`);
      reveal?.();
    },
    close: () => {},
  };
}
