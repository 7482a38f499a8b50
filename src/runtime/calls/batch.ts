import { deferred } from '../../protocol/deferred.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import type { EntryOf } from '../../protocol/record.ts';
import { Refusal, StaysOpen } from '../seam/errors.ts';
import type { RunHooks } from '../seam/feature.ts';
import type { CallBatch, CallOrigin, RunHandle, RuntimeTool } from '../seam/handles.ts';
import type { Result } from '../seam/values.ts';
import { parseArguments } from './arguments.ts';
import { OUTCOME_UNKNOWN, recordResult } from './once.ts';

type Call = EntryOf<'call'>;

const NOT_RUN = 'Not run: the reply was stopped first.';
const CAME_TOO_EARLY =
  'Not run: it was to follow sub-agents that are still working. Call it again if you still need it.';
const STOPPED_MIDWAY = 'Stopped while it ran; it may have taken effect in part.';

/**
 * The tool calls of one reply. Reads and delegations run together, at once. A call that changes things waits for the
 * reply's end and for every call before it, and holds back every call after it. An engine starts each call as soon as it
 * is on record, and then calls `finish`.
 */
export class Batch implements CallBatch {
  readonly #replyEnded = deferred();
  readonly #calls = new Map<number | null, Promise<unknown>>();
  #lastChange: Promise<unknown> | undefined;
  /** A call has returned while its sub-agents work on, so the changes that were to follow them must not run. */
  #hasUnfinished = false;

  constructor(
    private readonly run: RunHandle,
    private readonly hooks: RunHooks[],
    private readonly findTool: (name: string) => RuntimeTool | undefined,
  ) {}

  start(call: Call, refusal?: string): Promise<EntryOf<'result'> | undefined> {
    const { run } = this;
    const changes = this.findTool(call.tool)?.changes;
    const earlier = changes ? [this.#replyEnded.promise, ...this.#calls.values()] : [this.#lastChange];
    const isOverLimit = run.state.closing || run.state.toolCalls > (run.launch.limits?.toolCalls ?? Infinity);
    const why = isOverLimit ? 'Not run: this run has reached its limit.' : refusal;
    const origin = { call: call.id, historyEnd: run.state.historyEnd, replyEnded: this.#replyEnded.promise };
    const done = Promise.all([...earlier, run.committed()]).then(() => this.#answer(call, origin, why));
    done.catch(() => {}); // `finish` reports it.
    this.#calls.set(call.id, done);
    if (changes) this.#lastChange = done;
    return done;
  }

  async finish(refused = false): Promise<void> {
    const { run } = this;
    if (refused) {
      run.abortReply('interrupt');
      for (const { agent } of run.children.live) if (this.#calls.has(agent.call)) run.children.stop(agent.id, 'parent');
    }
    this.#replyEnded.resolve();
    if (this.#calls.size === 0) return;
    for (const outcome of await Promise.allSettled(this.#calls.values())) {
      if (outcome.status === 'rejected') throw outcome.reason;
    }
    for (const hooks of this.hooks) if (hooks.afterStep) await hooks.afterStep();
  }

  async #answer(call: Call, origin: CallOrigin, refusal: string | undefined): Promise<EntryOf<'result'> | undefined> {
    const { run } = this;
    const tool = this.findTool(call.tool);
    let result: Result;
    try {
      result = await this.#execute(call, tool, origin, refusal);
    } catch (error) {
      if (error instanceof StaysOpen) return undefined;
      const wasAborted = run.signal.aborted && error === run.signal.reason;
      const abortText = run.state.started.has(call.id) ? STOPPED_MIDWAY : NOT_RUN;
      result = { text: wasAborted ? abortText : errorMessage(error), error: true };
      if (error instanceof Refusal) result.denied = true;
    }
    for (const hooks of this.hooks) {
      try {
        if (hooks.afterCall) result = (await hooks.afterCall({ id: call.id, tool, result })) ?? result;
      } catch (error) {
        // The call has had its effect, so its result must not be lost.
        run.chat.services.onError(error, `A hook after call ${call.id}`);
        result = { ...result, text: `${result.text}\n[After it ran: ${errorMessage(error)}]`, error: true };
      }
    }
    if (result.unfinished) this.#hasUnfinished = true;
    return recordResult(run, call.id, result);
  }

  async #execute(call: Call, tool: RuntimeTool | undefined, origin: CallOrigin, refusal?: string): Promise<Result> {
    const { run } = this;
    if (run.state.started.has(call.id)) throw new UserError(OUTCOME_UNKNOWN);
    // A delegation that has children is always seen through, so that their results reach this call.
    const hasChildren = tool?.waits && run.children.list(call.id).length > 0;
    const isFromEndedRun = call.id < (run.agent.ending ?? 0);
    if (!hasChildren && (refusal || isFromEndedRun || run.signal.aborted)) throw new UserError(refusal ?? NOT_RUN);
    if (!tool) throw noSuchTool(run, call.tool);
    if (tool.changes && this.#hasUnfinished) throw new UserError(CAME_TOO_EARLY);

    const { input, ignored } = parseArguments(tool, call.input);
    const note = ignored.length > 0 ? `Ignored, since ${tool.name} has no such argument: ${ignored.join(', ')}.` : '';
    if (note && !hasChildren) run.append({ kind: 'note', text: note });
    const running = hasChildren
      ? (await tool.prepare(input, run.tools.context(origin))).execute()
      : run.tools.run(tool, input, origin);
    return note ? running.then((result) => ({ ...result, text: `${result.text}\n${note}`.trim() })) : running;
  }
}

function noSuchTool({ chat, launch, agent, prefixId }: RunHandle, name: string): UserError {
  const atLastDepth = name === 'delegate' && agent.depth >= chat.settings().get('subagents.depth');
  const why = atLastDepth ? 'You are at the last depth and cannot delegate.' : `You have no tool "${name}".`;
  const offered = chat.prefix(prefixId).tools.map((tool) => tool.name);
  const held = offered.filter((each) => agent.depth === 0 || launch.tools.includes(each));
  return new UserError(`${why} Your tools: ${held.join(', ') || 'none'}.`);
}
