import { deferred } from '../../protocol/deferred.ts';
import { messageOf, UserError } from '../../protocol/errors.ts';
import type { EntryOf } from '../../protocol/record.ts';
import { saveStep } from '../changes/stored.ts';
import { StaysOpen } from '../run/failure.ts';
import type { Run } from '../run/run.ts';
import type { CallContext, Result, RuntimeTool } from '../services.ts';
import { parseArguments } from './arguments.ts';
import { accessOf, pass } from './gate.ts';
import { ledgerOf } from './ledger.ts';

type Call = EntryOf<'call'>;
/** Nothing, for a call that stays open. */
type Answer = EntryOf<'result'> | undefined;

const NOT_RUN = 'Not run: the reply was stopped first.';
export const UNKNOWN =
  'Outcome unknown: Coppice was interrupted while this ran. It may have taken effect in full, in part or not at all. Check before you repeat it.';

/**
 * The tool calls of one reply. Reads and delegations run together, at once. A call that changes things waits for the
 * reply's end and for every call before it, and holds back every call after it.
 */
export class Calls {
  readonly #replyEnded = deferred();
  readonly #all: Promise<unknown>[] = [];
  readonly #ids = new Set<number | null>();
  #lastChange: Promise<unknown> | undefined;
  /** The files that its calls wrote. Undefined once a call may have written any. */
  #written: string[] | undefined = [];

  constructor(private readonly run: Run) {}

  /** With `barred`, the call is not run, and that is its answer. */
  start(call: Call, barred?: string): Promise<Answer> {
    const { run } = this;
    const changes = run.session.tools.get(call.tool)?.changes;
    const turn = changes ? [this.#replyEnded.promise, ...this.#all] : [this.#lastChange];
    const overLimit = run.tally.toolCalls > (run.launch.limits?.toolCalls ?? Infinity);
    const refusal = run.tally.closing || overLimit ? 'Not run: this run has reached its limit.' : barred;
    const { historyEnd } = run.tally;
    const done = Promise.all([...turn, run.committed()]).then(() => this.#answer(call, historyEnd, refusal));
    done.catch(() => {}); // `finish` reports it.
    this.#all.push(done);
    this.#ids.add(call.id);
    if (changes) this.#lastChange = done;
    return done;
  }

  /** Call once the reply has ended. If it was `refused`, nothing that it began may go on. */
  async finish(refused = false): Promise<void> {
    const { run } = this;
    if (refused) run.cutReply();
    for (const { agent } of refused ? run.children : []) {
      if (this.#ids.has(agent.call)) run.session.supervisor.stop(agent.id, 'parent');
    }
    this.#replyEnded.resolve();
    for (const outcome of await Promise.allSettled(this.#all)) if (outcome.status === 'rejected') throw outcome.reason;
    if (this.#written?.length !== 0 && run.launch.checkout) await saveStep(run, this.#written);
  }

  async #answer(call: Call, historyEnd: number, refusal: string | undefined): Promise<Answer> {
    const { run } = this;
    // A delegation that has children is always seen through, so that their results reach this call.
    const { waits, namesChange } = run.session.tools.get(call.tool) ?? {};
    const hasChildren = waits && run.session.supervisor.children(run.agent.id, call.id).length > 0;
    const isFromEndedRun = call.id < (run.agent.ending ?? 0);
    let result: Result | undefined;
    try {
      if (run.tally.started.has(call.id)) throw new UserError(UNKNOWN);
      if (!hasChildren && (refusal || isFromEndedRun || run.signal.aborted)) throw new UserError(refusal ?? NOT_RUN);
      const tool = toolFor(run, call.tool);
      const { input, ignored } = parseArguments(tool, call.input);
      const note = ignored.length > 0 ? `Ignored, since ${tool.name} has no such argument: ${ignored.join(', ')}.` : '';
      if (note && !hasChildren) run.append({ kind: 'note', text: note });
      const context = contextFor(run, call.id, historyEnd, this.#replyEnded.promise);
      result = hasChildren ? await tool.run(input, context) : await runGated(tool, input, context);
      if (note) result.text = `${result.text}\n${note}`.trim();
    } catch (error) {
      if (error instanceof StaysOpen) return undefined;
      const wasCut = run.signal.aborted && error === run.signal.reason;
      const cutText = run.tally.started.has(call.id)
        ? 'Stopped while it ran; it may have taken effect in part.'
        : NOT_RUN;
      result = { text: wasCut ? cutText : messageOf(error), error: true };
    }
    if (run.tally.writing.has(call.id) && !namesChange) this.#written = undefined;
    else if (result.changed) this.#written?.push(result.changed);
    return run.append({ kind: 'result', call: call.id, ...result });
  }
}

function toolFor(run: Run, name: string): RuntimeTool {
  const { session, launch, agent } = run;
  const tool = session.tools.get(name);
  if (tool && session.tools.holds(run, name)) return tool;
  const atLastDepth = name === 'delegate' && agent.depth >= session.settings().get('subagents.depth');
  const why = atLastDepth ? 'You are at the last depth and cannot delegate.' : `You have no tool "${name}".`;
  const { tools } = session.prefixes.get(run.prefixId);
  const names = tools.map((each) => each.name).filter((each) => agent.depth === 0 || launch.tools.includes(each));
  throw new UserError(`${why} Your tools: ${names.join(', ') || 'none'}.`);
}

/** Runs a tool through the gate. One with side effects is marked as begun first, so that a crash never repeats it. */
export async function runGated(tool: RuntimeTool, input: unknown, context: CallContext): Promise<Result> {
  const { run, signal } = context;
  if (tool.changes) await run.unlessCut(run.mayChange);
  signal.throwIfAborted();
  const { effect } = await pass(tool, input, context);
  const use = async (): Promise<Result> => {
    signal.throwIfAborted();
    if (tool.changes) {
      run.append({ kind: 'start', call: context.call, ...(effect === 'read' && { readOnly: true }) });
      await run.committed();
    }
    return tool.run(input, context);
  };
  return tool.waits ? use() : run.activity.working(use);
}

export function contextFor(run: Run, call: number, historyEnd: number, replyEnded: Promise<void>): CallContext {
  const { session, agent, signal } = run;
  return {
    ...{ run, call, historyEnd, replyEnded, signal },
    workspace: run.workspace,
    scratch: session.scratchOf(agent.id),
    mode: accessOf(run).mode,
    settings: session.settings(),
    files: ledgerOf(run),
    track: (process) => session.jobs.track(agent.id, process),
  };
}
