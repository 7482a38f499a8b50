import type { Agent } from '../../protocol/agent.ts';
import type { Definition } from '../../protocol/definition.ts';
import { isSteer, type Mail } from '../../protocol/record.ts';
import { BUILT_IN } from '../launch/new-agent.ts';
import { StaysOpen } from '../seam/errors.ts';
import type { CallContext, RunHandle } from '../seam/handles.ts';
import type { ChildPlan, Result, Task } from '../seam/values.ts';

type Child = Pick<Agent, 'id'>;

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
  let modelNotes: ChildPlan['note'][] = [];
  const started = await run.children.start(context, async () => {
    const plans = await planTasks(context, delegation);
    modelNotes = plans.map(({ note }) => note);
    return plans;
  });
  const notes = started.flatMap(({ nickname, model }, index) => {
    const note = modelNotes[index];
    return note ? `${nickname} runs on ${model}. ${note}` : [];
  });
  return awaitChildren(context, started, notes);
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
  const { historyEnd, replyEnded } = context;
  await children.confirm({ historyEnd, replyEnded, plans, rest: () => laterTasks?.().flatMap(planLater) ?? [] });
  return plans;
}

/** Waits for those of a call's children that are in the foreground, and gives their reports. The others' come as mail. */
export function awaitChildren(context: CallContext, started: Child[], notes: string[] = []): Promise<Result> {
  const { run } = context;
  const awaited = asTheyAreNow(run, started).filter((child) => !child.background);
  return awaitForeground(context, awaited).then((cutShortFor) => {
    const result = resultOf(run, asTheyAreNow(run, started), cutShortFor);
    return { ...result, text: [...notes, result.text].join('\n').trim() };
  });
}

const asTheyAreNow = ({ chat }: RunHandle, children: Child[]): Readonly<Agent>[] =>
  children.flatMap(({ id }) => chat.agent(id) ?? []);

function resultOf(run: RunHandle, children: Readonly<Agent>[], cutShortFor: Mail | undefined): Result {
  const foreground = children.filter((child) => !child.background);
  const reports = foreground.length > 0 ? run.inbox.claimReports(foreground) : undefined;
  const names = children.filter((child) => child.background).map(({ nickname, name }) => `${nickname} (${name})`);
  if (!cutShortFor) return { text: names.length > 0 ? `Started in the background: ${names.join(', ')}.` : '', reports };
  const purpose = cutShortFor.asker ? 'answer a question' : 'read a message';
  const text = `Moved to the background, so that you can ${purpose}: ${names.join(', ')}. Their results will come by themselves.`;
  return { text, reports, unfinished: true };
}

/**
 * Foreground children belong to the reply: cutting it stops them, and stopping their parent leaves the call open. Mail
 * that cannot wait moves those still at work to the background, and is returned.
 */
async function awaitForeground({ run, call }: CallContext, children: Readonly<Agent>[]): Promise<Mail | undefined> {
  // No model is called after a durable step, and another engine reads its messages by itself.
  const modelReadsNext = run.state.open.has(call) && run.launch.engine === BUILT_IN;
  const cannotWait = (mail: Mail): boolean => Boolean(mail.asker) || (modelReadsNext && isSteer(mail));
  // One that has ended can be resumed by the user while its siblings work.
  for (;;) {
    if (run.isEnding && children.length > 0) throw new StaysOpen();
    const live = children.flatMap(({ id }) => run.chat.runs.get(id) ?? []);
    if (live.length === 0) return undefined;
    const urgent = run.inbox.mail.find(cannotWait);
    if (urgent && !run.signal.aborted) {
      for (const child of live) child.update({ background: true });
      return urgent;
    }
    if (run.signal.aborted) for (const { agent } of live) run.children.stop(agent.id, run.timedOut ? 'parent' : 'user');
    const ended = Promise.all(live.map((child) => child.ended));
    const over = run.signal.aborted ? ended : run.raceWithAbort(ended, run.inbox.nextMessage());
    await run.waiting<unknown>({ reason: 'children' }, over);
  }
}
