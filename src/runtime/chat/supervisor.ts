import type { Agent, Launch, StopReason } from '../../protocol/agent.ts';
import type { Mail } from '../../protocol/record.ts';
import { markInterrupted } from '../../store/agents.ts';
import { unspent } from '../budget/budget.ts';
import { drive } from '../run/drive.ts';
import { writeEnding } from '../run/ending.ts';
import { Run } from '../run/run.ts';
import type { Verdict } from '../services.ts';
import { nickname } from './nicknames.ts';
import type { Session } from './session.ts';

/** Starts, wakes, stops and ends the runs of one chat. A live run's ancestors are always live too. */
export class Supervisor {
  readonly runs = new Map<string, Run>();
  #count: number | undefined;

  constructor(private readonly session: Session) {
    for (const agent of session.store.agents.unfinished(session.chat.id)) {
      markInterrupted(agent);
      session.fenced.agents.save(agent);
    }
  }

  agent(id: string): Agent | undefined {
    const agent = this.runs.get(id)?.agent ?? this.session.store.agents.get(id);
    return agent?.chatId === this.session.chat.id ? agent : undefined;
  }

  children(parentId: string, call?: number): Agent[] {
    return this.session.store.agents.children(parentId, call).map((child) => this.runs.get(child.id)?.agent ?? child);
  }

  nextNickname(): string {
    this.#count ??= this.session.store.agents.count(this.session.chat.id);
    return nickname(this.#count++ - 1);
  }

  spawn(parent: Run, agent: Agent, launch: Launch, mail: Mail[], replyEnded: Promise<void>): Run {
    const store = this.session.fenced;
    store.agents.create(agent, launch);
    for (const each of mail) store.records.post(agent.id, each);
    const run = this.#start(agent, parent, { launch });
    run.mayChange = parent.mayChange ? Promise.all([parent.mayChange, replyEnded]) : replyEnded;
    return run;
  }

  /** Puts mail in an inbox. A live agent reads it at its next step; a stored one, once it is woken. */
  post(agent: Agent, mail: Mail): void {
    const queued = this.session.fenced.records.post(agent.id, mail);
    this.session.fenced.agents.save(agent);
    this.runs.get(agent.id)?.receive(queued);
  }

  /** Makes the agent live. With `resume`, those that were stopped along with it go on too. */
  wake(id: string, resume = false): void {
    const line = this.#lineOf(id);
    const windingDown = line.map((agent) => this.runs.get(agent.id)).find((run) => run?.stopping);
    if (windingDown) return void windingDown.afterwards.push(() => this.wake(id, resume));
    // A live run may fail before it has read the mail that this wake-up is for.
    const live = this.runs.get(id);
    live?.afterwards.push(() => live.inbox.some(({ from }) => from === 'user' || from === 'parent') && this.wake(id));
    let parent: Run | undefined;
    for (const agent of line) {
      const isTarget = agent.id === id;
      parent = this.runs.get(agent.id) ?? this.#revive(agent, parent, isTarget && resume, !isTarget);
    }
  }

  /** The agent's ancestors, from the chat down, and then itself. */
  #lineOf(id: string | null): Agent[] {
    const agent = id ? this.agent(id) : undefined;
    return agent ? [...this.#lineOf(agent.parentId), agent] : [];
  }

  #revive(agent: Agent, parent: Run | undefined, resume: boolean, onlyListens = false): Run {
    if (agent.state !== 'completed') this.#withdrawReport(agent, parent);
    const run = this.#start(agent, parent, { onlyListens: onlyListens && agent.state !== 'interrupted' });
    for (const child of this.children(agent.id)) {
      const wasStoppedWithIt =
        resume && !child.engine?.native && child.reason === 'ancestor' && this.#withdrawReport(child, run);
      if (child.state === 'interrupted' || wasStoppedWithIt) this.#revive(child, run, wasStoppedWithIt);
    }
    return run;
  }

  /** An unread report of unfinished work is void once that work goes on. */
  #withdrawReport({ ending, state }: Agent, parent: Run | undefined): boolean {
    const index = parent?.inbox.findIndex((mail) => mail.reports?.[0]?.id === ending) ?? -1;
    if (!parent || !ending || index < 0 || state === 'interrupted') return false;
    parent.inbox.splice(index, 1);
    this.session.fenced.records.withdrawReport(ending);
    return true;
  }

  #start(agent: Agent, parent: Run | undefined, options: { launch?: Launch; onlyListens?: boolean }): Run {
    const store = this.session.fenced;
    if (agent.state !== 'interrupted') {
      Object.assign(agent, { workedMsBefore: agent.workedMs, budget: unspent(agent.budget ?? {}), warning: undefined });
    }
    Object.assign(agent, { state: 'queued', reason: undefined, detail: undefined, endedAt: undefined });
    if (!options.launch) store.agents.save(agent);
    if (!parent) store.chats.touch(agent.id);
    const run = new Run(this.session, agent, options.launch ?? store.agents.launch(agent.id), parent);
    this.runs.set(agent.id, run);
    parent?.children.add(run);
    void drive(run, options.onlyListens ?? false, (verdict) => this.#end(run, verdict));
    return run;
  }

  /** Stops the agent and its subtree. Streams close before this returns; each ending follows once its work has ended. */
  stop(id: string, reason: StopReason): void {
    const agent = this.agent(id);
    // An interrupted run is abandoned by ending it like any other, so that its parent hears of it.
    if (agent?.state === 'interrupted') this.#revive(agent, this.runs.get(agent.parentId ?? ''), false);
    const run = this.runs.get(id);
    if (run?.askToStop) run.askToStop();
    else run?.abort(reason);
  }

  #end(run: Run, verdict: Verdict): void {
    run.activity.close();
    this.session.budget.forget(run);
    this.session.unlessHalted(() => writeEnding(run, verdict));
    this.runs.delete(run.agent.id);
    run.parent?.children.delete(run);
    run.ended.resolve();
    for (const wake of run.afterwards) this.session.unlessHalted(wake);
    if (this.runs.size === 0) this.session.onQuiet();
  }
}
