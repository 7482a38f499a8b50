import * as z from 'zod/mini';
import { mergeAgent } from '../../history/merge-agent.ts';
import { UserError } from '../../protocol/errors.ts';
import { childAccess, type Feature, type RunHandle } from '../../runtime/index.ts';

const ISOLATED =
  "You work in a private copy of the workspace, which your parent will merge. Use relative paths. Outside daemons, such as Docker's, see the original.";

/** Whether all the sub-agents of this run are read-only, whatever their role. */
export const hasReadOnlyChildren = (run: RunHandle): boolean =>
  childAccess(run.access(), { readOnly: false, deny: [] }, run.chat.settings()).mode === 'read-only';

/** A task's `isolation`: it works in a private git checkout, and so do those beneath it. Its parent merges the work. */
export const checkouts: Feature = {
  taskOptions: {
    isolation: { schema: z.enum(['checkout']), summary: 'isolation: it writes in a private copy, for you to merge.' },
  },

  plan({ parent, options, after, agent, launch, preamble }) {
    launch.checkout = parent.launch.checkout;
    if (!options.isolation) return;
    if (hasReadOnlyChildren(parent)) {
      throw new UserError('Your sub-agents are read-only, so they need no checkout. Leave out "isolation".');
    }
    // Isolated steps of a chain build on each other, so they share one checkout.
    const followsIsolatedStep = after && after.launch.checkout !== parent.launch.checkout;
    launch.checkout = followsIsolatedStep ? after.launch.checkout : agent.id;
    preamble.push(ISOLATED);
  },

  followUp({ earlier, carried }) {
    if (earlier.checkout) carried.push('checkout');
  },

  tools: ({ role }) => (!role || role.tools.includes(mergeAgent.name) ? [mergeAgent] : undefined),

  attach: (run) =>
    run.launch.checkout ? import('./lifecycle.ts').then(({ checkoutHooks }) => checkoutHooks(run)) : undefined,

  describeReport({ facts: { checkout, filesChanged } }, { notes }) {
    if (!checkout || filesChanged.length === 0) return;
    const from = checkout.base.slice(0, 10);
    notes.push(
      `Its work is not in your files: it is saved as ${checkout.ref}, from ${from}. merge_agent brings it in.`,
    );
  },
};
