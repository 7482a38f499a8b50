import { deferred } from '../protocol/deferred.ts';
import type { EntryOf } from '../protocol/record.ts';
import type { Run } from '../runtime/run/run.ts';
import type { Engine, Verdict } from '../runtime/services.ts';
import { wordEntry } from '../runtime/wording.ts';
import { recordCall, runCall } from './own-call.ts';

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

/** Stands in for a chat's own agent when another program is the parent: it makes that program's calls. */
export class Relay implements Engine {
  readonly #queue: Request[] = [];
  readonly #active = new Set<Promise<void>>();
  #run: Run | undefined;

  /** Whether a run is there to take calls. If not, the chat needs a message. */
  get listening(): boolean {
    return this.#run !== undefined && !this.#run.stopping;
  }

  /** Whether no call and no sub-agent is under way. */
  get idle(): boolean {
    return this.#queue.length + this.#active.size + (this.#run?.children.size ?? 0) === 0;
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

  async run(run: Run): Promise<Verdict> {
    this.#run = run;
    try {
      for (;;) {
        run.recoverFromCut();
        run.readMail((mail) => mail.from === 'user');
        for (const request of this.#queue.splice(0)) this.#track(run, this.#answer(run, request));
        if (this.idle && run.inbox.length === 0) return { state: 'completed' };
        const detail = this.idle ? 'Waiting for the client to fetch a result' : undefined;
        await run.activity.waiting({ reason: 'children', detail }, run.nextChange());
      }
    } finally {
      this.#run = undefined;
      await Promise.all(this.#active);
    }
  }

  #track(run: Run, work: Promise<void>): void {
    const tracked = work.finally(() => {
      this.#active.delete(tracked);
      run.notify();
    });
    this.#active.add(tracked);
  }

  async #answer(run: Run, { tool, input, signal, onRecorded, resolve }: Request): Promise<void> {
    let cancel = (): void => {};
    try {
      signal.throwIfAborted();
      const call = recordCall(run, tool, input);
      onRecorded(call.id);
      cancel = () => void run.spawning.then(() => run.session.unlessHalted(() => this.#cancel(run, call)));
      signal.addEventListener('abort', cancel);
      const result = await runCall(run, call);
      if (!result) return resolve(STOPPED);
      if (signal.aborted) this.#keepUnheard(run, result);
      // Nothing can be pushed to the client, so news rides on a result. Another call may be waiting for its share.
      const news = this.#active.size > 1 || signal.aborted ? [] : run.readMail();
      resolve({ text: [result, ...news].map((entry) => wordEntry(entry)).join('\n'), error: Boolean(result.error) });
    } catch (error) {
      resolve({ text: String(error), error: true });
    } finally {
      signal.removeEventListener('abort', cancel);
    }
  }

  /** Nobody reads a cancelled call's answer, so the results that it took go back to wait for another call. */
  #keepUnheard(run: Run, { call, reports = [] }: EntryOf<'result'>): void {
    run.readMail(({ text }) => text === cancelledWait(call));
    for (const report of reports.filter(({ reason }) => reason !== 'parent')) {
      run.session.supervisor.post(run.agent, { from: 'child', text: '', reports: [report] });
    }
  }

  #cancel({ session: { supervisor }, agent, tally }: Run, call: EntryOf<'call'>): void {
    for (const child of supervisor.children(agent.id, call.id)) supervisor.stop(child.id, 'parent');
    // Only mail ends a wait.
    if (call.tool === 'wait_agents' && tally.open.has(call.id))
      supervisor.post(agent, { from: 'runtime', text: cancelledWait(call.id) });
  }
}
