import { messageOf } from '../../protocol/errors.ts';
import type { Verdict } from '../services.ts';
import { afterHours } from './activity.ts';
import type { Run } from './run.ts';

const isolation = () => import('../changes/isolation.ts');

/** Takes a run from its start to its verdict. `end` is a callback, so that no mail can come between the two. */
export async function drive(run: Run, onlyListens: boolean, end: (verdict: Verdict) => void): Promise<void> {
  const hours = run.session.settings().get('background.hours');
  const expire = (): void => run.expire(`It reached the limit of ${hours} hours for background work.`);
  const deadline = run.agent.background ? afterHours(hours, expire) : undefined;
  let verdict: Verdict;
  try {
    await Promise.all([run.committed(), run.session.jobs.reaped]);
    if (onlyListens) await listen(run);
    if (await awaitChain(run)) {
      // Mail can come between an engine's last look and its return.
      do verdict = await runEngine(run);
      while (verdict.state === 'completed' && run.inbox.length > 0);
    } else verdict = { state: 'not_started', detail: 'The step before it did not complete.' };
  } catch (error) {
    verdict = { state: 'failed', reason: 'error', detail: messageOf(error) };
  }
  clearTimeout(deadline);
  if (run.stopping && verdict.state !== 'completed') verdict = stopVerdict(run);
  if (run.children.size > 0) {
    run.stopping ??= 'parent';
    run.cutReply();
    for (const child of run.children) child.abort('ancestor');
    await Promise.all([...run.children].map((child) => child.ended.promise));
  }
  if (run.launch.checkout) verdict = await (await isolation()).leaveCheckout(run, verdict);
  else if (run.parent && run.tally.facts.commands > 0 && run.launch.access?.mode !== 'read-only') {
    run.stopping ??= 'parent'; // Nothing may start beneath it meanwhile.
    await (await import('../changes/changes.ts')).noteUnattributed(run);
  }
  end(verdict);
}

/** An ancestor that was woken only because a descendant is working does nothing until it hears something new. */
async function listen(run: Run): Promise<void> {
  const known = run.session.store.db.change();
  while (run.children.size > 0 && !run.stopping && !run.inbox.some((mail) => mail.id > known)) {
    await run.activity.waiting({ reason: 'children' }, run.nextChange());
  }
}

/** Holds a chain step until the one before has ended, and hands it that result. Returns whether it may run. */
async function awaitChain(run: Run): Promise<boolean> {
  const { supervisor, store } = run.session;
  const { after } = run.launch;
  const brief = run.inbox.findLast((mail) => mail.brief);
  if (!after || !brief) return true;
  while (supervisor.runs.has(after) && !run.stopping) {
    run.recoverFromCut();
    await run.unlessCut(supervisor.runs.get(after)?.ended.promise);
  }
  const previous = supervisor.agent(after);
  if (previous?.state !== 'completed' || !previous.ending) return false;
  const { result } = store.records.report(previous.ending);
  brief.text = brief.text.replaceAll('{previous}', () => result);
  return true;
}

async function runEngine(run: Run): Promise<Verdict> {
  const { engine: name, checkout } = run.launch;
  const engine = run.session.services.engines[name];
  if (!engine) throw new Error(`The engine "${name}" is not installed.`);
  // Nothing is loaded until there is a slot.
  await run.activity.working(() => {}).catch(() => run.stopping && run.signal.throwIfAborted());
  if (checkout) await (await isolation()).enterCheckout(run, checkout);
  return engine.run(run);
}

function stopVerdict({ stopping, launch, inbox }: Run): Verdict {
  const neverRan = launch.after && inbox.some((mail) => mail.brief);
  return { state: neverRan ? 'not_started' : 'stopped', reason: stopping };
}
