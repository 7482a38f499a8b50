// The steps that a workflow takes itself, through the gate: a command, a merge, and a question to the user.

import { runCommand } from '../../../feature-kit/run-command.ts';
import { plainMerge } from '../../../history/merge-agent.ts';
import type { Intent } from '../../../protocol/access.ts';
import type { Agent } from '../../../protocol/agent.ts';
import { isAllowed } from '../../../protocol/chat.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip } from '../../../protocol/format.ts';
import type { EntryOf } from '../../../protocol/record.ts';
import {
  type CallContext,
  Failure,
  OUTCOME_UNKNOWN,
  Refusal,
  type Result,
  type RunHandle,
} from '../../../runtime/index.ts';
import { withLock } from '../../../tools/lock.ts';
import { NO_OUTPUT } from '../../../tools/shell/report.ts';
import type { Outcome, Request } from '../sandbox/messages.ts';
import type { Keys } from './keys.ts';
import { OPTIONS, readOptions } from './options.ts';

const NEEDS_APPROVAL = 'A step needs approval.';
const WAS_CUT =
  'This command was cut off, and may have taken effect. Allow it to run it again, or deny it to go on without its result.';

type Recorded = EntryOf<'result'>;

interface Effect {
  key: string;
  text: string;
  /** The newest outcome that the script had seen. If that came after the effect's last run, it runs again. */
  follows: number;
  /** Runs `start` once the effect's turn has come. */
  schedule(start: () => Promise<Recorded>): Promise<Recorded>;
  /** With `wasCut`, a stop or a crash ended its last run after that had begun to take effect. */
  work(context: CallContext, wasCut: boolean): Promise<Result>;
  toValue(result: Recorded): unknown;
}

/** A known outcome is given at once, since a replay must have it before the script goes on. */
export type Pending = Outcome | Promise<Outcome>;

export class Effects {
  #isClosed = false;
  #commands = 0;
  readonly #queue: (() => void)[] = [];

  /** A step that was refused before the entry `retryBefore` is tried again. */
  constructor(
    private readonly run: RunHandle,
    private readonly keys: Keys,
    private readonly retryBefore: number,
  ) {}

  command(request: Request, follows: number): Pending {
    const { text: command } = request;
    const { repeatable = false, ...options } = readOptions(this.run, OPTIONS.run, request);
    return this.#take({
      key: this.keys.next('run', command, options),
      text: `Running: ${command}`,
      follows,
      schedule: (start) => this.#whenFree(start),
      async work(context, wasCut) {
        if (!context.run.tools.find('bash')) throw new Refusal('Refused: the role that started it runs no commands.');
        if (wasCut && !repeatable && !(await mayRepeat(command, context)))
          return { text: OUTCOME_UNKNOWN, error: true };
        let refusal: Refusal | undefined;
        const onRefusal = (heard: Refusal): void => {
          refusal = heard;
        };
        const result = await runCommand(command, context, {
          access: options.access,
          seconds: options.timeout,
          onRefusal,
        });
        // A stop leaves the step open, as a crash would, so that a resume knows that it had begun.
        if (!repeatable && context.run.state.writing.has(context.call)) context.signal.throwIfAborted();
        // Failing for want of an answer says nothing about the command.
        return refusal && isUnanswered(refusal) ? { ...result, unfinished: true } : result;
      },
      toValue: ({ text, ran, error }) => {
        if (!ran)
          this.run.warnOnce(`The script was told that this command's outcome is unknown: ${clip(command, 200)}`);
        return { ok: !error, exit: ran?.exit ?? null, output: text === NO_OUTPUT ? '' : text };
      },
    });
  }

  merge(request: Request, follows: number, agent: Agent): Pending {
    const { run } = this;
    const options = readOptions(run, OPTIONS.merge, request);
    if (agent.state !== 'completed')
      return { order: 0, value: { ok: false, files: [], output: `${agent.name} did not complete.` } };
    return this.#take({
      key: this.keys.next('merge', agent.id, options),
      text: `Merging the work of ${agent.nickname} (${agent.name})`,
      follows,
      schedule: (start) => withLock(`merge into ${run.agent.id}`, start),
      work: (context) =>
        run.tools.run(plainMerge, { id: agent.id, ...options }, context).catch((error) => {
          // Where the user would be asked, conflicts are found first.
          if (error instanceof UserError && !(error instanceof Refusal)) return { text: error.message, error: true };
          throw error;
        }),
      toValue: ({ text, error, merged = [] }) => ({
        ok: !error,
        files: merged,
        output: text,
      }),
    });
  }

  ask({ text: question }: Request): Pending {
    const { run } = this;
    return this.#take({
      key: this.keys.next('ask', question),
      text: `Asking: ${question}`,
      follows: 0,
      schedule: (start) => start(),
      async work({ call }) {
        const asked = { kind: 'question', question } as const;
        const answer = await run.chat.approvals.ask(run, `question ${call}`, asked, 'A question');
        if (answer.verdict === 'unanswered')
          throw new Failure('unanswered', `It has a question: ${clip(question, 500)}`);
        if (!isAllowed(answer)) return { text: answer.reason ?? '', error: true };
        // A message to the workflow answers its question too.
        return { text: answer.reply ?? run.inbox.take(({ id, from }) => from === 'user' && id > call)[0]?.text ?? '' };
      },
      toValue: ({ text, error }) => (error ? null : text),
    });
  }

  /** Those that wait for their turn will not start. */
  close(): void {
    this.#isClosed = true;
  }

  /** As many commands run at once as agents may. */
  async #whenFree(start: () => Promise<Recorded>): Promise<Recorded> {
    if (this.#commands < this.run.chat.settings().get('subagents.parallel')) this.#commands++;
    else await new Promise<void>((resolve) => this.#queue.push(resolve));
    try {
      return await start();
    } finally {
      const next = this.#queue.shift();
      if (next) next();
      else this.#commands--;
    }
  }

  #take(effect: Effect): Pending {
    const { run } = this;
    function toOutcome(result: Recorded): Outcome {
      if (result.unfinished) throw new Failure('unanswered', NEEDS_APPROVAL);
      return result.denied
        ? { order: result.id, error: result.text }
        : { order: result.id, value: effect.toValue(result) };
    }
    const { key, result, wasCut = false } = this.#attempt(effect);
    if (result) return toOutcome(result);
    const start = (): Promise<Recorded> => {
      run.signal.throwIfAborted();
      if (this.#isClosed) throw new UserError('The workflow has ended.');
      run.update({ latest: effect.text });
      return run.once(key, { text: effect.text }, (context) => effect.work(context, wasCut).catch(recordRefusal));
    };
    return effect.schedule(async () => start()).then(toOutcome);
  }

  /** Each run of an effect is a durable step of its own. Gives the newest, or the next if the newest no longer counts. */
  #attempt({ key, follows }: Effect): { key: string; result?: Recorded; wasCut?: boolean } {
    const { state, chat } = this.run;
    const attempt = (number: number) => {
      const before = state.steps.get(`${key} ${number - 1}`);
      return { key: `${key} ${number}`, wasCut: before && before.note >= follows && state.writing.has(before.note) };
    };
    let number = 1;
    while (state.steps.has(`${key} ${number + 1}`)) number++;
    const step = state.steps.get(`${key} ${number}`);
    if (!step) return attempt(number);
    const result = step.result ? (chat.store.records.get(step.result) as Recorded) : undefined;
    const isVoid =
      step.note < follows || state.started.has(step.note) || (result?.denied && result.id < this.retryBefore);
    return isVoid ? attempt(number + 1) : { ...attempt(number), result };
  }
}

/** Only the user can say that a command is safe to run twice, so no mode or rule answers this. */
async function mayRepeat(command: string, { run, call }: CallContext): Promise<boolean> {
  const { approvals } = run.chat;
  const key = `repeat ${call}`;
  if (!approvals.hasAnswerer(key)) return false;
  const intent: Intent = { tool: 'bash', effect: 'change', subject: command, rules: [], warning: WAS_CUT };
  const question = { kind: 'tool', intent, input: JSON.stringify({ command }) } as const;
  return isAllowed(await approvals.ask(run, key, question, clip(`bash ${command}`, 200)));
}

const isUnanswered = ({ answer }: Refusal): boolean => answer?.verdict === 'unanswered';

/** A no is the step's outcome. Where nobody was there to answer, the step stays open for a later resume. */
function recordRefusal(error: unknown): Result {
  if (!(error instanceof Refusal)) throw error;
  if (isUnanswered(error)) throw new Failure('unanswered', NEEDS_APPROVAL);
  return { text: error.message, error: true, denied: true };
}
