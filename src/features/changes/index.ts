import { join } from 'node:path';
import type { AppFeature } from '../../app/types.ts';
import { neverWrites } from '../../protocol/agent.ts';
import { listFiles, type RunHandle, type RunHooks } from '../../runtime/index.ts';
import { isLargeIndex } from '../../tools/checkout/index-file.ts';
import { findGitFolders } from '../../tools/local/git-folders.ts';
import type { Writes } from './writes.ts';

/** Tells the model, once, of each undo and merge that the user has made since its last request. */
function userChangeNotices(run: RunHandle): RunHooks {
  const { store, id } = run.chat;
  let toldUpTo: number | undefined;
  function news(): Promise<string | undefined> | undefined {
    const { lastStep } = run.state;
    const since = toldUpTo ?? lastStep?.sent?.upTo ?? lastStep?.id;
    const edits = since === undefined ? [] : store.files.byUserSince(id, since);
    if (edits.length === 0) return undefined;
    toldUpTo = edits.at(-1)?.id;
    return import('./user-changes.ts').then(({ describeUserChanges }) => describeUserChanges(run, edits));
  }
  return {
    // Another vendor's engine takes no steps that could be preceded.
    beforeMessage: news,
    beforeStep: () =>
      news()?.then((text) => {
        if (text) run.append({ kind: 'message', from: 'runtime', text });
      }),
  };
}

/** Whether it brings a large repository's folder into use, and may well run a command there. */
function needsHeadStart(run: RunHandle): boolean {
  const { chat, parent, workspace } = run;
  if (parent?.workspace.root === workspace.root || run.access().mode === 'read-only') return false;
  const folders = findGitFolders(workspace.root, chat.services.env.HOME ?? '');
  return folders !== undefined && isLargeIndex(join(folders.own, 'index'));
}

function snapshots(run: RunHandle): RunHooks {
  const { chat } = run;
  let writes: Promise<Writes> | undefined;
  function load(): Promise<Writes> {
    writes ??= import('./writes.ts').then(({ Writes }) => new Writes(run));
    return writes;
  }
  const hasRunningCommands = (): boolean =>
    chat.store.spans.inFolder(run.workspace.root).some((span) => !span.background);
  return {
    async start() {
      if (needsHeadStart(run)) (await load()).prepare();
    },
    beforeCall: (intent) =>
      intent.tool === 'bash' && intent.effect !== 'read' ? load().then((each) => each.objection(intent)) : undefined,
    beforeWrite(write) {
      if (write.via !== 'tool') return load().then((each) => each.begin(write));
      // A tool keeps its own edit. What a command did to the file before must be on record before that.
      return hasRunningCommands() ? load().then((each) => each.catchUp().then(() => undefined)) : undefined;
    },
    async end(reached) {
      const hasRunCommands = run.state.facts.commands > 0;
      const verdict = hasRunCommands
        ? { ...reached, facts: { ...reached.facts, commandsFollowed: true as const } }
        : reached;
      await (await writes)?.finish();
      // Commands from before a resume may have written too.
      if (chat.isHalted || !(writes || (hasRunCommands && !neverWrites(run.launch)))) return verdict;
      if (chat.store.spans.inChat(chat.id).some(({ isOrphan }) => isOrphan)) await (await load()).catchUp();
      return (await import('./facts.ts')).withChangedFiles(run, verdict);
    },
  };
}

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

  attach: (run) => ({ ...userChangeNotices(run), ...snapshots(run) }),

  /** A report that was stored by an earlier release must reach the model as it first did. */
  describeReport({ facts: { commands, checkout, unattributed, commandsFollowed } }, { saw }) {
    if (commands === 0 || checkout || commandsFollowed) return;
    const guess = unattributed ? ` (changed meanwhile: ${listFiles(unattributed.map(({ path }) => path))})` : '';
    saw.push(`besides any that commands changed${guess}`);
  },
};
