import * as z from 'zod/mini';
import { pathRules } from '../path-rules.ts';
import type { Outcome, Tool, ToolContext } from '../types.ts';
import type { CommandRequest, CommandResult, HostJudge, RunningCommand } from '../workspace.ts';
import { addBackground, backgroundHint, leadingKill } from './backgrounds.ts';
import type { CommandPlan } from './plan.ts';
import { MAX_SECONDS, report } from './report.ts';

const DEFAULT_SECONDS = 120;

const input = z.object({
  command: z.string(),
  timeout: z.optional(z.number().check(z.minimum(0))),
  background: z.optional(z.boolean()),
  access: z.optional(z.enum(['write', 'network', 'full'])),
});
type Input = z.infer<typeof input>;

function leaveRunning(running: RunningCommand, { confinement }: CommandPlan, context: ToolContext): Outcome {
  const { mark, log, command } = running;
  addBackground(running, context);
  const isPrivate = confinement === 'read' || confinement === 'write';
  const ports = isPrivate ? ' Commands with access "network" or "full" do not reach its ports.' : '';
  const lasts = context.keepsProcesses ? 'after this turn too, until you' : 'until you finish, or';
  return {
    text: `Started. It runs ${lasts} run the command \`kill ${mark.pid}\`.${ports} Output: ${log}`,
    ran: { command, exit: null },
  };
}

/** Runs a command that has been allowed. */
async function runPlan(
  plan: CommandPlan,
  { timeout, background = false }: Omit<Input, 'command'>,
  context: ToolContext,
): Promise<Outcome> {
  const { signal } = context;
  signal.throwIfAborted();
  // The user sees such a command, and may work beside it all day.
  const most = background && context.keepsProcesses ? Infinity : MAX_SECONDS;
  const seconds = Math.min(timeout || (background ? most : DEFAULT_SECONDS), most);
  const request = {
    command: plan.intent.subject,
    confinement: plan.confinement,
    offline: context.mode === 'read-only' && plan.confinement === 'read',
    // A server must see the files as they change, which an overlay does not promise.
    discardsWrites: plan.mayWriteCaches && !background,
    hosts: context.settings.get('sandbox.hosts'),
    contained: plan.intent.contained,
    seconds,
    megabytes: context.settings.get('sandbox.megabytes'),
    background,
  };
  const gate = context.hostGate?.({ text: request.command, background });
  const running = await startCommand(request, context, gate?.judge);
  const unanswered = running.exited.then((exit) => gate?.close(exit)).catch(() => undefined);
  if (!background || signal.aborted) {
    const result = await runToEnd(running, context).finally(() => unanswered);
    const missed = result.missed?.concat((await unanswered) ?? []);
    const aboutBackground = plan.confinement === 'full' ? undefined : backgroundHint(request.command, result, context);
    return report(
      { ...result, missed },
      { ...plan, readOnly: context.readOnly?.(), aboutBackground },
      request,
      context.mode,
    );
  }
  await putOnRecord(running, context);
  return leaveRunning(running, plan, context);
}

async function putOnRecord(running: RunningCommand, { track }: ToolContext): Promise<void> {
  try {
    track(running);
  } catch (error) {
    await running.end();
    throw error;
  }
}

/** Starts a command within the agent's reach. Its output is masked as it comes, but for what the user has revealed. */
export function startCommand(
  request: CommandRequest,
  context: ToolContext,
  judge?: HostJudge,
): Promise<RunningCommand> {
  return context.workspace.start({ ...request, revealed: context.redactor.revealed() }, pathRules(context), judge);
}

/** Waits for a command, and ends it if the call is stopped. */
export async function runToEnd(running: RunningCommand, context: ToolContext): Promise<CommandResult> {
  const { signal } = context;
  await putOnRecord(running, context);
  if (signal.aborted) await running.end();
  const end = () => running.end();
  signal.addEventListener('abort', end);
  return running.result.finally(() => signal.removeEventListener('abort', end));
}

export const bash: Tool<Input> = {
  name: 'bash',
  description:
    'Run a command in a fresh bash in the workspace, with no input. Put temporary files in $TMPDIR. timeout is in seconds (120). What it starts ends with it, so set background for a server. access asks for more than the sandbox gives: write to change files, network if it also cannot use a proxy, full only as a last resort.',
  input,
  changes: true,
  async prepare(call, context) {
    const { planCommand } = await import('./plan.ts');
    const plan = await planCommand(call.command, call.access, context);
    const kill = leadingKill(call.command, context);
    if (!kill) return { intent: plan.intent, execute: () => runPlan(plan, call, context) };
    return {
      intent: kill.rest ? plan.intent : { ...plan.intent, effect: 'read', warning: undefined },
      async execute() {
        const ended = await kill.execute();
        if (!kill.rest) return { text: ended, ran: { command: call.command, exit: 0 } };
        const outcome = await runPlan({ ...plan, intent: { ...plan.intent, subject: kill.rest } }, call, context);
        return { ...outcome, text: `${ended}\n${outcome.text}` };
      },
    };
  },
};
