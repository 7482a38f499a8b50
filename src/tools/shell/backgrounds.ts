// An agent's background commands. One sandbox cannot signal another, so `kill ID` is carried out from here.
import { clip } from '../../protocol/format.ts';
import type { ToolContext } from '../types.ts';
import type { CommandResult, RunningCommand } from '../workspace.ts';

const LEADING_KILL =
  /^\s*kill (?:-(?:9|15|TERM|KILL|INT) )?(\d+(?: \d+)*)(?: 2> ?\/dev\/null)?(?: \|\| true)? *(?:$|;|&&|\n)/;
const SIGNALS = /(?:^|[\s;&|(])(?:p?kill|killall|fuser -k)(?:\s|$)/;
const NOT_LISTENING = /(?:ECONNREFUSED|failed to connect to) (?:localhost|127\.0\.0\.1|::1)/gi;

/** Each with its owner's scratch folder. */
const backgrounds = new Map<RunningCommand, string>();

const ownedBy = ({ scratch }: ToolContext): RunningCommand[] =>
  [...backgrounds].flatMap(([running, owner]) => (owner === scratch ? running : []));

export function addBackground(running: RunningCommand, { scratch }: ToolContext): void {
  backgrounds.set(running, scratch);
  void running.exited.then(() => backgrounds.delete(running));
}

export interface Kill {
  /** What follows it in the command, as the new start does in a restart. */
  rest: string;
  /** Says what it ended. */
  execute(): Promise<string>;
}

/** The `kill` that a command begins with, if it names only the agent's own background commands. */
export function leadingKill(command: string, context: ToolContext): Kill | undefined {
  const [kill, list] = LEADING_KILL.exec(command) ?? [];
  if (!kill || !list) return undefined;
  const ids = new Set(list.split(' ').map(Number));
  const targets = ownedBy(context).filter(({ mark }) => ids.has(mark.pid));
  if (targets.length < ids.size) return undefined;
  return {
    rest: command.slice(kill.length).trim(),
    async execute() {
      for (const target of targets) target.wasKilled = true;
      await Promise.all(targets.map((target) => target.end()));
      return targets.map((target) => `Ended: ${target.command}`).join('\n');
    },
  };
}

/** Whether a connection was refused for good. Curl tells of each refusal, and gives up after one more than its retries. */
function wasRefused(command: string, { exit, output }: CommandResult): boolean {
  const hasRetried = exit === 0 && /--retry-(connrefused|all-errors)/.test(command);
  const retries = hasRetried ? Number(/--retry[ =](\d+)/.exec(command)?.[1] ?? 0) : 0;
  return (output.match(NOT_LISTENING)?.length ?? 0) > retries;
}

/** What a sandboxed command's output would hide: that its signals reached none of them, or that it came too early for one. */
export function backgroundHint(command: string, result: CommandResult, context: ToolContext): string | undefined {
  const own = ownedBy(context);
  if (own.length === 0) return undefined;
  const list = own.map((running) => `${running.mark.pid} (${clip(running.command, 60)})`).join(', ');
  if (SIGNALS.test(command))
    return `Still running: ${list}. Only a command that begins with kill and that id ends one.`;
  if (!wasRefused(command, result)) return undefined;
  return `Still running: ${list}. If that is the server, it may not listen yet, or on another port: wait, or read its output.`;
}
