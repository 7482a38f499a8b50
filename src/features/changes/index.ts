import type { AppFeature } from '../../app/types.ts';
import { listFiles } from '../../runtime/index.ts';
import { ChangeHooks } from './hooks.ts';

/**
 * What agents change, for the user to see, merge and undo. File tools put their own edits in the history, and here every
 * program runs between two snapshots.
 */
export const changes: AppFeature = {
  methods({ services, store, writes }) {
    const open = async (id: string) => (await import('../../history/changes.ts')).openChanges(services, store, id);
    return {
      changes: async (id) => (await open(id)).list(),
      merge: (id, reviewed, { keepBoth, choices } = {}) =>
        writes.add(open(id).then((work) => work.merge({ reviewed, keepBoth, choices }))),
      conflicts: async (id) => (await open(id)).conflicts(),
      merges: async (id) => (await import('./standing.ts')).standingOfChildren(store, id),
      undo: (id) => writes.add(open(id).then((work) => work.undo())),
      step: async (id, which) => (await import('../../history/steps.ts')).readStep(services, store, id, which),
    };
  },

  attach: (run) => new ChangeHooks(run),

  /** A report that was stored by an earlier release must reach the model as it first did. */
  describeReport({ facts: { commands, checkout, unattributed, commandsFollowed } }, { saw }) {
    if (commands === 0 || checkout || commandsFollowed) return;
    const guess = unattributed ? ` (changed meanwhile: ${listFiles(unattributed.map(({ path }) => path))})` : '';
    saw.push(`besides any that commands changed${guess}`);
  },
};
