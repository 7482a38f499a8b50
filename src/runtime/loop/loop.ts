import type { ReplyFailure } from '../../models/types.ts';
import type { FailReason } from '../../protocol/agent.ts';
import { clip } from '../../protocol/format.ts';
import { type Model, NO_USAGE } from '../../protocol/model.ts';
import { dismissQuestions } from '../delegation/questions.ts';
import { offeredEffort } from '../launch/choose-model.ts';
import { Context } from '../record/context.ts';
import { chatPrompt, closing, NUDGES } from '../record/prompts.ts';
import { sendBack } from '../run/review.ts';
import type { Run } from '../run/run.ts';
import { Failure } from '../seam/errors.ts';
import type { Verdict } from '../seam/values.ts';
import { ModelFailure } from './model-call.ts';
import { type Action, limitReached, nextAction, type Situation } from './next-action.ts';
import { leaveOutRefused } from './refusals.ts';
import { step } from './step.ts';
import { compactAll, fitWindow } from './window.ts';

const CONTINUE_CUT_REPLY = {
  feedback: NUDGES.cut,
  failure: { reason: 'output_limit', detail: "Its answer was still cut by the model's output limit.", chances: 8 },
} as const;

/** The built-in engine: one loop for a chat's own agent and every sub-agent. */
export async function runLoop(run: Run): Promise<Verdict> {
  const loop = new Loop(run);
  const unsubscribe = run.subscribe((entry) => (entry.kind === 'epoch' ? loop.readContext() : loop.context.add(entry)));
  try {
    return await loop.toEnd();
  } finally {
    unsubscribe();
  }
}

/**
 * Each pass looks at the record, asks `nextAction` what is due, and does that one thing. Its only state of its own is
 * whether the user has interrupted it and which model stands in, so a restart can enter at any point.
 */
class Loop {
  context!: Context;
  #interrupted = false;
  /** The agent's own model, and then each that has stood in for it. */
  #tried: string[] = [];

  constructor(private readonly run: Run) {
    this.readContext();
  }

  readContext(): void {
    const { chat, agent, prefixId } = this.run;
    this.context = new Context(chat, agent.id, prefixId);
  }

  async toEnd(): Promise<Verdict> {
    const { run } = this;
    let verdict = run.hooks.some((hooks) => hooks.isReviewing?.()) ? await run.review() : undefined;
    if (!verdict) await this.#recover();
    while (!verdict) {
      if (run.resetReplySignal() === 'interrupt') this.#interrupted = true;
      try {
        verdict = await this.#perform(nextAction(this.#situation()));
      } catch (error) {
        if (error instanceof Failure) verdict = this.#fail(error);
        else if (!run.signal.aborted) throw error;
      }
    }
    return verdict;
  }

  #situation(): Situation {
    const { state, inbox, children, timedOut } = this.run;
    return {
      hasSummarised: Boolean(state.closing?.asked),
      lastFinish: state.lastStep?.finish,
      hasReplied: state.modelCalls > 0,
      hitOutputLimit: state.hitOutputLimit,
      awaitsReply: this.context.awaitsReply,
      isInterrupted: this.#interrupted,
      isTimedOut: timedOut !== undefined,
      hasMail: !inbox.isEmpty || (state.openCommand !== undefined && !this.#interrupted),
      hasLiveChildren: children.live.size > 0,
    };
  }

  /** Returns a verdict if the action ends the run. */
  async #perform(action: Action): Promise<Verdict | undefined> {
    const { run } = this;
    switch (action) {
      case 'readMail':
        await run.readMail();
        this.#interrupted = false;
        return undefined;
      case 'callModel':
        for (const hooks of run.hooks) if (hooks.beforeStep) await hooks.beforeStep();
        return this.#callModel();
      case 'waitForChildren':
        dismissQuestions(run);
        await run.waiting({ reason: 'children' }, run.nextChange());
        return undefined;
      case 'askToContinue':
        sendBack(run, CONTINUE_CUT_REPLY);
        return undefined;
      case 'askToResume':
        this.#tell(NUDGES.resumed);
        return undefined;
      case 'review': {
        const verdict = await run.review();
        const hasMoreToDo = !run.inbox.isEmpty || run.children.live.size > 0;
        return verdict?.state === 'completed' && hasMoreToDo ? undefined : verdict;
      }
      case 'endAtLimit':
        return this.#limitVerdict();
      case 'endRefused':
        throw new Failure(
          'refused',
          `The model refused to go on. ${clip(run.state.lastStep?.refusal ?? '', 500)}`.trim(),
        );
      case 'endInterrupted':
        return { state: 'stopped', reason: 'user' };
    }
  }

  /** Goes on from the last committed step: closes a reply that a crash cut, and answers the calls that are open. */
  async #recover(): Promise<void> {
    const { run } = this;
    const { state, agent } = run;
    const isNewRun = state.last?.kind === 'ending';
    if (state.midReply) {
      const usage = { ...NO_USAGE, modelCalls: 1 };
      run.append({ kind: 'step', finish: 'broken', model: agent.model, usage, startedAt: agent.activeAt });
    }
    await run.tools.load();
    if (state.open.size > 0) {
      const batch = run.tools.batch();
      for (const call of [...state.open.values()]) batch.start(call);
      await batch.finish();
      run.chat.approvals.withdrawAbandoned(agent.id);
    }
    if (run.isEnding) return;
    if (isNewRun && state.wasClosed) this.#tell(NUDGES.reopened);
    const hasNothingToHear = !this.context.awaitsReply && run.inbox.isEmpty && run.children.live.size === 0;
    if (isNewRun && hasNothingToHear) this.#tell(NUDGES.resumed);
    if (!agent.parentId && (isNewRun || !this.context.prefixId)) await this.#refreshChatPrefix();
  }

  /** A chat outlasts edits to its instructions, roles and settings, so each turn takes them up. */
  async #refreshChatPrefix(): Promise<void> {
    const { chat, agent, launch, hooks, tools } = this.run;
    const { agents: roles } = await chat.services.definitions(chat.folder);
    const prompts = [launch.role?.prompt ?? '', chatPrompt(chat.info), ...hooks.map((each) => each.prompt?.() ?? '')];
    const refused = this.context.model === agent.model ? this.context.omissions.tools : [];
    const whole = chat.prefixes.save(prompts, tools.offered(), roles, agent.contextWindow, launch.role);
    const prefix = refused.reduce((id, tool) => chat.prefixes.withoutTool(id, tool), whole);
    if (prefix !== this.context.prefixId) this.run.append({ kind: 'epoch', model: agent.model, prefix });
  }

  /** Calls the model and runs its tools, unless the request must first be rebuilt or made to fit. */
  async #callModel(): Promise<undefined> {
    const { run } = this;
    const { chat, state } = run;
    chat.checkFolder();
    const model = await this.#model();
    const { model: lastModel, prefixId, swept } = this.context;
    if (swept || (lastModel && lastModel !== model.ref)) {
      run.append({ kind: 'epoch', model: model.ref, prefix: prefixId });
      return;
    }
    const { modelCalls, toolCalls, loopDetector } = state;
    const used = { modelCalls, toolCalls, timedOut: run.timedOut, isLooping: loopDetector.verdict === 'end' };
    const limit = !state.closing && limitReached(used, run.launch.limits);
    if (limit) this.#askForSummary(limit.reason, limit.detail);
    let failure: ReplyFailure | undefined;
    try {
      if (await fitWindow(run, this.context, model)) return;
      ({ failure } = await step(run, this.context, model));
    } catch (error) {
      // A summary is a model call too, but one that has dealt with its own overflow.
      if (!(error instanceof ModelFailure) || error.failure.kind === 'overflow') throw error;
      ({ failure } = error);
    }
    if (failure) return this.#getRound(model, failure);
    const isRepeating = state.loopDetector.verdict === 'nudge';
    if (isRepeating && !state.closing && this.context.awaitsReply) this.#tell(NUDGES.repeating);
  }

  /** The model for the next call, with what its server has said of it since the agent began. */
  async #model(): Promise<Model> {
    const { run } = this;
    const { chat, agent } = run;
    const own = await run.model();
    if (this.#tried[0] !== agent.model) this.#tried = [agent.model];
    const standIn = this.#tried.length > 1 && this.#tried.at(-1);
    const { models } = chat.services;
    const model = await models.measured(standIn ? models.resolve(standIn, chat.settings()) : own, chat.settings());
    if (model.contextWindow !== agent.contextWindow) run.update({ contextWindow: model.contextWindow });
    const wanted = !agent.parentId && !agent.effort && model.ref === own.ref && chat.settings().get('thinking');
    if (wanted && model.efforts.length > 0) run.update({ effort: offeredEffort(model, wanted) });
    else if (wanted && wanted !== 'off') run.warnOnce(`No thinking level is known for ${model.ref}, so none is sent.`);
    return model;
  }

  /** Changes the request or the model so that the next call may succeed, or else throws. */
  async #getRound(model: Model, failure: ReplyFailure): Promise<undefined> {
    const { run, context } = this;
    if (leaveOutRefused(run, context, model, failure)) return;
    for (const feature of run.chat.features) {
      const standIn = feature.standIn && (await feature.standIn(run, failure, this.#tried));
      if (!standIn) continue;
      this.#tried.push(standIn);
      return;
    }
    if (failure.kind !== 'overflow') throw new ModelFailure(failure);
    await compactAll(run, context, model, new ModelFailure(failure));
  }

  /** A spent budget still leaves room for a summary, so that failure ends the run only after one. */
  #fail({ reason, message }: Failure): Verdict | undefined {
    const { state } = this.run;
    if (reason === 'budget' && !state.closing && state.modelCalls > 0) {
      this.#askForSummary(reason, message);
      return undefined;
    }
    return this.#limitVerdict() ?? { state: 'failed', reason, detail: message };
  }

  #tell(text: string): void {
    this.run.append({ kind: 'message', from: 'runtime', text });
  }

  /** Makes the next model call the last. */
  #askForSummary(reason: FailReason, detail: string): void {
    this.run.append({ kind: 'message', from: 'runtime', text: closing(detail), about: reason, closing: detail });
  }

  #limitVerdict(): Verdict | undefined {
    const { closing } = this.run.state;
    return closing && { state: 'failed', reason: closing.reason, detail: closing.detail };
  }
}
