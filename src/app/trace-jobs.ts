import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { recordIsLarge } from '../store/marks.ts';
import type { Store } from '../store/store.ts';
import type { TurnExport } from '../traces/otlp.ts';
import { buildTimeline } from '../traces/timeline.ts';

/** Work that reads a whole chat. Arguments and results are plain data. */
export const TRACE_JOBS = {
  timeline: (store: Store, chatId: string, wanted: Parameters<typeof buildTimeline>[2]) =>
    store.db.snapshot(() => buildTimeline(store, chatId, wanted)),
  export: async (store: Store, chatId: string, turn: TurnExport) =>
    (await import('../traces/otlp.ts')).exportTurn(store, chatId, turn),
};

type Jobs = typeof TRACE_JOBS;

export interface TraceJob<Name extends keyof Jobs = keyof Jobs> {
  name: Name;
  chatId: string;
  input: Parameters<Jobs[Name]>[2];
}

/** A large chat is read in a thread of its own, since one entry can take longer than a server may pause. */
export async function runTraceJob<Name extends keyof Jobs>(
  { home, store }: { home: string; store: Store },
  job: TraceJob<Name>,
): Promise<Awaited<ReturnType<Jobs[Name]>>> {
  const isLarge = store.db.snapshot(() => recordIsLarge(store.db, job.chatId));
  if (!isLarge) return TRACE_JOBS[job.name](store, job.chatId, job.input as never) as never;
  const worker = new Worker(new URL('../trace-worker.cjs', import.meta.url), { workerData: { home, job } });
  const [result] = await once(worker, 'message');
  return result;
}
