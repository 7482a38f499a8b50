import type { Agent } from '../../protocol/agent.ts';
import type { Definition } from '../../protocol/definition.ts';
import { StaysOpen } from '../seam/errors.ts';
import type { CallContext, RunHandle } from '../seam/handles.ts';
import type { ChildPlan, Result, Task } from '../seam/values.ts';

interface Delegation {
  tasks: Task[];
  /** The roles that the tasks may name. Not called when the children exist already. */
  roles(): Definition[] | Promise<Definition[]>;
  /** Each task waits for the one before it. */
  inSequence?: boolean;
  /** What the same reply starts later, so that one question about cost covers it all. */
  laterTasks?(): Task[];
}

/** Starts the tasks under a call or a durable step, waits for those in the foreground, and gives their reports. */
export async function delegateTasks(context: CallContext, delegation: Delegation): Promise<Result> {
  const { run } = context;
  let plans: ChildPlan[] = [];
  const started = await run.children.start(context, async () => {
    plans = await planTasks(context, delegation);
    return plans;
  });
  const notes = started.flatMap(({ nickname, model }, index) => {
    const note = plans[index]?.note;
    return note ? `${nickname} runs on ${model}. ${note}` : [];
  });

  const awaited = started.filter((child) => !child.background);
  await awaitChildren(run, awaited);
  const children = started.map((child) => run.chat.agent(child.id) ?? child);
  const foreground = children.filter((child) => !child.background);
  const named = children.filter((child) => child.background).map(({ nickname, name }) => `${nickname} (${name})`);
  const wasFreed = foreground.length < awaited.length;
  const how = wasFreed ? 'Moved to the background, so that you can answer a question' : 'Started in the background';
  if (named.length > 0) notes.push(`${how}: ${named.join(', ')}.`);
  return { text: notes.join('\n'), reports: foreground.length > 0 ? run.inbox.claimReports(foreground) : undefined };
}

async function planTasks(context: CallContext, delegation: Delegation): Promise<ChildPlan[]> {
  const { children } = context.run;
  const { tasks, inSequence, laterTasks } = delegation;
  // Before any is planned, or the user is asked about their cost.
  children.checkRoom(tasks.length, inSequence ? 1 : tasks.length);
  const wanted = tasks.map(({ role }) => role);
  const plan = await children.planner(await delegation.roles(), wanted);
  context.signal.throwIfAborted();

  const plans: ChildPlan[] = [];
  for (const task of tasks) plans.push(plan(task, { origin: context, after: inSequence ? plans.at(-1) : undefined }));
  const planLater = (task: Task): ChildPlan[] => {
    try {
      return [plan(task, { origin: context })];
    } catch {
      return []; // It starts nothing, and is refused when its turn comes.
    }
  };
  await children.confirmCost(context, plans, () => laterTasks?.().flatMap(planLater) ?? []);
  return plans;
}

/** Foreground children belong to the reply: cutting it stops them, and stopping their parent leaves the call open. */
export async function awaitChildren(run: RunHandle, children: Pick<Agent, 'id'>[]): Promise<void> {
  // One that has ended can be resumed by the user while its siblings work.
  for (;;) {
    if (run.isEnding && children.length > 0) throw new StaysOpen();
    const live = children.flatMap(({ id }) => run.chat.runs.get(id) ?? []);
    if (live.length === 0) return;
    if (run.inbox.has((mail) => mail.asker) && !run.signal.aborted) {
      // The parent must be free to answer, so their results will come by themselves.
      for (const child of live) child.update({ background: true });
      return;
    }
    if (run.signal.aborted) for (const { agent } of live) run.children.stop(agent.id, run.timedOut ? 'parent' : 'user');
    const ended = Promise.all(live.map((child) => child.ended));
    const over = run.signal.aborted ? ended : run.raceWithAbort(Promise.race([ended, run.inbox.nextQuestion()]));
    await run.waiting<unknown>({ reason: 'children' }, over);
  }
}
