// The entry point of the thread that does one trace job, and posts its result.
import { parentPort, workerData } from 'node:worker_threads';
import { openStore } from './open-store.ts';
import { TRACE_JOBS, type TraceJob } from './trace-jobs.ts';

async function main({ home, job }: { home: string; job: TraceJob }): Promise<void> {
  const store = openStore({ COPPICE_HOME: home });
  try {
    parentPort?.postMessage(await TRACE_JOBS[job.name](store, job.chatId, job.input as never));
  } finally {
    store.close();
  }
}

void main(workerData);
