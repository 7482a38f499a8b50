import * as z from 'zod/mini';
import { UserError } from '../../protocol/errors.ts';
import { reachOf } from '../reach.ts';
import type { Outcome, Tool } from '../types.ts';
import type { CommandResult } from '../workspace.ts';

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 3600;
/** Linux passes at most 128 KiB in one argument. */
const MAX_COMMAND_BYTES = 120_000;

const input = z.object({
  command: z.string(),
  timeout: z.optional(z.number().check(z.minimum(0))),
  background: z.optional(z.boolean()),
});

function report(command: string, { exit, timedOut, output }: CommandResult, seconds: number): Outcome {
  const notes: string[] = [];
  if (timedOut) notes.push(`[Ended after ${seconds} s. Give a longer timeout, or use background.]`);
  else if (exit === null) notes.push('[Ended before it finished.]');
  else if (exit !== 0) notes.push(`[Exit code ${exit}.]`);
  const text = [output.trimEnd(), ...notes].filter(Boolean).join('\n') || '[No output.]';
  return { text, error: exit !== 0, ran: { command, exit } };
}

export const bash: Tool<z.infer<typeof input>> = {
  name: 'bash',
  description:
    'Run a command in a fresh bash in the workspace, with no input. Put temporary files in $TMPDIR. timeout is in seconds (120). What it starts ends with it, so set background for a server.',
  input,
  changes: true,
  async intent({ command }) {
    if (command.trim() === '' || command.includes('\0')) throw new UserError('command is empty or has a NUL in it.');
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
      throw new UserError(`command is over ${MAX_COMMAND_BYTES} bytes. Write it to a file and run that.`);
    }
    const { analyse } = await import('./parse.ts');
    const { parts, patterns, aliases } = analyse(command);
    const rules = [...new Set(patterns)].map((pattern) => `bash(${pattern})`);
    return { tool: 'bash', effect: 'outside', subject: command, parts, aliases, rules };
  },
  async run({ command, timeout, background = false }, context) {
    const { signal } = context;
    signal.throwIfAborted();
    const seconds = Math.min(timeout || (background ? MAX_SECONDS : DEFAULT_SECONDS), MAX_SECONDS);
    const request = { command, confinement: 'full' as const, network: true, seconds, background };
    const running = await context.workspace.start(request, reachOf(context));
    context.track(running);
    if (signal.aborted) await running.end();
    else if (background) {
      return {
        text: `Started as ${running.mark.pid}. Its output goes to ${running.log}`,
        ran: { command, exit: null },
      };
    }
    signal.addEventListener('abort', running.end);
    const result = await running.result.finally(() => signal.removeEventListener('abort', running.end));
    return report(command, result, seconds);
  },
};
