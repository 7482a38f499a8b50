import type { Agent, Launch, StopReason } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Mail } from '../../protocol/record.ts';
import { markInterrupted } from '../../store/agents.ts';
import { reportOf } from '../../store/records.ts';
import { unspent } from '../budget/budget.ts';
import { LONGEST_TIMER_MS } from '../run/activity.ts';
import { Run } from '../run/run.ts';
import type { Verdict } from '../services.ts';
import { nickname } from './nicknames.ts';
import type { Session } from './session.ts';

const isolation = () => import('../changes/isolation.ts');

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
    void this.#drive(run, options.onlyListens ?? false);
    return run;
  }

  /** Stops the agent and its subtree. Streams close before this returns; each ending follows once its work has ended. */
  stop(id: string, reason: StopReason): void {
    // An interrupted run is abandoned by ending it like any other, so that its parent hears of it.
    if (this.agent(id)?.state === 'interrupted') this.#abandon(id);
    const run = this.runs.get(id);
    if (run?.askToStop) run.askToStop();
    else if (run) this.#abort(run, reason);
  }

  #abandon(id: string): void {
    const agent = this.agent(id) as Agent;
    this.#revive(agent, agent.parentId ? this.runs.get(agent.parentId) : undefined, false);
  }

  #abort(run: Run, reason: StopReason): void {
    run.afterwards = [];
    run.abort(reason);
    for (const child of run.children) this.#abort(child, 'ancestor');
  }

  async #drive(run: Run, onlyListens: boolean): Promise<void> {
    const hours = this.session.settings().get('background.hours');
    const expire = (): void => run.expire(`It reached the limit of ${hours} hours for background work.`);
    const deadline = run.agent.background ? setTimeout(expire, Math.min(hours * 3.6e6, LONGEST_TIMER_MS)) : undefined;
    let verdict: Verdict;
    try {
      await Promise.all([run.committed(), this.session.jobs.reaped]);
      if (onlyListens) await this.#listen(run);
      verdict = (await this.#awaitChain(run)) ?? { state: 'completed' };
      // Mail can come between an engine's last look and its return.
      for (let due = verdict.state === 'completed'; due; due = verdict.state === 'completed' && run.inbox.length > 0) {
        verdict = await this.#engine(run);
      }
    } catch (error) {
      verdict = { state: 'failed', reason: 'error', detail: messageOf(error) };
    }
    clearTimeout(deadline);
    if (run.stopping && verdict.state !== 'completed') verdict = stopVerdict(run);
    if (run.children.size > 0) {
      run.abort('parent');
      for (const child of run.children) this.#abort(child, 'ancestor');
      await Promise.all([...run.children].map((child) => child.ended.promise));
    }
    if (run.launch.checkout) verdict = await (await isolation()).leaveCheckout(run, verdict);
    else if (run.parent && run.tally.facts.commands > 0 && run.launch.access?.mode !== 'read-only') {
      run.stopping ??= 'parent'; // Nothing may start beneath it meanwhile.
      await (await import('../changes/changes.ts')).noteUnattributed(run);
    }
    this.#end(run, verdict);
  }

  async #engine(run: Run): Promise<Verdict> {
    const engine = this.session.services.engines[run.launch.engine];
    if (!engine) throw new Error(`The engine "${run.launch.engine}" is not installed.`);
    // Nothing is loaded until there is a slot.
    await run.activity.working(() => {}).catch(() => run.stopping && run.signal.throwIfAborted());
    const { checkout } = run.launch;
    if (checkout) await (await isolation()).enterCheckout(run, checkout);
    return engine.run(run);
  }

  /** An ancestor that was woken only because a descendant is working does nothing until it hears something new. */
  async #listen(run: Run): Promise<void> {
    const known = this.session.store.db.change();
    while (run.children.size > 0 && !run.stopping && !run.inbox.some((mail) => mail.id > known)) {
      await run.activity.waiting({ reason: 'children' }, run.nextChange());
    }
  }

  /** Holds a chain step until the one before has ended, and hands it that result. Returns a verdict if it failed. */
  async #awaitChain(run: Run): Promise<Verdict | undefined> {
    const { after } = run.launch;
    const brief = run.inbox.findLast((mail) => mail.brief);
    if (!after || !brief) return undefined;
    while (this.runs.has(after) && !run.stopping) {
      run.recoverFromCut();
      await run.unlessCut(this.runs.get(after)?.ended.promise);
    }
    const previous = this.agent(after);
    if (previous?.state !== 'completed' || !previous.ending) {
      return { state: 'not_started', detail: 'The step before it did not complete.' };
    }
    const { result } = this.session.store.records.report(previous.ending);
    brief.text = brief.text.replaceAll('{previous}', () => result);
    return undefined;
  }

  #end(run: Run, verdict: Verdict): void {
    run.activity.close();
    this.session.budget.forget(run);
    this.session.unlessHalted(() => this.#writeEnding(run, verdict));
    this.runs.delete(run.agent.id);
    run.parent?.children.delete(run);
    run.ended.resolve();
    for (const wake of run.afterwards) this.session.unlessHalted(wake);
    if (this.runs.size === 0) this.session.onQuiet();
  }

  /** The ending and the parent's mail are written with no `await` between them, so they share a transaction. */
  #writeEnding(run: Run, verdict: Verdict): void {
    const { session } = this;
    const store = session.fenced;
    const { agent, tally } = run;
    const { state, reason, result } = verdict;
    session.approvals.withdrawAllOf(agent.id);
    const endedJobs = agent.parentId || state === 'stopped' ? session.jobs.endWith(agent.id) : undefined;
    const detail = [verdict.detail, endedJobs].filter(Boolean).join(' ') || undefined;
    const said = result === undefined ? tally.replies.result(agent.depth > 0) : { text: result, parts: [result] };
    const ending = store.records.end(
      agent.id,
      { state, reason, detail, result: said.text, facts: tally.facts },
      said.parts,
    );
    Object.assign(agent, { state, reason, detail, until: undefined, endedAt: ending.at, ending: ending.id });
    store.agents.save(agent);
    if (reason === 'out_of_funds' && !session.chat.outOfFundsAt) {
      session.chat.outOfFundsAt = ending.at;
      store.chats.markOutOfFunds(agent.chatId, ending.at);
    }
    const parent = agent.parentId && this.agent(agent.parentId);
    if (parent) {
      this.post(parent, { from: 'child', text: '', reports: [reportOf(agent, ending)] });
    } else {
      store.leases.setRecoveries(agent.id, 0);
      store.chats.touch(agent.id);
    }
  }
}

function stopVerdict({ stopping, launch, inbox }: Run): Verdict {
  const neverRan = launch.after && inbox.some((mail) => mail.brief);
  return { state: neverRan ? 'not_started' : 'stopped', reason: stopping };
}
