// A script's `agent()` calls. Each sub-agent's row carries its step's key, so the rows are all the state there is.
import type { Agent, FailReason, Reason } from '../../../protocol/agent.ts';
import { UserError } from '../../../protocol/errors.ts';
import { plural } from '../../../protocol/format.ts';
import type { EntryOf } from '../../../protocol/record.ts';
import { describePhases, phasesOf } from '../../../protocol/workflows.ts';
import { type ChildPlan, Failure, type RunHandle } from '../../../runtime/index.ts';
import type { Outcome } from '../sandbox/messages.ts';
import { type AgentCall, type AgentPlanner, labelOf } from './plan-agents.ts';

/** These are no fault of the step, and would befall every other: the workflow ends, and the agent goes on when it does. */
const HALTING: (Reason | undefined)[] = ['budget', 'out_of_funds', 'declined', 'unanswered'];
const NAMED = 5;
const BACKLOG_ROUNDS = 4;

export interface AgentStep extends AgentCall {
  settle(outcome: Outcome): void;
}

const halts = ({ reason, budget, detail }: Agent): boolean =>
  HALTING.includes(reason) && !(budget && detail?.includes("its task's budget"));

const listNames = (agents: Agent[]): string =>
  agents
    .slice(0, NAMED)
    .map(({ nickname, name }) => `${nickname} (${name})`)
    .join(', ') + (agents.length > NAMED ? ` and ${agents.length - NAMED} more` : '');

export class AgentSteps {
  /** Those of earlier passes, by key. */
  readonly #stored: Map<string | undefined, Agent>;
  /** Those that the script has called for, by id. */
  readonly #called = new Map<string, Agent>();
  readonly #waiting = new Map<string, AgentStep>();
  /** The ending that the script was given of each. */
  readonly #given = new Map<string, number | undefined>();
  readonly #isolated = new Map<string, string[]>();
  readonly #merged = new Set<string>();
  #unstarted: AgentStep[] = [];

  /** An agent that failed before the entry `retryBefore` is tried again. */
  constructor(
    private readonly run: RunHandle,
    private readonly planner: AgentPlanner,
    private readonly retryBefore: number,
  ) {
    this.#stored = new Map(run.children.list().map((agent) => [agent.step?.key, agent]));
  }

  get areAtWork(): boolean {
    return this.#waiting.size > 0;
  }

  /** Whether so many wait for a slot that a new one could not start soon. */
  get haveBacklog(): boolean {
    const { children, chat } = this.run;
    return children.live.size > BACKLOG_ROUNDS * chat.settings().get('subagents.parallel');
  }

  /** Whether the user has retried an agent since the script was told of its failure. */
  get areOutdated(): boolean {
    const { runs } = this.run.chat;
    return [...this.#given].some(([id, ending]) => runs.has(id) || this.#called.get(id)?.ending !== ending);
  }

  add(step: AgentStep): void {
    const stored = this.#stored.get(step.step.key);
    if (stored) this.#follow(this.run.chat.agent(stored.id) ?? stored, step);
    else this.#unstarted.push(step);
  }

  /** Starts those that `add` did not find, all or none. */
  async startNew(): Promise<void> {
    const { chat, children, state, signal } = this.run;
    const steps = this.#unstarted;
    this.#unstarted = [];
    if (steps.length === 0) return;
    try {
      children.checkRoom(steps.length);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const refuses = chat.settings().get('subagents.whenFull') === 'refuse';
      throw new UserError(
        `${error.message} Raise subagents.total${refuses ? ' or subagents.parallel' : ''}, and resume.`,
      );
    }
    const plans: ChildPlan[] = [];
    for (const step of steps) plans.push(await this.planner.plan(step));
    // A restart finds the same question, and a run that is resumed after a no gets a new one.
    await children.confirm({ historyEnd: state.last?.id ?? 0, replyEnded: Promise.resolve(), plans }).catch((error) => {
      throw error instanceof UserError ? new Failure('declined', error.message) : error;
    });
    signal.throwIfAborted();
    children.admit(plans.length);
    for (const [index, plan] of plans.entries()) this.#follow(children.spawn(plan).agent, steps[index] as AgentStep);
  }

  #follow(agent: Agent, step: AgentStep): void {
    this.#waiting.set(agent.id, step);
    if (step.options.isolation || step.options.pool) {
      const label = step.options.label ?? labelOf(step);
      this.#isolated.set(label, [...(this.#isolated.get(label) ?? []), agent.id]);
    }
    this.#check(agent);
  }

  /** Reports stay out of the record: the agents' own endings hold the same. */
  hearReports(): void {
    const { inbox, chat } = this.run;
    for (const { reports } of inbox.take((mail) => mail.reports)) {
      const id = reports?.[0]?.agent.id ?? '';
      if (this.#called.has(id)) this.#check(chat.agent(id) as Agent);
    }
  }

  #check(agent: Agent): void {
    const { chat, children, agent: workflow } = this.run;
    const { id, state, reason, ending = 0 } = agent;
    const step = this.#waiting.get(id);
    this.#called.set(id, agent);
    if (!step || chat.runs.has(id)) return;
    const wasHeldUp =
      state === 'interrupted' || reason === 'ancestor' || (halts(agent) && ending < (workflow.ending ?? 0));
    if (wasHeldUp || (state === 'failed' && ending < this.retryBefore)) {
      children.wake(id, true);
      this.#called.set(id, chat.agent(id) ?? agent);
      return;
    }
    if (halts(agent)) throw new Failure(reason as FailReason, agent.detail ?? '');
    this.#waiting.delete(id);
    this.#given.set(id, agent.ending);
    step.settle({ order: ending, value: this.#resultOf(agent, step), outputTokens: agent.usage.outputTokens });
  }

  #resultOf({ state, ending = 0 }: Agent, { options }: AgentStep): unknown {
    if (state !== 'completed') return null;
    const { result } = this.run.chat.store.records.get(ending) as EntryOf<'ending'>;
    return options.schema ? JSON.parse(result) : result;
  }

  /** After a crash every agent goes on, but an edited script may not call for them all. One that it does later is woken. */
  stopUncalled(): void {
    const { children } = this.run;
    for (const { agent } of children.live) if (!this.#called.has(agent.id)) children.stop(agent.id, 'ancestor');
  }

  /** The agent whose work `merge(label)` means. */
  forMerge(label: string): Agent {
    const ids = this.#isolated.get(label) ?? [];
    const agent = ids.length === 1 && this.#called.get(ids[0] ?? '');
    if (!agent)
      throw new UserError(`merge("${label}") needs one isolated agent with that label, and there are ${ids.length}.`);
    if (this.#waiting.has(agent.id))
      throw new UserError(`merge("${label}") came before its agent had ended. Await it first.`);
    return agent;
  }

  markMerged({ id }: Agent): void {
    this.#merged.add(id);
  }

  describeProgress(): string {
    return describePhases(phasesOf(this.run.agent, this.#called.values()));
  }

  /** What the script's result may hide: agents that gave null, and work that is in no file yet. */
  describeLeftovers(): string | undefined {
    const { agent: workflow, chat } = this.run;
    const agents = [...this.#given.keys()].map((id) => this.#called.get(id) as Agent);
    const failed = agents.filter(({ state }) => state === 'failed');
    const unmerged = agents.filter(
      ({ id, state, checkout, ending = 0 }) =>
        checkout &&
        state === 'completed' &&
        !this.#merged.has(id) &&
        (chat.store.records.get(ending) as EntryOf<'ending'>).facts.filesChanged.length > 0,
    );
    const sentences = [
      failed.length > 0 &&
        `${failed.length} of ${plural(agents.length, 'agent')} failed: ${listNames(failed)}. ${failed[0]?.detail ?? ''} Resume one to retry it, or send ${workflow.nickname} a message to retry all.`,
      unmerged.length > 0 && `Not merged: the work of ${listNames(unmerged)}.`,
    ];
    return sentences.filter(Boolean).join(' ') || undefined;
  }
}
