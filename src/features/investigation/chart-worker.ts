// A worker thread, built as dist/chart-worker.cjs. It draws a chart, and posts the first error, or null.
import { parentPort, workerData } from 'node:worker_threads';
import { createView } from '../../protocol/chart/view.ts';
import { errorMessage } from '../../protocol/errors.ts';

const fail = (error: unknown): void => parentPort?.postMessage(errorMessage(error));

async function draw(): Promise<void> {
  await createView(workerData, fail).toSVG();
  parentPort?.postMessage(null);
}

draw().catch(fail);
