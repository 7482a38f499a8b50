// What a run's report is told of the history.
import { relative } from 'node:path';
import type { RunHandle, Verdict } from '../../runtime/index.ts';
import { editsByPath } from '../../tools/checkout/undo.ts';

const FILES_ON_RECORD = 1000;

/** Adds the files that its programs changed in this task. File tools name theirs in their results. */
export function withChangedFiles({ chat, agent, state, workspace }: RunHandle, verdict: Verdict): Verdict {
  const changed = [...editsByPath(chat.store.files.madeByPrograms(chat.id, agent.id))].flatMap(([path, edits]) => {
    const hasComeAndGone = edits[0]?.before === null && edits.at(-1)?.after === null;
    return hasComeAndGone ? [] : relative(workspace.root, path);
  });
  if (changed.length === 0) return verdict;
  const filesChanged = [...new Set([...state.facts.filesChanged, ...changed.slice(0, FILES_ON_RECORD)])];
  return { ...verdict, facts: { ...verdict.facts, filesChanged } };
}
