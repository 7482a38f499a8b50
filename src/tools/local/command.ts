import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { AwakeTimer } from '../../time/awake.ts';
import { PausableTimer } from '../../time/pausable.ts';
import { Gateway } from '../network/gateway.ts';
import type { NetworkRules } from '../network/pass.ts';
import { markProcess } from '../process-mark.ts';
import { wrap } from '../sandbox/index.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { describeMemoryLimit, describeMissed } from '../shell/report.ts';
import type { CommandRequest, CommandResult, HostJudge, MissedHost, PathRules, RunningCommand } from '../workspace.ts';
import { uniqueName } from './files.ts';
import { guard } from './guard.ts';
import { watchMemory } from './memory.ts';
import { Output } from './output.ts';
import { requireWorkspace } from './paths.ts';
import { endProcesses, send, tagVariable } from './processes.ts';
import { findProgram } from './programs.ts';
import type { Zones } from './zones.ts';

/**
 * Node gives a child sockets, which `/dev/stdout` cannot reopen. So both streams go, in order, through a real pipe,
 * and the relay outlives SIGTERM to pass on the last of it. It is born ignoring the signal, since on a busy machine
 * a quick command can be over before the relay first runs.
 */
const RELAY = `trap '' TERM; exec > >(exec "$0" 2>&-) 2>&1; trap - TERM; exec "$@"`;
/** How long the output may stay open after every process that could be found has ended. */
const DRAIN_MS = 500;

/** Nobody is there to page through output or to answer a prompt. `NO_COLOR` would break a project's tests of its colours. */
const UNATTENDED = {
  TERM: 'dumb',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
};

export async function start(
  request: CommandRequest,
  zones: Zones,
  reach: PathRules,
  env: NodeJS.ProcessEnv,
  redactor: Redactor,
  judge?: HostJudge,
): Promise<RunningCommand> {
  const { root } = zones.layout;
  requireWorkspace(root);
  const scratch = zones.scratch(reach);
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  const [bash, cat] = ['bash', 'cat'].map((name) => findProgram(name, env, root));
  if (!bash || !cat) throw new UserError('Commands need bash and cat, and one of them is not on PATH.');
  const tag = uniqueName();
  const outputRedactor = redactor.revealing(() => request.revealed ?? []);
  const output = new Output(scratch, outputRedactor, request.background, request.command, request.outputBytes);
  const sandbox = await wrap(request, zones, reach, env);
  const missed: MissedHost[] = [];
  const networkRules: NetworkRules | undefined = judge && {
    hosts: request.hosts ?? [],
    judge: (destination) => deadline.during(judge(destination)),
    onMissed(host) {
      missed.push(host);
      if (request.background) output.add(Buffer.from(`\n[${describeMissed(host)}]\n`));
    },
  };
  const gateway = sandbox.loopback && Gateway.of(sandbox.loopback);
  const pass = networkRules && (await gateway?.admit(networkRules, () => findProgram('perl', env, root)));
  const own = { ...pass?.variables(env), TMPDIR: scratch, [tagVariable(tag)]: '1' };
  // -p keeps the relay, which is outside the sandbox, from running start-up files.
  const child = spawn(bash, ['--norc', '-pc', RELAY, cat, ...sandbox.argv, 'bash', '-c', request.command], {
    cwd: root,
    env: { ...redactor.withoutKeys(env), ...UNATTENDED, ...sandbox.env, ...own },
    stdio: [request.input === undefined ? 'ignore' : 'pipe', 'pipe', 'ignore'],
    detached: true,
  }) as ChildProcessByStdio<Writable | null, Readable, null>;
  if (child.pid === undefined) {
    const [error] = await once(child, 'error');
    pass?.close();
    sandbox.release?.();
    sandbox.throwaway?.close();
    output.finish('');
    throw new UserError(`Cannot start bash: ${errorMessage(error)}`);
  }
  // A command need not read its input.
  child.stdin?.on('error', () => {}).end(request.input);
  const mark = markProcess(child.pid, tag);
  const release = sandbox.endsWithCoppice ? undefined : guard(mark);
  const drained = once(child.stdout, 'close').catch(() => {});
  child.stdout.on('data', (chunk) => output.add(chunk));

  let ending: Promise<void> | undefined;
  const endAll = () => {
    ending ??= endProcesses(mark, { watched: true });
    return ending;
  };
  sandbox.started?.(child.pid, (why) => {
    if (ending) return;
    output.add(Buffer.from(`\n[${why}]\n`));
    void endAll();
  });
  let timedOut = false;
  const deadline = new PausableTimer(request.seconds * 1000, () => {
    timedOut = true;
    void endAll();
  });

  let outOfMemory = false;
  function endRunaway(pids: number[]): void {
    outOfMemory = true;
    // In a grace period it would go on growing.
    for (const pid of pids) send(pid, 'SIGKILL');
    void endAll();
  }
  const { megabytes, confinement } = request;
  const hasOwnFolders = confinement !== 'full';
  const stopWatching = megabytes ? watchMemory(child.pid, { megabytes, hasOwnFolders }, endRunaway) : undefined;

  async function finish(): Promise<CommandResult> {
    const [code] = await once(child, 'exit');
    deadline.cancel();
    stopWatching?.();
    const ended = ending !== undefined;
    // The kernel ends all in bubblewrap's process namespace with it, which spares a search of every process.
    if (sandbox.endsWithCoppice) ending ??= Promise.resolve();
    await endAll();
    release?.();
    pass?.close();
    const note = sandbox.release?.();
    const giveUp = new AwakeTimer(DRAIN_MS, () => child.stdout.destroy());
    await drained;
    giveUp.cancel();
    if (note) output.add(Buffer.from(`\n[${note}]\n`));
    const host = { home: zones.layout.home, env, redactor };
    const discarded = await sandbox.throwaway?.writes(host).finally(() => sandbox.throwaway?.close());
    // A write that was meant to last has failed, whatever the command believes.
    const exit: number | null = ended ? null : code === 0 && discarded?.others.length ? 1 : code;
    const cause = outOfMemory ? describeMemoryLimit(megabytes) : 'Ended.';
    const how = timedOut ? 'Timed out.' : exit === null ? cause : `Exit code ${exit}.`;
    const text = output.finish(request.background ? `\n[${how}]\n` : '');
    const { hiddenFromGit, denied } = sandbox;
    return { exit, timedOut, outOfMemory, missed: pass && missed, discarded, hiddenFromGit, denied, output: text };
  }
  const result = finish();
  return {
    mark,
    command: request.command,
    log: request.background ? output.path : undefined,
    printedSoFar: () => output.latest(),
    result,
    exited: result.then(({ exit }) => exit),
    async end() {
      await endAll();
      await result;
    },
  };
}
