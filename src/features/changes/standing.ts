import { takesBack } from '../../history/history.ts';
import { type Agent, isLive } from '../../protocol/agent.ts';
import type { Standing } from '../../protocol/changes.ts';
import type { ListedEdit } from '../../store/files.ts';
import type { Tables } from '../../store/store.ts';

/** What has become of the work of an agent's sub-agents, where anything has. It reads no file and runs no git. */
export function standingOfChildren(store: Tables, parentId: string): Record<string, Standing> {
  const children = store.agents.children(parentId);
  const byAgent = new Map<string, ListedEdit[]>(children.map(({ id }) => [id, []]));
  const writers = new Set<string>();
  for (const edit of store.files.inChat(children[0]?.chatId ?? '')) {
    if (!edit.undone) writers.add(edit.agentId);
    if (!takesBack(edit)) byAgent.get(edit.agentId)?.push(edit);
  }

  function standingOf({ id, state, abandoned }: Agent): Standing | undefined {
    const edits = byAgent.get(id) ?? [];
    const stored = store.checkouts.get(id);
    const inParent = stored ? edits.filter(({ via }) => via === 'merge') : edits;
    const isIn = inParent.some(({ undone }) => !undone);
    if (!stored?.merged) {
      if (inParent.length > 0 && !isIn) return 'undone';
      return stored && !isLive(state) && !abandoned && writers.has(id) ? 'not merged' : undefined;
    }
    if (stored.skipped.length > 0) return isIn ? 'partly merged' : 'skipped';
    return isIn && edits.at(-1)?.via !== 'merge' ? 'partly merged' : 'merged';
  }
  return Object.fromEntries(
    children.flatMap((child) => {
      const standing = standingOf(child);
      return standing ? [[child.id, standing]] : [];
    }),
  );
}
