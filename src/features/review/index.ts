import { REVIEW_COMMAND } from '../../protocol/review.ts';
import type { Feature } from '../../runtime/index.ts';

/** Comments on a chat's changes, and reverts of them. Only `/review` needs a run: `routes.ts` has the rest. */
export const review: Feature = {
  commands: () => [
    {
      name: REVIEW_COMMAND,
      description: "Have the review role comment on the lines of this chat's changes",
      hint: '[what to look for]',
      source: 'built-in',
      answer: async (use) => (await import('./reviewer.ts')).runReviewer(use),
    },
  ],
};
