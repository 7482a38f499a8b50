// A worker thread, built as dist/quickjs-worker.cjs. The code gets `console` and nothing else of this machine.
import { parentPort, workerData } from 'node:worker_threads';
import { newQuickJsContext } from '../../../tools/quickjs.ts';
import type { Job } from './tool.ts';

const OUTPUT_CHARS = 30_000;
const CONSOLE = `{
  const { print } = globalThis;
  const show = (value) => (typeof value === 'object' && !(value instanceof Error) ? JSON.stringify(value) : String(value));
  const log = (...values) => print(values.map(show).join(' '));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log, table: log };
}`;

let room = OUTPUT_CHARS;
function print(line: string): void {
  if (room <= 0) return;
  const text = `${line.slice(0, room)}\n`;
  room -= text.length;
  parentPort?.postMessage(room > 0 ? text : `${text}[The rest of the output was left out.]\n`);
}

async function run({ code, megabytes }: Job): Promise<void> {
  const context = await newQuickJsContext(megabytes);
  context.setProp(
    context.global,
    'print',
    context.newFunction('print', (line) => print(context.getString(line))),
  );
  context.evalCode(CONSOLE);
  const started = context.evalCode(code, 'code.js', { type: 'module' });
  context.runtime.executePendingJobs();
  const state = started.error ? started : context.getPromiseState(started.value);
  if (!state.error) return;
  const thrown = state.error instanceof Error ? state.error : context.dump(state.error);
  room = OUTPUT_CHARS;
  // With no memory left, even the error cannot be made.
  print(
    thrown?.message ? `${thrown.name}: ${thrown.message}\n${thrown.stack ?? ''}` : String(thrown || 'out of memory'),
  );
  process.exitCode = 1;
}

void run(workerData);
