import { neverWrites } from '../../protocol/agent.ts';
import type { Feature } from '../../runtime/index.ts';
import { Editors } from './editors.ts';
import { rewritesWorkingTree } from './git-commands.ts';

/** Keeps agents that share a folder from undoing each other's work unseen, whichever chat and process they are in. */
export const collisions: Feature = {
  attach(run) {
    if (neverWrites(run.launch)) return undefined;
    let editors: Editors | undefined;
    return {
      beforeCall: (intent) =>
        rewritesWorkingTree(intent)
          ? import('./writers.ts').then(({ objectIfShared }) => objectIfShared(run))
          : undefined,
      afterCall({ result: { changed, saw } }) {
        if (!changed || !saw) return undefined;
        editors ??= new Editors(run);
        editors.edited(saw.path);
        return undefined;
      },
      afterStep: () => editors?.catchUp(),
      end(verdict) {
        if (!run.chat.isHalted) editors?.catchUp();
        return verdict;
      },
    };
  },
};
