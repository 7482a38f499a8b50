// What a model is told of the user's undos and merges, which its conversation does not show.
import { relative } from 'node:path';
import { listFiles, type RunHandle } from '../../runtime/index.ts';
import type { ListedEdit } from '../../store/files.ts';
import { within } from '../../tools/local/paths.ts';

const filesOf = ({ workspace: { root } }: RunHandle, edits: ListedEdit[]): string =>
  listFiles([...new Set(edits.map(({ path }) => relative(root, path)))]);

function describeUndos(run: RunHandle, edits: ListedEdit[]): string[] {
  if (edits.length === 0) return [];
  return [
    `The user undid earlier changes to these files: ${filesOf(run, edits)}. Read them again before you rely on them, and do not redo that work unasked.`,
  ];
}

/** The reports that a chat's own agent knows say that this work is not in its files. */
function describeMerges(run: RunHandle, edits: ListedEdit[]): string[] {
  if (run.parent) return [];
  return [...new Set(edits.map(({ agentId }) => agentId))].flatMap((id) => {
    const agent = run.chat.agent(id);
    const own = edits.filter(({ agentId }) => agentId === id);
    return agent
      ? `The user merged the work of ${agent.nickname} (${agent.name}), which changed ${filesOf(run, own)}.`
      : [];
  });
}

export function describeUserChanges(run: RunHandle, edits: ListedEdit[]): string | undefined {
  const inWorkspace = edits.filter(({ path }) => within(run.workspace.root, path));
  const merges = inWorkspace.filter(({ via }) => via === 'merge');
  const undos = inWorkspace.filter(({ via }) => via !== 'merge');
  return [...describeUndos(run, undos), ...describeMerges(run, merges)].join('\n') || undefined;
}
