import { errorMessage, UserError } from '../../protocol/errors.ts';
import { StoreError } from '../../store/database.ts';
import { AwakeTimer, HOUR_MS } from '../../time/awake.ts';
import { BUILT_IN } from '../launch/new-agent.ts';
import { runLoop } from '../loop/loop.ts';
import type { Run } from '../run/run.ts';
import { Aborted, Failure } from '../seam/errors.ts';
import type { Verdict } from '../seam/values.ts';
import { withDetail } from './ending.ts';

/**
 * Takes a run through its phases to its verdict. It never rejects: an error anywhere ends this run, with its cause.
 * With `onlyListens`, the run was woken only because a descendant is working.
 */
export async function runLifecycle(run: Run, onlyListens: boolean): Promise<Verdict> {
  const hours = run.chat.settings().get('background.hours');
  const timeOut = (): void => run.timeOut(`It reached the limit of ${hours} hours for background work.`);
  const deadline = run.agent.background ? new AwakeTimer(hours * HOUR_MS, timeOut) : undefined;
  let verdict: Verdict;
  try {
    verdict = (await start(run, onlyListens)) ?? (await work(run));
  } catch (error) {
    verdict = verdictForError(run, error);
  }
  deadline?.cancel();
  if (run.stopReason && verdict.state !== 'completed') verdict = { state: 'stopped', reason: run.stopReason };
  if (run.failure) verdict = verdictForError(run, run.failure);
  return finish(run, verdict);
}

/** Attaches the features that the run uses, and lets each get ready. Returns a verdict if one of them ends it. */
async function start(run: Run, onlyListens: boolean): Promise<Verdict | undefined> {
  await Promise.all([run.committed(), run.chat.processes.reaped]);
  if (run.parent && !run.isEnding) run.chat.checkFolder();
  // Instructions, roles and skills may quote a value from any .env of the folder, which must be known before they are masked.
  if (!run.parent) await run.raceWithAbort(run.chat.redactor.scan(run.chat.workspace.root));
  await attachFeatures(run);
  if (onlyListens) await awaitNews(run);
  for (const hooks of run.hooks) {
    run.signal.throwIfAborted();
    const verdict = hooks.start && (await hooks.start());
    if (verdict) return verdict;
  }
  await run.acquireSlot(); // Its record is not loaded until then.
  return undefined;
}

export async function attachFeatures(run: Run): Promise<void> {
  for (const feature of run.chat.features) {
    const hooks = feature.attach?.(run);
    if (hooks) run.hooks.push(hooks instanceof Promise ? await hooks : hooks);
  }
}

async function awaitNews(run: Run): Promise<void> {
  const known = run.chat.store.db.change();
  while (run.children.live.size > 0 && !run.isEnding && !run.inbox.has((mail) => mail.id > known)) {
    await run.waiting({ reason: 'children' }, run.nextChange());
  }
}

async function work(run: Run): Promise<Verdict> {
  const { engine: name } = run.launch;
  const engine = name === BUILT_IN ? { run: runLoop } : run.chat.engines[name];
  if (!engine) throw new UserError(`The engine "${name}" is not installed.`);
  run.enter('working');
  for (;;) {
    const verdict = await engine.run(run);
    // Mail can come between an engine's last look and its return.
    if (verdict.state !== 'completed' || run.inbox.isEmpty) return verdict;
  }
}

function verdictForError(run: Run, error: unknown): Verdict {
  if (error instanceof Failure) return { state: 'failed', reason: error.reason, detail: error.message };
  if (error instanceof Aborted || run.stopReason) {
    return run.timedOut
      ? { state: 'failed', reason: 'time_limit', detail: run.timedOut }
      : { state: 'stopped', reason: 'user' };
  }
  reportIfUnexpected(run, error);
  return { state: 'failed', reason: 'error', detail: errorMessage(error) };
}

/** Stops what is still live beneath the run, and then runs its finalisers. */
async function finish(run: Run, reached: Verdict): Promise<Verdict> {
  run.enter('finishing');
  const children = [...run.children.live];
  if (children.length > 0) {
    run.stop('parent');
    for (const { agent } of children) run.children.stop(agent.id, 'ancestor');
    await Promise.all(children.map((child) => child.ended));
  }
  const verdict = await finalise(run, reached);
  return run.parent || run.chat.keepsProcesses ? verdict : endProcesses(run, verdict);
}

export async function finalise(run: Run, reached: Verdict): Promise<Verdict> {
  let verdict = reached;
  for (const hooks of run.hooks.toReversed()) {
    try {
      if (hooks.end) verdict = await hooks.end(verdict);
    } catch (error) {
      reportIfUnexpected(run, error);
      verdict = withDetail(verdict, `Cleaning up after it failed: ${errorMessage(error)}`);
    }
  }
  return verdict;
}

/** Ends all the processes of the chat, those that features started among them. */
async function endProcesses({ chat, agent }: Run, verdict: Verdict): Promise<Verdict> {
  const endedJobs = chat.processes.endWith(agent.id);
  await chat.processes.endAll();
  return withDetail(verdict, endedJobs);
}

function reportIfUnexpected({ chat, agent }: Run, error: unknown): void {
  const isDiskFull = (error as NodeJS.ErrnoException | undefined)?.code === 'ENOSPC';
  if (error instanceof UserError || error instanceof StoreError || isDiskFull) return;
  chat.services.onError(error, `Agent ${agent.id} of chat ${chat.id} failed`);
}
