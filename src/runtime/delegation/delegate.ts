import * as z from 'zod/mini';
import type { Agent } from '../../protocol/agent.ts';
import type { Definition, Definitions } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { EFFORTS } from '../../protocol/model.ts';
import { parseArguments } from '../calls/arguments.ts';
import { type Plan, planChild, type Task } from '../launch/launch.ts';
import { StaysOpen } from '../run/failure.ts';
import type { Run } from '../run/run.ts';
import type { CallContext, RuntimeTool } from '../services.ts';
import { escaped } from '../wording.ts';
import { hasQuestion } from './questions.ts';
import { admit, checkRoom } from './roster.ts';

const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const amount = z.optional(z.number().check(z.minimum(0)));
const task = z.object({
  description: text,
  prompt: text,
  agent: text,
  model: text,
  thinking: z.optional(z.enum([...EFFORTS, 'inherit'])),
  speed: z.optional(z.enum(['standard', 'fast'])),
  background: flag,
  continuable: flag,
  context: z.optional(z.enum(['fresh', 'fork'])),
  schema: z.optional(z.record(z.string(), z.unknown())),
  check: text,
  isolation: z.optional(z.enum(['checkout'])),
  pool: text,
  budget: z.optional(z.object({ usd: amount, tokens: amount })),
});
const input = z.extend(task, { tasks: z.optional(z.array(task)), chain: z.optional(z.array(task)) });
type Input = z.infer<typeof input>;

export const delegate: RuntimeTool<Input> = {
  name: 'delegate',
  description: `Start sub-agents and get their results. Give one task (a description of a few words, and a complete prompt), or tasks to run in parallel, or a chain to run in order, where {previous} in a prompt becomes the step before's result. Options on the call apply to each task that has none of its own.
background: return at once; the result comes later. continuable: needed for follow-ups after it completes. context fork: it sees this conversation. schema: a JSON Schema for its result. check: a command that must pass before its result is accepted. isolation: it writes in a private copy, for you to merge. budget: a cap for it and all beneath it.`,
  input,
  changes: false,
  waits: true,
  aliases: new Map(Object.entries({ subagent_type: 'agent', run_in_background: 'background' })),
  intent(call) {
    const roles = [...new Set(tasksOf(call).map(({ role }) => role))];
    return { tool: 'delegate', effect: 'read', subject: roles.join(', '), parts: roles, rules: [] };
  },

  async run(call, context) {
    const { run } = context;
    const started = run.spawning.then(() => childrenOf(call, context));
    run.spawning = started.catch(() => {});
    const { children, notes } = await started;
    const awaited = children.filter((child) => !child.background);
    await awaitAll(run, awaited);
    const now = children.map((child) => run.session.supervisor.agent(child.id) ?? child);
    const foreground = now.filter((child) => !child.background);
    const named = now.filter((child) => child.background).map(({ nickname, name }) => `${nickname} (${name})`);
    const wasFreed = foreground.length < awaited.length;
    const how = wasFreed ? 'Moved to the background, so that you can answer a question' : 'Started in the background';
    if (named.length > 0) notes.push(`${how}: ${named.join(', ')}.`);
    return {
      text: escaped(notes.join('\n')),
      reports: foreground.length > 0 ? run.takeReports(foreground) : undefined,
    };
  },
};

const definitionsOfReply = new WeakMap<object, Promise<Definitions>>();

/** Read once for all the calls of a reply, which may be a thousand. */
function definitionsFor({ run: { session }, replyEnded }: CallContext): Promise<Definitions> {
  const definitions = definitionsOfReply.get(replyEnded) ?? session.services.definitions(session.chat.folder);
  definitionsOfReply.set(replyEnded, definitions);
  return definitions;
}

/** A call that is taken up again after a stop or a crash finds its children, so none starts twice. */
async function childrenOf(call: Input, context: CallContext): Promise<{ children: Agent[]; notes: string[] }> {
  const { run } = context;
  const { session } = run;
  const known = session.supervisor.children(run.agent.id, context.call);
  if (known.length > 0) return { children: known, notes: [] };
  if (!context.roles && run.agent.depth >= session.settings().get('subagents.depth')) {
    throw new UserError('You are at the last depth and cannot delegate. Do the work yourself.');
  }
  const tasks = tasksOf(call);
  const atOnce = call.chain ? 1 : tasks.length;
  checkRoom(run, tasks.length, atOnce); // Before any is planned, or the user is asked about their cost.
  const definitions = context.roles ?? (await definitionsFor(context)).agents;
  const wanted = new Set(tasks.map(({ role }) => role.toLowerCase()));
  const loading = session.tools.prepareRoles(definitions.filter(({ name }) => wanted.has(name.toLowerCase())));
  if (loading) await run.unlessCut(loading);
  context.signal.throwIfAborted();

  const plans = tasks.map((each) => planChild(context, each, definitions));
  await session.fanOuts.confirm(context, plans, () => laterPlans(context, definitions));
  context.signal.throwIfAborted();
  admit(run, plans.length, atOnce);
  const notes: string[] = [];
  const isolated = plans.map(({ agent, launch }) => launch.checkout === agent.id);
  for (const [index, { agent, launch, mail, note }] of plans.entries()) {
    agent.nickname = session.supervisor.nextNickname();
    const before = call.chain && plans[index - 1];
    if (before) launch.after = before.agent.id;
    // Isolated steps of a chain build on each other, so they share one checkout.
    if (before && isolated[index] && isolated[index - 1]) launch.checkout = before.launch.checkout;
    const child = session.supervisor.spawn(run, agent, launch, mail, context.replyEnded);
    run.append({ kind: 'child', call: context.call, agent: agent.id });
    if (!note) continue;
    child.append({ kind: 'note', text: note });
    notes.push(`${agent.nickname} runs on ${agent.model}. ${note}`);
  }
  return { children: plans.map((plan) => plan.agent), notes };
}

/** What the reply's later calls will start. One that is wrong starts nothing, and is refused when its turn comes. */
function laterPlans(context: CallContext, definitions: Definition[]): Plan[] {
  const later = [...context.run.tally.open.values()].filter(({ id, tool }) => id > context.call && tool === 'delegate');
  return later.flatMap((call) => {
    try {
      const tasks = tasksOf(parseArguments(delegate as RuntimeTool, call.input).input as Input);
      return tasks.map((each) => planChild(context, each, definitions));
    } catch (error) {
      if (error instanceof UserError) return [];
      throw error;
    }
  });
}

function tasksOf({ tasks, chain, ...call }: Input): Task[] {
  if (tasks && chain) throw new UserError('Give "tasks" or "chain", not both.');
  const list = tasks ?? chain;
  if (list && call.prompt && list.every((each) => each.prompt)) {
    throw new UserError('Give one "prompt", or a prompt in each task, not both.');
  }
  return (list ?? [call]).map((own, index) => {
    const { description, prompt, agent, context, background, continuable, model: _, ...rest } = { ...call, ...own };
    if (!prompt)
      throw new UserError(list ? `Task ${index + 1} has no "prompt".` : 'Give a "prompt", "tasks" or a "chain".');
    return {
      ...rest,
      ...{ description: clip(description ?? prompt, 80), prompt, role: agent ?? 'general', fork: context === 'fork' },
      ...{ background: background ?? false, continuable: continuable ?? false, task: own.model, call: call.model },
    };
  });
}

/** Foreground children belong to the reply: cutting it stops them, and stopping their parent leaves the call open. */
export async function awaitAll(run: Run, children: Agent[]): Promise<void> {
  const { supervisor } = run.session;
  // One that has ended can be resumed by the user while its siblings work.
  for (;;) {
    if (run.stopping && children.length > 0) throw new StaysOpen();
    const live = children.flatMap(({ id }) => supervisor.runs.get(id) ?? []);
    if (live.length === 0) return;
    if (hasQuestion(run) && !run.signal.aborted) {
      // The parent must be free to answer, so their results will come by themselves.
      for (const child of live) child.agent.background = true;
      for (const child of live) child.save();
      return;
    }
    if (run.signal.aborted) for (const { agent } of live) supervisor.stop(agent.id, run.overdue ? 'parent' : 'user');
    const ended = Promise.all(live.map((child) => child.ended.promise));
    const over = run.signal.aborted ? ended : run.unlessCut(Promise.race([ended, run.nextQuestion()]));
    await run.activity.waiting<unknown>({ reason: 'children' }, over);
  }
}
