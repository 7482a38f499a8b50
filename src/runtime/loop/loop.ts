import type { FailReason } from '../../protocol/agent.ts';
import { type Model, NO_USAGE } from '../../protocol/model.ts';
import { Calls } from '../calls/calls.ts';
import { dismissQuestions } from '../delegation/questions.ts';
import { chatPrefix } from '../launch/chat.ts';
import { consentedModel } from '../launch/consent.ts';
import { closing, NUDGES } from '../prompts.ts';
import { Failure } from '../run/failure.ts';
import type { Run } from '../run/run.ts';
import type { Engine, Verdict } from '../services.ts';
import { accept, continueReply } from './acceptance.ts';
import { Context } from './context.ts';
import { failureOf } from './model-call.ts';
import { step } from './step.ts';
import { compactAll, makeRoom } from './window.ts';

/** The built-in engine: one loop for a chat's own agent and every sub-agent. */
export const builtInEngine: Engine = { run: (run) => new Loop(run).toEnd() };

/** Each pass reads the record and does the one thing that is due, so a restart can enter at any point. */
class Loop {
  #context: Context;
  /** After an interruption, the model stays silent until there is mail. */
  #hushed = false;

  constructor(private readonly run: Run) {
    const read = (): Context => new Context(run.session, run.agent.id, run.prefixId);
    this.#context = read();
    run.onEntry = (entry) => {
      if (entry.kind === 'epoch') this.#context = read();
      else this.#context.add(entry);
    };
  }

  async toEnd(): Promise<Verdict> {
    const { run } = this;
    await this.#takeUp();
    for (;;) {
      if (run.recoverFromCut() && !run.goesOn) this.#hushed = true;
      try {
        const verdict = await this.#pass();
        if (verdict) return verdict;
      } catch (error) {
        if (error instanceof Failure && error.reason === 'budget' && this.#canSummarise)
          this.#close('budget', error.message);
        else if (error instanceof Failure)
          return this.#closed ?? { state: 'failed', reason: error.reason, detail: error.message };
        else if (!run.signal.aborted) throw error;
      }
    }
  }

  /** Goes on from the last committed step. */
  async #takeUp(): Promise<void> {
    const { run } = this;
    const { tally, agent } = run;
    const isNewRun = tally.last?.kind === 'ending';
    if (tally.midReply) {
      const usage = { ...NO_USAGE, modelCalls: 1 };
      run.append({ kind: 'step', finish: 'broken', model: agent.model, usage, startedAt: agent.activeAt });
    }
    await run.session.tools.prepare(run);
    const calls = new Calls(run);
    const open = [...tally.open.values()];
    for (const call of open) calls.start(call);
    await calls.finish();
    if (open.length > 0) run.session.approvals.withdrawAllOf(agent.id);
    if (run.stopping) return;
    if (isNewRun && tally.wasClosed) run.nudge(NUDGES.reopened);
    if (isNewRun && !this.#context.awaitsReply && run.inbox.length + run.children.size === 0) run.nudge(NUDGES.resumed);
    // A chat outlasts edits to its instructions, roles and settings, so each turn takes them up.
    if (!agent.parentId && (isNewRun || !this.#context.prefixId)) {
      const prefix = await chatPrefix(run.session);
      if (prefix !== this.#context.prefixId) run.append({ kind: 'epoch', model: agent.model, prefix });
    }
  }

  async #pass(): Promise<Verdict | undefined> {
    const { run } = this;
    const { tally } = run;
    if (tally.closing?.asked) return this.#closed;
    if (tally.modelCalls > 0 && tally.lastStep?.finish === 'refused')
      throw new Failure('refused', 'The model refused to go on.');
    if (tally.wasCut && !this.#hushed) continueReply(run);
    if (run.inbox.length > 0) {
      run.readMail();
      this.#hushed = false;
    }
    if ((this.#context.awaitsReply && !this.#hushed) || run.overdue) return this.#speak();
    dismissQuestions(run);
    if (run.children.size > 0) return void (await run.activity.waiting({ reason: 'children' }, run.nextChange()));
    if (this.#hushed) return { state: 'stopped', reason: 'user' };
    if (tally.lastStep?.finish === 'stopped') return void run.nudge(NUDGES.resumed);
    const verdict = await accept(run);
    return run.inbox.length + run.children.size === 0 ? verdict : undefined;
  }

  async #speak(): Promise<undefined> {
    const { run } = this;
    const model = await run.session.services.models.measured(await consentedModel(run), run.session.settings());
    run.agent.contextWindow = model.contextWindow;
    const { model: lastModel, prefixId, swept } = this.#context;
    if (swept || (lastModel && lastModel !== model.ref))
      return void run.append({ kind: 'epoch', model: model.ref, prefix: prefixId });
    if (!run.tally.closing) this.#checkLimits();
    if (await makeRoom(run, this.#context, model)) return;
    await this.#step(model);
  }

  async #step(model: Model): Promise<void> {
    const { run } = this;
    const { failure } = await step(run, this.#context, model);
    if (failure?.kind === 'overflow') return compactAll(run, this.#context, model, failureOf(failure));
    if (failure) throw failureOf(failure);
    if (run.tally.circles.verdict === 'nudge' && !run.tally.closing && this.#context.awaitsReply)
      run.nudge(NUDGES.circles);
  }

  #checkLimits(): void {
    const { tally, launch, overdue } = this.run;
    const { modelCalls = Infinity, toolCalls = Infinity } = launch.limits ?? {};
    if (overdue) this.#close('time_limit', overdue);
    else if (tally.modelCalls + 1 >= modelCalls)
      this.#close('call_limit', `It reached its limit of ${modelCalls} model calls.`);
    else if (tally.toolCalls >= toolCalls)
      this.#close('call_limit', `It reached its limit of ${toolCalls} tool calls.`);
    else if (tally.circles.verdict === 'end') this.#close('loop', 'It kept repeating the same calls.');
  }

  /** Makes the next call the last, and has it ask for a summary. */
  #close(reason: FailReason, detail: string): void {
    this.run.nudge(closing(detail), { about: reason, closing: detail });
  }

  get #canSummarise(): boolean {
    return !this.run.tally.closing && this.run.tally.modelCalls > 0;
  }

  get #closed(): Verdict | undefined {
    const { closing } = this.run.tally;
    return closing && { state: 'failed', reason: closing.reason, detail: closing.detail };
  }
}
