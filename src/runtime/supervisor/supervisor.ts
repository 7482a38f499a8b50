import type { Agent, Launch, StopReason } from '../../protocol/agent.ts';
import type { Chat, LeaveReason } from '../../protocol/chat.ts';
import { errorMessage } from '../../protocol/errors.ts';
import { markInterrupted } from '../../store/agents.ts';
import { StoreError } from '../../store/database.ts';
import type { Lease } from '../../store/leases.ts';
import { unspent } from '../budget/budget.ts';
import { type Runtime, Session } from '../chat/session.ts';
import type { Tree } from '../run/children.ts';
import { Run } from '../run/run.ts';
import type { Failure } from '../seam/errors.ts';
import type { SpawnOptions } from '../seam/handles.ts';
import type { ChildPlan, Verdict } from '../seam/values.ts';
import { writeEnding } from './ending.ts';
import { runLifecycle } from './lifecycle.ts';
import { PartingRun } from './parting.ts';

/**
 * Starts, wakes, stops and ends the runs of one chat. The Host makes one when it takes the chat's lease, and calls it
 * for the user's commands; runs call it for their children. A live run's ancestors are always live too.
 */
export class Supervisor implements Tree {
  readonly session: Session;
  readonly runs = new Map<string, Run>();
  /** Wake-ups that wait for a run's ending. A stop drops them, and so wakes nobody that it stopped. */
  readonly #deferredWakes = new Map<Run, (() => void)[]>();
  readonly #stopRequests = new WeakMap<Run, () => void>();

  /** `onQuiet` is called whenever the last run or process may have ended, and on a halt. */
  constructor(
    runtime: Runtime,
    chat: Chat,
    lease: Lease,
    private readonly onQuiet: () => void,
  ) {
    const onHalt = (): void => this.#abort(this.runs.get(chat.id), 'ancestor');
    const onFailure = (failure: Failure): void => this.#failChat(failure);
    this.session = new Session(runtime, chat, lease, { runs: this.runs, onQuiet, onHalt, onFailure });
    const { agents } = this.session.store;
    for (const agent of agents.unfinished(chat.id)) {
      markInterrupted(agent);
      agents.save(agent);
    }
  }

  spawn(parentId: string, { agent, launch, mail }: ChildPlan, { replyEnded, setUp, requestStop }: SpawnOptions): Run {
    const { store } = this.session;
    const parent = this.runs.get(parentId);
    store.agents.create(agent, launch);
    for (const each of mail) store.records.post(agent.id, each);
    const inherited = parent?.sideEffectsAllowed;
    const run = this.#create(agent, launch, parent, inherited ? Promise.all([inherited, replyEnded]) : replyEnded);
    if (requestStop) this.#stopRequests.set(run, requestStop);
    setUp?.(run);
    this.#start(run);
    return run;
  }

  /** Makes the agent live. With `resume`, those that were stopped along with it go on too. */
  wake(id: string, resume = false): void {
    const lineage = this.#lineage(id);
    const ending = lineage.map((agent) => this.runs.get(agent.id)).find((run) => run?.isEnding);
    if (ending) {
      this.#afterEnding(ending, () => this.wake(id, resume));
      return;
    }
    const live = this.runs.get(id);
    if (live) {
      // It may fail before it has read the mail that this wake-up is for.
      this.#afterEnding(live, () => {
        if (live.inbox.has(({ from }) => from === 'user' || from === 'parent')) this.wake(id);
      });
    }
    let parent: Run | undefined;
    for (const agent of lineage) {
      const isTarget = agent.id === id;
      parent = this.runs.get(agent.id) ?? this.#revive(agent, parent, isTarget && resume, !isTarget);
    }
  }

  /** Stops the agent and its subtree. Streams close before this returns; each ending follows once its work has ended. */
  stop(id: string, reason: StopReason): void {
    const agent = this.session.agent(id);
    // An interrupted run is abandoned by ending it like any other, so that its parent hears of it.
    if (agent?.state === 'interrupted') this.#revive(agent, this.runs.get(agent.parentId ?? ''), false);
    const run = this.runs.get(id);
    const requestStop = run && reason !== 'ancestor' && this.#stopRequests.get(run);
    if (requestStop) requestStop();
    else this.#abort(run, reason);
  }

  /** Tells the features that the user has left the chat, which must be idle. A message that comes meanwhile waits. */
  async leave(reason: LeaveReason): Promise<void> {
    const { session } = this;
    const [agent, launch] = [session.agent(session.id) as Agent, session.store.agents.launch(session.id)];
    const run = new PartingRun(session, this, agent, launch, undefined, undefined);
    this.runs.set(agent.id, run);
    await run.leave(reason).finally(() => this.#remove(run));
  }

  /** Those beneath the chat's own agent are stopped with it, so that they go on when it is resumed. */
  #failChat(failure: Failure): void {
    const root = this.runs.get(this.session.id);
    if (!root || root.isEnding) return;
    root.failure = failure;
    this.#abort(root, 'ancestor');
  }

  #abort(run: Run | undefined, reason: StopReason): void {
    if (!run) return;
    this.#deferredWakes.delete(run);
    run.stop(reason);
    for (const { agent } of run.children.live) this.#abort(this.runs.get(agent.id), 'ancestor');
  }

  #afterEnding(run: Run, wake: () => void): void {
    this.#deferredWakes.set(run, [...(this.#deferredWakes.get(run) ?? []), wake]);
  }

  /** The agent's ancestors, from the chat down, and then itself. */
  #lineage(id: string | null): Agent[] {
    const agent = id ? this.session.agent(id) : undefined;
    return agent ? [...this.#lineage(agent.parentId), agent] : [];
  }

  /** Starts a new run of a stored agent, and of those beneath it that must go on with it. */
  #revive(agent: Agent, parent: Run | undefined, resume: boolean, onlyListens = false): Run {
    const { store, id: chatId } = this.session;
    const wasInterrupted = agent.state === 'interrupted';
    if (agent.state !== 'completed') withdrawReport(agent, parent);
    if (!parent) store.chats.touch(chatId);
    const run = this.#create(agent, store.agents.launch(agent.id), parent, undefined);
    // A run that a crash interrupted goes on with what it had used. Any other has its limits anew.
    if (!wasInterrupted) run.update({ budget: unspent(agent.budget ?? {}), warning: undefined });
    run.update({ state: 'queued', reason: undefined, detail: undefined, endedAt: undefined });
    this.#start(run, onlyListens && !wasInterrupted);
    for (const child of run.children.list()) {
      const wasStoppedWithIt =
        resume && !child.engine?.native && child.reason === 'ancestor' && withdrawReport(child, run);
      if (child.state === 'interrupted' || wasStoppedWithIt) this.#revive(child, run, wasStoppedWithIt);
    }
    return run;
  }

  #create(agent: Agent, launch: Launch, parent: Run | undefined, sideEffectsAllowed?: Promise<unknown>): Run {
    if (agent.state !== 'interrupted') agent.workedMsBefore = agent.workedMs;
    if (!this.session.settings().get('traces.capture')) agent.untraced = true;
    const run = new Run(this.session, this, agent, launch, parent, sideEffectsAllowed);
    this.runs.set(agent.id, run);
    parent?.children.live.add(run);
    return run;
  }

  #start(run: Run, onlyListens = false): void {
    runLifecycle(run, onlyListens).then((verdict) => this.#end(run, verdict));
  }

  #end(run: Run, verdict: Verdict): void {
    run.activity.close();
    this.session.budget.forget(run);
    this.#haltOnError(() => writeEnding(run, verdict));
    this.#remove(run);
  }

  #remove(run: Run): void {
    const wakes = this.#deferredWakes.get(run) ?? [];
    this.#deferredWakes.delete(run);
    this.runs.delete(run.agent.id);
    run.parent?.children.live.delete(run);
    run.enter('ended');
    for (const wake of wakes) this.#haltOnError(wake);
    if (this.runs.size === 0) this.onQuiet();
  }

  /** With an ending half written, only a crash's way out is safe. It is taken for this chat alone. */
  #haltOnError(write: () => void): void {
    const { session } = this;
    try {
      session.unlessHalted(write);
    } catch (error) {
      session.services.onError(error, `Chat ${session.id} was interrupted`);
      session.halt(new StoreError(`The chat was interrupted by an error, and can be resumed: ${errorMessage(error)}`));
    }
  }
}

/** An unread report of unfinished work is void once that work goes on. Returns whether there was one. */
function withdrawReport({ ending, state }: Readonly<Agent>, parent: Run | undefined): boolean {
  if (!parent || !ending || state === 'interrupted') return false;
  return parent.inbox.take((mail) => mail.reports?.[0]?.id === ending).length > 0;
}
