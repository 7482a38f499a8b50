// Runs one hook's command, on the files of the agent that it judges.
import { relative } from 'node:path';
import type { CallContext } from '../../runtime/index.ts';
import { isContained } from '../../tools/contained.ts';
import { onMac } from '../../tools/sandbox/probe.ts';
import { runToEnd, startCommand } from '../../tools/shell/bash.ts';
import { quote } from '../../tools/shell/quote.ts';
import { describeMissed } from '../../tools/shell/report.ts';
import type { CommandRequest, CommandResult, Confinement, Workspace } from '../../tools/workspace.ts';
import { type Ran, STDERR_MARK } from './answer.ts';
import type { Hook, Occurrence } from './hook.ts';
import { withVariables } from './parse.ts';
import { isAsTrusted, type Staging, stageScripts } from './trusted-scripts.ts';

const OUTPUT_BYTES = 2 ** 20;
const LINGER_SECONDS = 3;
const PROJECT_VARIABLES = ['CLAUDE', 'CURSOR', 'GEMINI', 'COPPICE'].map((tool) => `${tool}_PROJECT_DIR`);

/** Many scripts read these, though no manual has them. */
const FILE_VARIABLES = [
  'CLAUDE_FILE_PATHS',
  'CLAUDE_FILE_PATH',
  'CLAUDE_TOOL_FILE_PATH',
  'CLAUDE_TOOL_INPUT_FILE_PATH',
];

export interface HookPlan {
  workspace: Workspace;
  confinement: Confinement;
  /** Whether the user has given it more access than the agent has. */
  isGranted: boolean;
}

async function agentsConfinement({ mode, settings, workspace }: CallContext): Promise<Confinement> {
  // Where there is no sandbox, trust lets a hook run without one, as an allow rule does a command.
  if (mode === 'full' || !settings.get('sandbox.enabled') || !(await workspace.sandbox()).available) return 'full';
  if (mode === 'read-only') return 'read';
  return settings.get('sandbox.network') ? 'network' : 'write';
}

/** The user's own hooks run as their other programs do, and on their machine. A project's run in the agent's sandbox. */
export async function planHook({ file }: Hook, context: CallContext): Promise<HookPlan> {
  const { run, workspace, settings } = context;
  if (file.scope !== 'project') {
    const local = run.launch.pool ? run.chat.services.workspace(workspace.root) : workspace;
    return { workspace: local, confinement: 'full', isGranted: false };
  }
  const own = await agentsConfinement(context);
  const granted = settings.get('hooks.access');
  const isGranted = granted !== 'sandbox' && granted !== own && own !== 'full';
  return { workspace, confinement: isGranted ? granted : own, isGranted };
}

/** Scripts find the project by their own path, so one that is as it was trusted runs where it lies, if that is safe. */
async function staging(
  hook: Hook,
  { workspace, confinement, isGranted }: HookPlan,
  context: CallContext,
): Promise<Staging> {
  const isSame = await isAsTrusted(hook, workspace, context.run.chat.folder);
  // With more access than the agent, a script that was swapped just after this check would be a way out of the sandbox.
  const needsCopy = !isSame || (isGranted && hook.scripts.some(({ trusted }) => trusted));
  if (!needsCopy) return { lines: [], input: '', command: hook.command };
  return stageScripts(hook, onMac && confinement !== 'full' ? context.scratch : '/tmp');
}

/**
 * `cat` gives the hook a real pipe, which `/dev/stdin` can open. Its errors are held back, to follow its output. What it
 * leaves running, such as a sound, inherits descriptor 5 and so gets a moment to finish, within the hook's time limit.
 */
function runLines(command: string, seconds: number): string[] {
  return [
    'exec 3>&1',
    `exec 4< <(cat 2>/dev/null | "$BASH" -c ${quote(command)} hook 5>&1 2>&1 >&3 3>&-; printf '\\0%s\\0' "$$:$?")`,
    `errors=; while IFS= read -r -d '' part <&4 && [[ $part != "$$:"* ]]; do errors+=$part; done`,
    `left=$((${Math.floor(seconds) - 2} - SECONDS))`,
    `((left > 0)) && read -r -d '' -t $((left < ${LINGER_SECONDS} ? left : ${LINGER_SECONDS})) <&4`,
    `[ -z "$errors" ] || printf %s%s ${quote(STDERR_MARK)} "$errors"`,
    `exit "\${part#*:}"`,
  ];
}

function shellScript(hook: Hook, { call }: Occurrence, { lines, command }: Staging, folder: string): string {
  const { file, cwd, env } = hook;
  const project = file.scope === 'project' ? relative(folder, file.base) || '.' : '.';
  const ofCall = Object.fromEntries(FILE_VARIABLES.map((name) => [name, call?.path ?? '']));
  const literal = { ...file.variables, ...ofCall, CLAUDE_ENV_FILE: '/dev/null' };
  // Cursor runs the user's own hooks from their folder.
  const start = hook.format === 'cursor' && file.scope === 'personal' ? file.base : cwd;
  return [
    `cd ${quote(project)} || exit 126`,
    `export ${PROJECT_VARIABLES.map((name) => `${name}="$PWD"`).join(' ')}`,
    ...Object.entries(literal).map(([name, value]) => `export ${name}=${quote(value)}`),
    ...lines,
    ...Object.entries(env).map(([name, value]) => `export ${name}=${withVariables(value, /(\$\w+|\$\{\w+\})/)}`),
    `cd ${quote(start)} || exit 126`,
    ...runLines(command, hook.seconds),
  ].join('\n');
}

function describeEnd({ exit, timedOut, outOfMemory, missed = [], output }: CommandResult, { seconds }: Hook): Ran {
  if (timedOut) return { exit: null, timedOut, text: `It was ended at its limit of ${seconds} s.` };
  if (exit === null) return { exit, text: outOfMemory ? 'It passed sandbox.megabytes.' : 'It was ended.' };
  if (exit === 0 || missed.length === 0) return { exit, text: output };
  return {
    exit,
    text: `${output}${output.includes(STDERR_MARK) ? '\n' : STDERR_MARK}${missed.map(describeMissed).join(' ')}`,
  };
}

export async function execute(
  hook: Hook,
  occurrence: Occurrence,
  payload: string,
  plan: HookPlan,
  context: CallContext,
): Promise<Ran> {
  const { workspace, confinement, isGranted } = plan;
  const { settings, run } = context;
  const staged = await staging(hook, plan, context);
  const request: CommandRequest = {
    command: shellScript(hook, occurrence, staged, run.chat.folder),
    input: staged.input + payload,
    outputBytes: OUTPUT_BYTES,
    confinement,
    offline: confinement === 'read',
    hosts: settings.get('sandbox.hosts'),
    contained: confinement === 'write' && !isGranted && (await isContained(context)),
    seconds: hook.seconds,
    megabytes: settings.get('sandbox.megabytes'),
    background: false,
  };
  const gate = context.hostGate?.({ text: hook.command, background: hook.isAsync });
  const running = await startCommand(request, { ...context, workspace }, gate?.judge);
  const closed = running.exited.then((exit) => gate?.close(exit)).catch(() => {});
  return describeEnd(await runToEnd(running, context).finally(() => closed), hook);
}
