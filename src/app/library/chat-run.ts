import { isLive } from '../../protocol/agent.ts';
import type { Answer, Command } from '../../protocol/chat.ts';
import { deferred } from '../../protocol/deferred.ts';
import { UserError } from '../../protocol/errors.ts';
import {
  agentEvent,
  approvalEvent,
  type Done,
  doneEvent,
  entryEvent,
  type RunEvent,
  standing,
} from '../../protocol/events.ts';
import { addUsage, NO_USAGE } from '../../protocol/model.ts';
import type { App } from '../types.ts';
import type { ChatRun } from './types.ts';

const PAGE = 200;

/** Follows a chat from the change number `since`. `closing` aborts just before the store closes. */
export function chatRun(app: App, id: string, since: number, closing: AbortSignal): ChatRun {
  const command = (each: Command): Promise<void> => app.command(id, each);
  const answer = (approval: string, given: Answer): Promise<void> =>
    command({ type: 'answer', approval, answer: given });
  const closed = deferred();
  const onClosing = (): void => closed.resolve();
  closing.addEventListener('abort', onClosing);
  const done = Promise.race([app.settled(id), closed.promise])
    .then(() => outcome(app, id, closing.aborted))
    .finally(() => closing.removeEventListener('abort', onClosing));
  done.catch(() => {}); // A caller who only iterates gets the error there.
  return {
    id,
    done,
    send: (text, agent = id) => command({ type: 'message', agent, text }),
    stop: (agent = id) => command({ type: 'stop', agent }),
    approve: (approval, { forChat, reply } = {}) => answer(approval, { verdict: forChat ? 'chat' : 'once', reply }),
    deny: (approval, reason) => answer(approval, { verdict: 'deny', reason }),
    [Symbol.asyncIterator]: () => events(app, id, since, done, closing),
  };
}

function outcome({ store }: App, id: string, isClosing: boolean): Done {
  const agents = store.agents.inChat(id);
  const [root] = agents;
  if (!root) throw new UserError(`Chat ${id} has been deleted.`, 'not_found');
  const result = root.ending ? store.records.report(root.ending).result : '';
  const usage = agents.map(({ usage }) => usage).reduce(addUsage, NO_USAGE);
  if (!isClosing || !isLive(root.state)) return doneEvent(root, result, usage);
  return doneEvent({ ...root, state: 'interrupted', reason: undefined, detail: undefined }, '', usage);
}

/** Read from the store as they are asked for, so nothing piles up for a slow reader. */
async function* events(
  { store }: App,
  id: string,
  since: number,
  done: Promise<Done>,
  closing: AbortSignal,
): AsyncGenerator<RunEvent> {
  if (closing.aborted) return yield await done;
  const told = new Map<string, string>();
  let [entryCursor, rowCursor, over] = [since, since, false];
  let wake = (): void => {};
  const nudge = (): void => wake();
  const finish = (): void => {
    over = true;
    wake();
  };
  done.then(finish, finish);
  store.on('commit', nudge);
  try {
    // A question that an earlier process left open is asked again.
    yield* store.approvals
      .pending(id)
      .filter((approval) => !store.approvals.changedSince(since).some((each) => each.id === approval.id))
      .map(approvalEvent);
    for (;;) {
      const wasOver = over;
      if (wasOver) await done;
      if (closing.aborted) return yield await done;
      const { change, agents, entries, approvals } = store.db.snapshot((change) => ({
        change,
        agents: store.agents.inChat(id, rowCursor),
        entries: store.records.inChat(id, entryCursor, PAGE),
        approvals: store.approvals.changedSince(rowCursor).filter(({ chatId }) => chatId === id),
      }));
      const changed = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const caughtUp = entries.length < PAGE;
      const news = agents.filter((agent) => told.get(agent.id) !== standing(agent));
      const [known, fresh] = [
        news.filter((agent) => caughtUp && told.has(agent.id)),
        news.filter((agent) => !told.has(agent.id)),
      ];
      for (const agent of [...fresh, ...known]) told.set(agent.id, standing(agent));
      yield* [
        ...fresh.map(agentEvent),
        ...entries.flatMap((entry) => entryEvent(entry) ?? []),
        ...known.map(agentEvent),
      ];
      entryCursor = entries.at(-1)?.id ?? entryCursor;
      if (!caughtUp) continue;
      yield* approvals.map(approvalEvent);
      rowCursor = change;
      if (wasOver) return yield await done;
      if (!over) await changed;
    }
  } finally {
    store.off('commit', nudge);
  }
}
