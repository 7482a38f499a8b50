import type { Approval } from '../../protocol/chat.ts';
import { describePending } from '../text/questions.ts';
import type { View } from './view.ts';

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
