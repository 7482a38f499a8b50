// Where in a run each event happens, and what its hooks' answers do there.

import type { LeaveReason } from '../../protocol/chat.ts';
import { ENGINES, type EngineName } from '../../protocol/engines.ts';
import { UserError } from '../../protocol/errors.ts';
import type { QueuedMail } from '../../protocol/record.ts';
import { describeGuard, isWeakGuard } from '../../protocol/setup.ts';
import { parseSlashCommand } from '../../protocol/slash-commands.ts';
import { Failure, type Feedback, type RunHandle, type RunHooks, type Verdict } from '../../runtime/index.ts';
import { Recent } from '../../tools/recent.ts';
import { isGuard } from './hook.ts';
import { hooksInForce, loadPrompts } from './in-force.ts';
import { type Answered, nameHook, objections, Runner, reasonsOf } from './runner.ts';
import { isOnEngine, ToolEvents } from './tool-events.ts';

/**
 * The chats for which this process has run `SessionStart`, and whose session has not ended since, each with its last step
 * before that. A chat in the browser has no end, so the oldest are forgotten, and begin a new session if they go on.
 */
const openSessions = new Recent<number>(1000);

/** In Claude Code's words. */
const END_REASONS: Record<LeaveReason, string> = {
  new: 'clear',
  resume: 'resume',
  exit: 'prompt_input_exit',
  close: 'other',
};

export class Events implements RunHooks {
  readonly #runner: Runner;
  readonly #calls: ToolEvents;
  #hasOpenedSession = false;

  constructor(
    private readonly run: RunHandle,
    lacksGuard?: string,
  ) {
    this.#runner = new Runner(run);
    this.#calls = new ToolEvents(run, this.#runner, lacksGuard);
  }

  screenCall: RunHooks['screenCall'] = (call, context) => this.#calls.screenCall(call, context);
  afterCall: RunHooks['afterCall'] = (call) => this.#calls.afterCall(call);

  #contextOf(answers: Answered[]): string | undefined {
    return this.#runner.forModel(answers.map(({ context }) => context));
  }

  async start(): Promise<Verdict | undefined> {
    const { run } = this;
    await this.#sayWhatEngineEscapes();
    if (!run.parent || run.state.last) return undefined;
    const answers = await this.#runner.fire({ event: 'SubagentStart', key: '', subject: run.agent.role });
    const refusals = objections(answers).filter(({ hook }) => hook.format === 'cursor');
    if (refusals.length > 0)
      return { state: 'failed', reason: 'declined', detail: `A hook refused it: ${reasonsOf(refusals)}` };
    const text = this.#contextOf(answers);
    const isDue = text && !isOnEngine(this.run) && !run.inbox.has((mail) => mail.text === text);
    if (isDue) run.chat.post(run.agent.id, { from: 'runtime', text });
    return undefined;
  }

  async #sayWhatEngineEscapes(): Promise<void> {
    const { run } = this;
    const engine = ENGINES[run.launch.engine as EngineName];
    if (!engine || engine.gate === 'every call' || !(await hooksInForce(run)).some(isGuard)) return;
    const text = `${engine.label} does not put every call to Coppice, so hooks guard only those that it asks about.`;
    run.append({ kind: 'note', text, warns: true });
  }

  async beforeMessage({ id, text: prompt }: Readonly<QueuedMail>): Promise<string | undefined> {
    const opensSession = !this.run.parent && !this.#isInSession();
    const opening = opensSession ? await this.#startSession(id) : [];
    const answers = await this.#runner.fire({ event: 'UserPromptSubmit', key: String(id), fields: { prompt } });
    const refusals = objections(answers);
    if (refusals.length > 0) throw new UserError(`A hook refused it: ${reasonsOf(refusals)}`);
    if (opensSession) {
      this.#hasOpenedSession = true;
      openSessions.set(this.run.chat.id, this.run.state.lastStep?.id ?? 0);
    }
    return this.#contextOf([...opening, ...answers]);
  }

  /** A rewind to before a session's first step abandons what its hooks said, so they must say it again. */
  #isInSession(): boolean {
    const { chat, state } = this.run;
    const openedAfter = openSessions.get(chat.id) ?? Infinity;
    return this.#hasOpenedSession || (state.lastStep?.id ?? 0) > openedAfter;
  }

  /** With the first message of each session, so that what they say is stored with it. */
  #startSession(message: number): Promise<Answered[]> {
    const { state } = this.run;
    const source = state.lastStep ? 'resume' : 'startup';
    const key = state.lastStep ? `${source} ${message}` : source;
    return this.#runner.fire({ event: 'SessionStart', key, subject: source, fields: { source } });
  }

  async beforeStep(): Promise<void> {
    const { run } = this;
    if (this.#runner.halt) throw new Failure('declined', this.#runner.halt);
    // A skill that lies deeper in the project was not known at the chat's start.
    const items = (await Promise.all(loadPrompts(run))).flatMap((each) => each.items);
    for (const guard of items.filter(isWeakGuard)) run.warnOnce(describeGuard(guard, run.chat.folder));
  }

  async beforeCompaction(): Promise<void> {
    const { openCommand } = this.run.state;
    const trigger = openCommand ? 'manual' : 'auto';
    const fields = { trigger, custom_instructions: parseSlashCommand(openCommand?.text ?? '')?.args ?? '' };
    const key = String(this.run.state.last?.id);
    const refusals = objections(await this.#runner.fire({ event: 'PreCompact', key, subject: trigger, fields }));
    if (refusals.length === 0) return;
    if (openCommand) throw new Failure('declined', `A hook refused to have it compacted: ${reasonsOf(refusals)}`);
    throw new Failure(
      'overflow',
      `The window is full, and a hook refused to have it compacted: ${reasonsOf(refusals)}`,
    );
  }

  async afterCompaction(summary: string): Promise<string | undefined> {
    const { state, parent } = this.run;
    const key = `compact ${state.last?.id}`;
    const fields = { trigger: state.openCommand ? 'manual' : 'auto', compact_summary: summary };
    const answers = await this.#runner.fire({ event: 'PostCompact', key, subject: fields.trigger, fields });
    if (!parent)
      answers.push(
        ...(await this.#runner.fire({ event: 'SessionStart', key, subject: 'compact', fields: { source: 'compact' } })),
      );
    return this.#contextOf(answers);
  }

  async review(reply: string): Promise<Verdict | Feedback | undefined> {
    const { run } = this;
    const untold = await this.#calls.takeUntold();
    if (this.#runner.halt) return { state: 'failed', reason: 'declined', detail: this.#runner.halt };
    const event = run.parent ? 'SubagentStop' : 'Stop';
    const thisRun = `${run.agent.ending ?? 0}:`;
    const key = `${thisRun}${run.state.lastStep?.id}`;
    const blocks = this.#runner.keysOf(event).filter((each) => each.startsWith(thisRun) && each !== key).length;
    const fields = { stop_hook_active: blocks > 0, last_assistant_message: reply };
    const answers = await this.#runner.fire({ event, key, subject: run.parent && run.agent.role, blocks, fields });
    if (this.#runner.halt) return undefined;

    const wanting = answers.filter(({ decision, context }) => decision === 'block' || context);
    for (const { hook } of wanting.filter(({ hook }) => blocks >= hook.maxBlocks)) {
      const text = `The ${nameHook(hook)} has sent the agent back ${hook.maxBlocks} times, and is now overruled.`;
      run.append({ kind: 'note', text, warns: true });
    }
    const heard = wanting.filter(({ hook }) => blocks < hook.maxBlocks);
    const said = this.#runner.forModel([reasonsOf(objections(heard)), ...heard.map(({ context }) => context)]);
    const feedback = [...untold, said].filter(Boolean).join('\n');
    return feedback ? { feedback } : undefined;
  }

  async end(verdict: Verdict): Promise<Verdict> {
    const { parent, chat, signal } = this.run;
    // With no user to go on, a session is over when its turn is.
    const endsSession = !parent && !chat.keepsProcesses;
    if (endsSession) openSessions.delete(chat.id);
    try {
      // After a stop, nothing more may start.
      if (endsSession && !signal.aborted) await this.#endSession('other');
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      await this.#runner.close();
    }
    return verdict;
  }

  async leave(reason: LeaveReason): Promise<void> {
    const { chat } = this.run;
    openSessions.delete(chat.id);
    if (chat.keepsProcesses) await this.#endSession(END_REASONS[reason]);
  }

  async #endSession(reason: string): Promise<void> {
    const key = String(this.run.state.last?.id);
    await this.#runner.fire({ event: 'SessionEnd', key, subject: reason, fields: { reason } });
  }
}
