import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import type { AppFeature } from '../../app/types.ts';
import { hasReadOnlyChildren } from '../../feature-kit/access.ts';
import { mergeAgent } from '../../history/merge-agent.ts';
import { UserError } from '../../protocol/errors.ts';

const ISOLATED =
  "You work in a private copy of the workspace, which your parent will merge. Use relative paths. Outside daemons, such as Docker's, see the original.";

const stored = () => import('./chats.ts');

/** A task's `isolation`: it works in a private git checkout, and so do those beneath it. Its parent merges the work. */
export const checkouts: AppFeature = {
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

  chats: {
    start: (app, draft) =>
      draft.settings.get('checkout.wholeChat') ? stored().then(({ startChat }) => startChat(app, draft)) : undefined,
    fork: async (...given) => (await stored()).forkChat(...given),
    move: async (...given) => (await stored()).moveChat(...given),
    abandon: async (app, chatId) => (await stored()).eachCheckout(app, chatId, 'save'),
    delete: async (app, chatId) => (await stored()).eachCheckout(app, chatId, 'discard'),

    /** The chat's record speaks of the files where it began. */
    configure({ checkout }, { set, unset }) {
      const isPrivate = checkout !== undefined;
      const wanted = unset?.includes('checkout.wholeChat') ? false : set?.['checkout.wholeChat'];
      if (wanted === undefined || wanted === isPrivate) return;
      const place = isPrivate ? 'a private checkout' : 'the folder itself';
      throw new UserError(`This chat works in ${place}, and stays there. Start a new chat to change that.`, 'conflict');
    },
  },

  async sweep(app) {
    const folder = join(app.home, 'checkouts');
    if (existsSync(folder) && readdirSync(folder).length > 0) await (await import('./sweep.ts')).sweep(app);
  },
};
