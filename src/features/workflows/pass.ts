import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { WorkflowLaunch } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { Failure, type RunHandle, type Wait } from '../../runtime/index.ts';
import { locate } from '../../setup/places.ts';
import { readScript, requireWorkflow, scriptOf } from './find.ts';
import { locateScript } from './locate-script.ts';
import type { Outcome, Program, Request, Settlement } from './sandbox/messages.ts';
import { Sandbox } from './sandbox/sandbox.ts';
import { phaseTitle } from './script.ts';
import { AgentSteps } from './steps/agents.ts';
import { Effects, type Pending } from './steps/effects.ts';
import { Keys } from './steps/keys.ts';
import { OPTIONS, readOptions } from './steps/options.ts';
import { AgentPlanner } from './steps/plan-agents.ts';

const MOST_STEPS = 20_000;
const LINE_CHARS = 2000;
/** While agents queue anyway, outcomes are gathered for this long, since each turn of the script wakes its thread. */
const GATHER_MS = 100;

export interface PassPlan extends Pick<WorkflowLaunch, 'args' | 'outputTokens'> {
  program: Program;
  /** The models that the script names are the user's choice. */
  isTrusted: boolean;
  /** Steps that failed before this entry are tried again. */
  retryBefore: number;
}

/**
 * One run of the script, from its first line. It has no state that outlives it: a step that is on record gives its
 * outcome at once, so a later pass comes back to where this one stood.
 */
export class Pass {
  readonly agents: AgentSteps;
  readonly #effects: Effects;
  readonly #keys = new Keys();
  readonly #wait: Wait = { reason: 'children' };
  readonly #settled: Settlement[] = [];
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #planner: AgentPlanner;
  /** The change number at which it began. */
  readonly #began: number;
  #failure: unknown;

  constructor(
    private readonly run: RunHandle,
    private readonly plan: PassPlan,
  ) {
    this.#began = run.chat.store.db.change();
    this.#planner = new AgentPlanner(run, plan.isTrusted);
    this.agents = new AgentSteps(run, this.#planner, plan.retryBefore);
    this.#effects = new Effects(run, this.#keys, plan.retryBefore);
  }

  /** Gives what the script returns. */
  async toEnd(): Promise<string> {
    const { run } = this;
    const { program, args, outputTokens = null } = this.plan;
    const settings = run.chat.settings();
    const start = { program, args, outputTokens, megabytes: settings.get('workflows.megabytes') };
    const sandbox = new Sandbox(start, settings.get('workflows.seconds'), run.signal);
    try {
      return await run.waiting(this.#wait, this.#drive(sandbox));
    } finally {
      sandbox.close();
      await this.#windDown();
    }
  }

  async #drive(sandbox: Sandbox): Promise<string> {
    let turn = await sandbox.nextTurn();
    let hasCaughtUp = false;
    for (;;) {
      const { requests, follows, result, error } = turn;
      const hasEnded = result !== undefined || error !== undefined;
      for (const request of requests) {
        if (request.id === undefined) this.#tell(request);
        else if (!hasEnded) await this.#begin(request, request.id, follows);
        else if (error === undefined)
          this.run.warnOnce(`A call of ${request.kind}() was not awaited, and did not run.`);
      }
      if (error !== undefined) throw new Failure('error', `The script failed. ${clip(error, LINE_CHARS)}`);
      if (result !== undefined) return result;
      await this.agents.startNew();
      if (requests.length === 0) {
        if (!hasCaughtUp) this.agents.stopUncalled();
        hasCaughtUp = true;
        await this.#awaitOutcome();
      }
      this.#hear();
      turn = await sandbox.nextTurn(this.#settled.splice(0));
    }
  }

  #hear(): void {
    this.run.signal.throwIfAborted();
    if (this.#failure) throw this.#failure;
    this.agents.hearReports();
  }

  async #awaitOutcome(): Promise<void> {
    const { run } = this;
    for (this.#hear(); this.#settled.length === 0; this.#hear()) {
      if (!this.agents.areAtWork && this.#underWay.size === 0)
        throw new Failure('error', 'The script waits for a promise that nothing will settle.');
      this.#wait.detail = this.agents.describeProgress() || undefined;
      if (run.agent.reason === 'children') run.update({ detail: this.#wait.detail });
      await run.nextChange();
      if (this.agents.haveBacklog) await run.raceWithAbort(delay(GATHER_MS));
    }
  }

  async #begin(request: Request, id: number, follows: number): Promise<void> {
    if (id > MOST_STEPS) throw new Failure('call_limit', `It reached the limit of ${MOST_STEPS} steps.`);
    if (request.kind === 'agent') return this.#agent(request, id);
    if (request.kind === 'workflow') {
      this.#settled.push({ id, order: 0, ...(await this.#load(request)) });
      return;
    }
    if (request.kind === 'run') return this.#follow(id, this.#effects.command(request, follows));
    if (request.kind === 'ask') return this.#follow(id, this.#effects.ask(request));
    const agent = this.agents.forMerge(request.text);
    this.#follow(id, this.#effects.merge(request, follows, agent), ({ value }) => {
      if ((value as { ok: boolean } | undefined)?.ok) this.agents.markMerged(agent);
    });
  }

  #agent(request: Request, id: number): void {
    const options = readOptions(this.run, OPTIONS.agent, request);
    // These two change only how it is shown.
    const { label: _, phase: given = request.phase, ...content } = options;
    const phase = given && phaseTitle(given);
    this.agents.add({
      prompt: request.text,
      options,
      step: { key: this.#keys.next('agent', request.text, content), phase },
      call: this.#phaseNote(phase),
      settle: (outcome) => this.#settled.push({ id, ...outcome }),
    });
  }

  #follow(id: number, pending: Pending, onOutcome?: (outcome: Outcome) => void): void {
    const settle = (outcome: Outcome): void => {
      onOutcome?.(outcome);
      this.#settled.push({ id, ...outcome });
    };
    if (!(pending instanceof Promise)) {
      settle(pending);
      return;
    }
    const followed = pending
      .then(settle, (error) => {
        this.#failure ??= error;
      })
      .finally(() => {
        this.#underWay.delete(followed);
        this.run.notify();
      });
    this.#underWay.add(followed);
  }

  /** The script that `workflow()` names. Its steps are this workflow's own. */
  async #load({ text, options }: Request): Promise<Pick<Settlement, 'program' | 'error'>> {
    const { chat, tools } = this.run;
    try {
      const file = options.isPath ? undefined : await requireWorkflow(locate(chat.services, chat.folder), text);
      const source = file?.source ?? (await locateScript(text, tools.context()));
      const { body } = file ? scriptOf(file) : readScript(source);
      if (!file || file.scope === 'project') this.#planner.include(source);
      return { program: { file: basename(source), body } };
    } catch (error) {
      if (error instanceof UserError) return { error: error.message };
      throw error;
    }
  }

  #tell({ kind, text }: Request): void {
    const line = clip(text, LINE_CHARS);
    if (kind === 'phase') this.#enterPhase(phaseTitle(text));
    else if (kind === 'warn') this.run.warnOnce(line);
    else this.#noteOnce(this.#keys.next('log', line), line);
  }

  #enterPhase(given: string): void {
    const { run } = this;
    const title = run.chat.store.masks.words(given);
    this.#phaseNote(given);
    // Only an announced phase is shown without agents, so the list stays as short as that of `meta`.
    const earlier = run.agent.phasesBegun?.filter((each) => each !== title && run.agent.phases?.includes(each)) ?? [];
    run.update({ phasesBegun: [...earlier, title] });
  }

  /** A phase's note stands where the call that started its agents would. */
  #phaseNote(title = ''): number {
    return this.#noteOnce(`phase ${title}`, title ? `Phase: ${title}` : 'Starting agents');
  }

  #noteOnce(givenKey: string, text: string): number {
    const { run } = this;
    const note = { kind: 'note', key: givenKey, text } as const;
    const { key } = run.state.steps.has(givenKey) ? note : run.chat.store.masks.entry(note);
    return run.state.steps.get(key)?.note ?? run.append(note).id;
  }

  /** A command that has begun is let finish, so that it need not run again. What still waits for the user is taken back. */
  async #windDown(): Promise<void> {
    const { run } = this;
    this.#effects.close();
    const isWaitingOnly = (): boolean => [...run.state.started].every((call) => call <= this.#began);
    while (this.#underWay.size > 0 && !run.signal.aborted && !isWaitingOnly()) await run.nextChange();
    const cuts = this.#underWay.size > 0 && !run.signal.aborted;
    if (cuts) run.abortReply('restart');
    await Promise.all(this.#underWay);
    if (cuts) run.resetReplySignal();
  }
}
