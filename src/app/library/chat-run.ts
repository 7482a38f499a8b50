import { isLive } from '../../protocol/agent.ts';
import type { Answer, Command } from '../../protocol/chat.ts';
import { deferred } from '../../protocol/deferred.ts';
import { UserError } from '../../protocol/errors.ts';
import { type Done, doneEvent, EventMapper, type RunEvent } from '../../protocol/events.ts';
import { addUsage, NO_USAGE } from '../../protocol/model.ts';
import type { App } from '../types.ts';
import { ChatFeed } from '../watch/chat.ts';
import { Watch } from '../watch/watch.ts';
import type { ChatRun } from './types.ts';

/** Follows a chat from the change number `cursor`. `closing` aborts just before the store closes. */
export function chatRun(app: App, id: string, cursor: number, closing: AbortSignal): ChatRun {
  const command = (each: Command): Promise<void> => app.command(id, each);
  // The approval may be that of a chat which this one has started.
  const answer = async (approval: string, given: Answer): Promise<void> =>
    app.command(app.store.approvals.get(approval)?.chatId ?? id, { type: 'answer', approval, answer: given });
  const closed = deferred();
  const onClosing = (): void => closed.resolve();
  closing.addEventListener('abort', onClosing);
  const done = Promise.race([app.settled(id), closed.promise])
    .then(() => outcome(app, id, closing.aborted))
    .finally(() => closing.removeEventListener('abort', onClosing));
  done.catch(() => {}); // A caller who only iterates gets the error there.

  async function* events(options?: { deltas?: boolean }): AsyncGenerator<RunEvent> {
    if (!closing.aborted) yield* eventsUntil(done, app, new ChatFeed(app, id, cursor, options), closing);
    yield await done;
  }

  return {
    id,
    done,
    send: (text, agent = id) => command({ type: 'message', agent, text }),
    stop: (agent = id) => command({ type: 'stop', agent }),
    approve: (approval, { forChat, reply } = {}) => answer(approval, { verdict: forChat ? 'chat' : 'once', reply }),
    deny: (approval, reason) => answer(approval, { verdict: 'deny', reason }),
    events,
    [Symbol.asyncIterator]: () => events(),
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

/** The watch flows only while the caller waits for an event, so nothing piles up for a slow one. */
async function* eventsUntil(
  done: Promise<Done>,
  app: App,
  feed: ChatFeed,
  closing: AbortSignal,
): AsyncGenerator<RunEvent> {
  const mapper = new EventMapper();
  const unread: RunEvent[] = [];
  let isOver = false;
  let changed = deferred();
  const watch = new Watch(app, feed, (update) => {
    unread.push(...mapper.map(update));
    if (!unread.length) return;
    watch.pause();
    changed.resolve();
  });
  const finish = (): void => {
    isOver = true;
    changed.resolve();
  };
  const close = (): void => watch.close();
  closing.addEventListener('abort', close);
  done.then(() => watch.end()).catch(close);
  watch.closed.then(finish, finish);
  try {
    while (!isOver || unread.length) {
      changed = deferred();
      watch.resume();
      if (!unread.length) await changed.promise;
      yield* unread.splice(0);
    }
    await watch.closed;
  } finally {
    closing.removeEventListener('abort', close);
    watch.close();
  }
}
