// Runs the hooks that match an event. Each run is a durable step, so it is on record and a crash never repeats it.
import { hash } from 'node:crypto';
import { errorMessage } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import type { EntryOf, HookOutcome } from '../../protocol/record.ts';
import type { CallContext, Result, RunHandle } from '../../runtime/index.ts';
import { bounded } from '../../tools/local/output.ts';
import { looksGenerated } from '../../tools/secrets/classify.ts';
import { type Answer, type Ran, readAnswer } from './answer.ts';
import { execute, planHook } from './execute.ts';
import { type Hook, type HookEvent, isGuard, type Occurrence } from './hook.ts';
import { hooksInForce } from './in-force.ts';
import { payloadFor } from './payload.ts';
import { identity, selectHooks } from './select.ts';
import { Transcript } from './transcript.ts';

const SHOWN_REASON = { lines: 8, characters: 500 };

/** A linter's or a compiler's message is read by its lines. */
function startOf(reason: string): string {
  const whole = reason.trim();
  const start = whole.slice(0, SHOWN_REASON.characters).toWellFormed().split('\n', SHOWN_REASON.lines).join('\n');
  return start.length < whole.length ? `${start.trimEnd()}…` : start;
}

export type Answered = Answer & { hook: Hook };

const INTERRUPTED = 'Coppice was interrupted while it ran, so its answer is not known.';

const shortHash = (text: string): string => hash('sha256', text).slice(0, 12);

/** A command that opens with a comment goes by that. Models and shares get this name, so it loses any token, as a webhook's. */
function shortCommand({ command }: Hook): string {
  const [comment] = /^#[^!\n].*/.exec(command.trim()) ?? [];
  const fromRoot = command.replace(/"?\$\{?\w+_PROJECT_DIR(?::-\.)?\}?"?\//g, (root) =>
    root.split('"').length === 2 ? '"' : '',
  );
  const withoutTokens = (comment ?? fromRoot).replace(/[\w+-]{12,}/g, (word) => (looksGenerated(word) ? '…' : word));
  return clip(withoutTokens, 120);
}

export const nameHook = (hook: Hook): string => `${hook.eventName} hook \`${shortCommand(hook)}\``;

export const objections = (answers: Answered[]): Answered[] => answers.filter(({ decision }) => decision === 'block');
export const reasonsOf = (answers: Answered[]): string =>
  answers.map(({ hook, reason }) => reason ?? `The ${nameHook(hook)} gave no reason.`).join('\n');

function outcomeOf({ decision, failure, halt }: Answer): HookOutcome {
  if (decision === 'block' || halt) return 'blocked';
  return failure ? 'failed' : 'passed';
}

export class Runner {
  /** Why the agent must stop, once a hook has said so. */
  halt: string | undefined;
  readonly #transcript: Transcript;
  readonly #inBackground = new Set<Promise<unknown>>();

  constructor(private readonly run: RunHandle) {
    this.#transcript = new Transcript(run);
  }

  /** The answers of the hooks that apply, in the order of their files. */
  async fire(occurrence: Occurrence): Promise<Answered[]> {
    const hooks = selectHooks(await hooksInForce(this.run), occurrence, this.run.chat.folder).filter(
      (hook) => !this.#isSpent(hook, occurrence),
    );
    const awaited: Promise<Answered>[] = [];
    let inOrder: Promise<unknown> = Promise.resolve();
    for (const hook of hooks) {
      const answer = () => this.#answer(hook, occurrence);
      if (hook.isAsync) {
        this.#leaveRunning(answer());
      } else if (hook.inOrder) {
        const next = inOrder.then(answer);
        inOrder = next;
        awaited.push(next);
      } else {
        awaited.push(answer());
      }
    }
    // After a stop, each must have ended before the run goes on.
    await Promise.allSettled(awaited);
    const answers = await Promise.all(awaited);
    const halting = answers.find(({ halt }) => halt);
    if (halting) this.halt ??= `The ${nameHook(halting.hook)} stopped it: ${halting.halt}`;
    return answers;
  }

  /** What hooks have for the model. Much of it goes to a file, as a command's output does. */
  forModel(texts: (string | undefined)[]): string | undefined {
    const text = texts.filter(Boolean).join('\n');
    return text ? bounded(`From the user's hooks:\n${text}`, this.run.tools.context()) : undefined;
  }

  /** The keys of the times that hooks have run for this event, in the agent's whole record. */
  keysOf(event: HookEvent): string[] {
    const steps = [...this.run.state.steps.keys()].filter((key) => key.startsWith(`hook ${event} `));
    return [...new Set(steps.map((key) => key.split(' ').slice(2, -1).join(' ')))];
  }

  /** Waits for the hooks that nothing else waits for. */
  async close(): Promise<void> {
    await Promise.all(this.#inBackground);
    this.#transcript.remove();
  }

  #leaveRunning(answer: Promise<unknown>): void {
    const over: Promise<unknown> = answer.catch(() => {}).then(() => this.#inBackground.delete(over));
    this.#inBackground.add(over);
  }

  #keyOf(hook: Hook, { event, key }: Occurrence): string {
    return `hook ${event} ${key} ${shortHash(identity(hook, this.run.chat.folder))}`;
  }

  /** Whether it runs only once, and has passed at another time. */
  #isSpent(hook: Hook, occurrence: Occurrence): boolean {
    const { state, chat } = this.run;
    const passedAt = (key: string): boolean => {
      const result = state.steps.get(this.#keyOf(hook, { ...occurrence, key }))?.result;
      return (
        Boolean(result) && (chat.store.records.get(result as number) as EntryOf<'result'>).hook?.outcome === 'passed'
      );
    };
    return Boolean(hook.once) && this.keysOf(occurrence.event).some((key) => key !== occurrence.key && passedAt(key));
  }

  async #answer(hook: Hook, occurrence: Occurrence): Promise<Answered> {
    const { run } = this;
    const key = this.#keyOf(hook, occurrence);
    const isNew = !run.state.steps.get(key)?.result;
    const forCall = occurrence.call?.id || undefined;
    const note = { text: `${hook.eventName} hook ${shortCommand(hook)}`, hook: hook.event, forCall };
    const result = await run.once(key, note, (context) => this.#work(hook, occurrence, context));
    const answer = result.hook
      ? readAnswer(hook, { ...result.hook, text: result.text })
      : {
          failure: INTERRUPTED,
          ...(isGuard(hook) && { decision: 'block' as const, reason: `${INTERRUPTED} Try again.` }),
        };
    if (isNew) this.#tellUser(hook, answer, forCall);
    return { ...answer, hook };
  }

  async #work(hook: Hook, occurrence: Occurrence, context: CallContext): Promise<Result> {
    const { run } = this;
    let ran: Ran;
    try {
      const plan = await planHook(hook, context);
      this.#transcript.update();
      const payload = await payloadFor(hook, occurrence, run, this.#transcript.path);
      const readOnly = plan.confinement === 'read';
      const work = async (): Promise<Ran> => {
        context.signal.throwIfAborted();
        // A formatter's command names no file, but the call that it follows does.
        const command = [hook.command, occurrence.call?.path].join(' ');
        const write = readOnly ? undefined : await run.tools.beginWrite({ via: 'hook', call: context.call, command });
        try {
          context.signal.throwIfAborted();
          run.append({ kind: 'start', call: context.call, ...(readOnly && { readOnly }) });
          await run.committed();
          return await execute(hook, occurrence, payload, plan, context);
        } finally {
          await write?.end();
        }
      };
      ran = await (hook.isAsync ? work() : run.working(work));
      // It may print the secrets of a file that it has just written, or that no scan has reached yet.
      if (ran.text) await context.redactor.rescan(run.workspace.root);
    } catch (error) {
      ran = { exit: null, text: errorMessage(error) };
    }
    const { text, ...end } = ran;
    const outcome = outcomeOf(readAnswer(hook, ran));
    return { text, error: outcome !== 'passed', hook: { ...end, outcome } };
  }

  #tellUser(hook: Hook, { decision, reason, failure, message }: Answer, forCall?: number): void {
    const name = `The ${nameHook(hook)}`;
    const note = (text: string, warns?: true) => this.run.append({ kind: 'note', text, warns, forCall });
    if (decision === 'block') note(`${name} objects: ${startOf(reason ?? 'It gave no reason.')}`, true);
    else if (failure)
      note(`${name} failed${isGuard(hook) ? ', so it guarded nothing this time' : ''}. ${failure}`, true);
    if (message && message !== reason) note(`${name} says: ${clip(message, 2000)}`);
  }
}
