import { deferred } from '../protocol/deferred.ts';
import { NO_USAGE } from '../protocol/model.ts';
import type { EntryOf } from '../protocol/record.ts';
import type { Engine, RunHandle, Verdict } from '../runtime/index.ts';

export interface Relayed {
  text: string;
  error: boolean;
}

interface Request {
  tool: string;
  input: unknown;
  signal: AbortSignal;
  onRecorded(call: number): void;
  resolve(answer: Relayed): void;
}

const STOPPED: Relayed = { text: 'The user stopped this work. Do not restart it unasked.', error: true };
const cancelledWait = (call: number): string => `The wait in call ${call} was cancelled.`;

/** Puts a call on record, as the whole of a reply that the client's model wrote. */
function recordCall(run: RunHandle, tool: string, input: unknown): EntryOf<'call'> {
  const callId = `call_${run.chat.store.db.nextChange()}`;
  const call = run.append({ kind: 'call', callId, tool, input: JSON.stringify(input ?? {}) });
  run.append({ kind: 'step', finish: 'stop', model: run.agent.model, usage: NO_USAGE, startedAt: call.at });
  return call;
}

/** There is no result if the run was stopped while the call waited for sub-agents. */
async function runCall(run: RunHandle, call: EntryOf<'call'>): Promise<EntryOf<'result'> | undefined> {
  const batch = run.tools.batch();
  const result = batch.start(call);
  await batch.finish();
  return result;
}

/** Stands in for a chat's own agent when another program is the parent: it makes that program's calls. */
export class Relay implements Engine {
  readonly #queue: Request[] = [];
  readonly #active = new Set<Promise<void>>();
  #run: RunHandle | undefined;

  /** Whether a run is there to take calls. If not, the chat needs a message. */
  get listening(): boolean {
    return this.#run !== undefined && !this.#run.isEnding;
  }

  /** Whether no call and no sub-agent is under way. */
  get idle(): boolean {
    return this.#queue.length + this.#active.size + (this.#run?.children.live.size ?? 0) === 0;
  }

  call(request: Omit<Request, 'resolve'>): Promise<Relayed> {
    const { promise, resolve } = deferred<Relayed>();
    this.#queue.push({ ...request, resolve });
    this.#run?.notify();
    return promise;
  }

  /** Answers the calls that no run has taken. */
  refuse(answer: Relayed = STOPPED): void {
    for (const request of this.#queue.splice(0)) request.resolve(answer);
  }

  async run(run: RunHandle): Promise<Verdict> {
    this.#run = run;
    try {
      await run.tools.load();
      for (;;) {
        run.resetReplySignal();
        run.inbox.read((mail) => mail.from === 'user');
        for (const request of this.#queue.splice(0)) this.#track(run, this.#answer(run, request));
        if (this.idle && run.inbox.isEmpty) return { state: 'completed' };
        const detail = this.idle ? 'Waiting for the client to fetch a result' : undefined;
        await run.waiting({ reason: 'children', detail }, run.nextChange());
      }
    } finally {
      this.#run = undefined;
      await Promise.all(this.#active);
    }
  }

  #track(run: RunHandle, work: Promise<void>): void {
    const tracked = work.finally(() => {
      this.#active.delete(tracked);
      run.notify();
    });
    this.#active.add(tracked);
  }

  async #answer(run: RunHandle, { tool, input, signal, onRecorded, resolve }: Request): Promise<void> {
    let cancel = (): void => {};
    try {
      signal.throwIfAborted();
      const call = recordCall(run, tool, input);
      onRecorded(call.id);
      cancel = () => {
        run.children.inOrder(() => run.chat.unlessHalted(() => this.#cancel(run, call)));
      };
      signal.addEventListener('abort', cancel);
      const result = await runCall(run, call);
      if (!result) return resolve(STOPPED);
      if (signal.aborted) this.#keepUnheard(run, result);
      // Nothing can be pushed to the client, so news rides on a result. Another call may be waiting for its share.
      const news = this.#active.size > 1 || signal.aborted ? [] : run.inbox.read();
      resolve({
        text: [result, ...news].map((entry) => run.chat.renderer.entry(entry)).join('\n'),
        error: Boolean(result.error),
      });
    } catch (error) {
      resolve({ text: String(error), error: true });
    } finally {
      signal.removeEventListener('abort', cancel);
    }
  }

  /** Nobody reads a cancelled call's answer, so the results that it took go back to wait for another call. */
  #keepUnheard(run: RunHandle, { call, reports = [] }: EntryOf<'result'>): void {
    run.inbox.read(({ text }) => text === cancelledWait(call));
    for (const report of reports.filter(({ reason }) => reason !== 'parent')) {
      run.chat.post(run.agent.id, { from: 'child', text: '', reports: [report] });
    }
  }

  #cancel({ chat, children, agent, state }: RunHandle, call: EntryOf<'call'>): void {
    for (const child of children.list(call.id)) children.stop(child.id, 'parent');
    // Only mail ends a wait.
    if (call.tool === 'wait_agents' && state.open.has(call.id))
      chat.post(agent.id, { from: 'runtime', text: cancelledWait(call.id) });
  }
}
