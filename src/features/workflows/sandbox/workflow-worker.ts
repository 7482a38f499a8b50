// A worker thread, built as dist/workflow-worker.cjs. It answers its start, and each list of outcomes, with a turn.
import { parentPort, workerData } from 'node:worker_threads';
import type { QuickJSHandle } from 'quickjs-emscripten-core';
import { newQuickJsContext } from '../../../tools/quickjs.ts';
import { guest } from './guest.ts';
import type { Program, Settlement, Start, Turn } from './messages.ts';

const STACK_BYTES = 512 * 1024;
/** What a script sends out is no longer under its memory limit. */
const MOST_CHARS_IN_TURN = 50_000_000;
const TOO_MUCH = 'Its calls held over 50 million characters at once.';

async function serve({ program, megabytes, ...start }: Start): Promise<void> {
  const context = await newQuickJsContext(megabytes);
  context.runtime.setMaxStackSize(STACK_BYTES);
  const outcomes: Settlement[] = [];
  let turn: Turn = { requests: [], follows: 0 };
  let chars = 0;
  let deliver: QuickJSHandle;

  const send = context.newFunction('send', (handle) => {
    const json = context.getString(handle);
    chars += json.length;
    if (chars > MOST_CHARS_IN_TURN) {
      parentPort?.postMessage({ requests: [], follows: 0, error: TOO_MUCH });
      process.exit(); // Ends only this thread.
    }
    const message = JSON.parse(json);
    if (message.kind) turn.requests.push(message);
    else Object.assign(turn, message);
  });
  const compile = ({ body, file }: Program): QuickJSHandle =>
    context.evalCode(`(async (args, workflow) => { return (async () => {${body}\n})(); })`, `script:${file}`).unwrap();

  function begin(): void {
    const given = [send, context.newString(JSON.stringify(start)), compile(program)];
    deliver = context.callFunction(context.evalCode(`(${guest})`, 'guest').unwrap(), context.undefined, given).unwrap();
    context.runtime.executePendingJobs().unwrap();
  }

  /** A new request may have an earlier outcome than those that wait, so the engine must see it first. */
  function advance(settled: Settlement[]): void {
    outcomes.push(...settled);
    outcomes.sort((a, b) => b.order - a.order || b.id - a.id);
    while (turn.requests.length === 0 && turn.result === undefined && turn.error === undefined) {
      const next = outcomes.pop();
      if (!next) return;
      turn.follows = Math.max(turn.follows, next.order);
      const json = context.newString(JSON.stringify({ ...next, program: undefined }));
      context.callFunction(deliver, context.undefined, next.program ? [json, compile(next.program)] : [json]).unwrap();
      json.dispose();
      context.runtime.executePendingJobs().unwrap();
    }
  }

  function takeTurn(work: () => void): void {
    try {
      work();
    } catch (error) {
      // With no memory left, even the error cannot be made.
      const { name, message } = error as Error;
      turn.error = message && message !== 'null' ? `${name}: ${message}` : 'out of memory';
    }
    parentPort?.postMessage(turn);
    turn = { requests: [], follows: turn.follows };
    chars = 0;
  }

  takeTurn(begin);
  parentPort?.on('message', (settled: Settlement[]) => takeTurn(() => advance(settled)));
}

void serve(workerData);
