// The files' part of a rewind. It is marked as open while it writes, so that what a kill leaves half done is rolled back.

import { type History, openHistory } from '../../history/history.ts';
import type { ChangeOutcome } from '../../protocol/changes.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Rewind } from '../../protocol/record.ts';
import type { RunHandle } from '../../runtime/index.ts';
import { type OpenRewind, OpenRewinds } from '../../store/open-rewinds.ts';
import type { Tables } from '../../store/store.ts';
import { isAlive, markProcess } from '../../tools/process-mark.ts';
import type { Plan } from './plan.ts';

export type FileRecord = Pick<Rewind, 'files' | 'effects'>;

const underWay = ({ mark }: OpenRewind): UserError =>
  new UserError(`Process ${mark.pid} is rewinding this chat. Try again when it is done.`, 'conflict');

/** `onDone` is called in the transaction that makes the rewind final. */
export async function rewindFiles(
  store: Tables,
  history: History,
  { agent, work, undone }: Plan,
  onDone: (record: FileRecord) => void,
): Promise<ChangeOutcome> {
  const open = new OpenRewinds(store.db);
  const { chatId } = agent;
  const number = store.db.nextChange();
  const other = open.get(chatId);
  if (other) throw underWay(other);
  open.set(chatId, { number, agentId: agent.id, mark: markProcess(process.pid) });
  await store.db.committed();

  const mergedBefore = store.checkouts.inChat(chatId).filter(({ merged }) => merged);
  function finish(files: string[]): void {
    // The edits and merges that an undone rewind had changed stand as they did before it.
    const { tookBack = [], putBack = [], merges = [] } = undone?.effects ?? {};
    store.files.markUndone(tookBack, 0);
    store.files.markUndone(putBack, number);
    const unmerged = mergedBefore.filter(({ owner }) => !store.checkouts.get(owner)?.merged);
    for (const { owner, merged, skipped } of merges) store.checkouts.setMerged(owner, merged, skipped);
    open.close(chatId);
    const effects = {
      number,
      tookBack: [...work.edits.filter((edit) => !edit.undone).map(({ id }) => id), ...putBack],
      putBack: tookBack,
      merges: unmerged.map(({ owner, merged, skipped }) => ({ owner, merged, skipped })),
    };
    onDone({ files, effects });
  }

  try {
    return await history.takeBack(work, { agentId: agent.id, via: 'rewind', number, onDone: finish });
  } finally {
    if (open.get(chatId)?.number === number) await rollBack(store, history, chatId);
  }
}

/** Takes back the writes of the open rewind. A file that someone has changed since, in the same lines, stays as it is. */
async function rollBack(store: Tables, history: History, chatId: string): Promise<ChangeOutcome | undefined> {
  const open = new OpenRewinds(store.db);
  const rewind = open.get(chatId);
  if (!rewind) return undefined;
  const { edits } = history.reversal(rewind.number);
  let outcome: ChangeOutcome = { changed: [], conflicts: [] };
  if (edits.length > 0) {
    const { conflicts } = await history.preview({ edits, gaps: [] });
    const taken = new Set(conflicts.map(({ path }) => path));
    const work = { edits: edits.filter(({ path }) => !taken.has(history.shown(path))), gaps: [] };
    outcome = await history.takeBack(work, { agentId: rewind.agentId, via: 'undo' });
  }
  if (outcome.conflicts.length > 0) {
    const named = outcome.conflicts.map(({ path, reason }) => `${path}: ${reason}`).join('; ');
    throw new UserError(`A rewind was cut short, and cannot be rolled back yet. ${named}.`, 'conflict');
  }
  open.close(chatId);
  await store.db.committed();
  return outcome;
}

/** Rolls back a rewind whose process died, if there is one. The caller must have no rewind of the chat under way. */
export function rollBackCutRewind(store: Tables, history: History, chatId: string): Promise<ChangeOutcome | undefined> {
  const rewind = new OpenRewinds(store.db).get(chatId);
  if (rewind && rewind.mark.pid !== process.pid && isAlive(rewind.mark)) throw underWay(rewind);
  return rollBack(store, history, chatId);
}

export async function settleBeforeRun(run: RunHandle): Promise<void> {
  const { services, store, id } = run.chat;
  const rewind = new OpenRewinds(store.db).get(id);
  if (!rewind) return;
  if (isAlive(rewind.mark)) {
    if (rewind.agentId === id) throw underWay(rewind);
    return;
  }
  await rollBack(store, openHistory(services, store, id), id);
  run.append({ kind: 'note', text: 'A rewind was cut short, so its files were put back as they were.', warns: true });
}
