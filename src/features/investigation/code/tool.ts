import { randomUUID } from 'node:crypto';
import { Worker } from 'node:worker_threads';
import * as z from 'zod/mini';
import { UserError } from '../../../protocol/errors.ts';
import { AwakeTimer } from '../../../time/awake.ts';
import { runToEnd, startCommand } from '../../../tools/shell/bash.ts';
import { quote } from '../../../tools/shell/quote.ts';
import type { Outcome, Tool, ToolContext } from '../../../tools/types.ts';
import type { CommandResult } from '../../../tools/workspace.ts';

/** The code travels in one argument of a command. */
const MAX_BYTES = 100_000;
const OUT_OF_MEMORY = /out of memory|MemoryError|allocation failed|bad_alloc|Cannot allocate memory/i;
/** Linux counts what Node only reserves as it starts, which on Node 24 is over 512 MB. The code's memory comes on top. */
const RESERVED_KB = '/VmData:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status"))[1]';

const input = z.object({ code: z.string(), language: z.optional(z.enum(['javascript', 'python'])) });
type Input = z.infer<typeof input>;

export interface Job {
  code: string;
  seconds: number;
  megabytes: number;
}

/** Always read-only and offline, whatever the agent may do with other tools. */
async function inSandbox(
  { code, seconds, megabytes }: Job,
  python: boolean,
  context: ToolContext,
): Promise<CommandResult> {
  // A worker may have its Node elsewhere.
  const node = `"$(command -v ${quote(process.execPath)} || echo node)"`;
  const program = python ? 'python3 -u' : `${node} --max-old-space-size=${megabytes}`;
  const reserved = python ? '' : `$(${node} -p '${RESERVED_KB}' 2>/dev/null | tail -n 1)`;
  const end = `END_${randomUUID()}`;
  const limits = `ulimit -c 0; ulimit -d $((${reserved} + ${megabytes * 1024})) 2>/dev/null`;
  const command = `${limits}; exec ${program} - <<'${end}'\n${code}\n${end}`;
  const request = { command, confinement: 'read', offline: true, seconds, background: false } as const;
  const allowed = context.settings.get('sandbox.megabytes');
  const running = await startCommand({ ...request, megabytes: allowed }, context);
  return runToEnd({ ...running, command: 'run_code' }, context);
}

/** In a thread of its own, so that an endless loop holds up no other agent. */
function inQuickJs(job: Job, signal: AbortSignal): Promise<CommandResult> {
  const worker = new Worker(new URL('../quickjs-worker.cjs', import.meta.url), {
    workerData: job,
    env: {},
    stderr: true,
  });
  const result: CommandResult = { exit: null, timedOut: false, output: '' };
  const stop = (): void => {
    worker.terminate();
  };
  const deadline = new AwakeTimer(job.seconds * 1000, () => {
    result.timedOut = true;
    stop();
  });
  signal.addEventListener('abort', stop);
  worker.on('message', (text: string) => {
    result.output += text;
  });
  worker.on('error', (error: Error) => {
    result.output += error.message;
  });
  return new Promise((resolve) =>
    worker.on('exit', (exit) => {
      deadline.cancel();
      signal.removeEventListener('abort', stop);
      resolve({ ...result, exit });
    }),
  );
}

async function runSnippet({ code, language }: Input, context: ToolContext): Promise<Outcome> {
  const { settings, workspace, signal } = context;
  if (code.includes('\0') || Buffer.byteLength(code) > MAX_BYTES) {
    throw new UserError(`code is over ${MAX_BYTES} bytes, or has a NUL in it.`);
  }
  const job = { code, seconds: settings.get('code.seconds'), megabytes: settings.get('code.megabytes') };
  const sandboxed = settings.get('sandbox.enabled') && (await workspace.sandbox()).available;
  const bare = 'There is no sandbox here, so only plain JavaScript runs, with no files or modules.';
  if (!sandboxed && language === 'python') throw new UserError(bare);
  signal.throwIfAborted();
  const result = await (sandboxed ? inSandbox(job, language === 'python', context) : inQuickJs(job, signal));
  signal.throwIfAborted();
  const { exit, timedOut, output } = result;
  const failure = timedOut
    ? `Ended at the limit of ${job.seconds} s.`
    : result.outOfMemory || OUT_OF_MEMORY.test(output)
      ? `Ended at the limit of ${result.outOfMemory ? settings.get('sandbox.megabytes') : job.megabytes} MB of memory.`
      : sandboxed
        ? `Exit code ${exit}.`
        : bare;
  const text = [output.trimEnd(), exit !== 0 && `[${failure}]`].filter(Boolean).join('\n');
  return { text: text || '[It printed nothing.]', error: exit !== 0 };
}

export const runCode: Tool<Input> = {
  name: 'run_code',
  description:
    'Run JavaScript (the default) or Python to calculate or analyse, and get what it prints. It can read the workspace, write only in $TMPDIR, and has no network.',
  input,
  changes: false,
  prepare: (call, context) => ({
    intent: { tool: 'run_code', effect: 'read', subject: call.code, rules: [] },
    execute: () => runSnippet(call, context),
  }),
};
