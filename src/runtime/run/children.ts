import type { Agent, StopReason } from '../../protocol/agent.ts';
import type { Definition } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { childAccess } from '../calls/access.ts';
import type { Session } from '../chat/session.ts';
import { planChild } from '../launch/plan-child.ts';
import { findRole } from '../launch/roles.ts';
import type {
  CallContext,
  ChildrenHandle,
  PlannedChildren,
  Planner,
  RunHandle,
  RuntimeTool,
  SpawnOptions,
} from '../seam/handles.ts';
import type { ChildPlan } from '../seam/values.ts';
import { nickname } from './nicknames.ts';

/** The supervisor, as a run sees it. */
export interface Tree {
  spawn(parentId: string, plan: ChildPlan, options: SpawnOptions): RunHandle;
  wake(id: string, resume?: boolean): void;
  stop(id: string, reason: StopReason): void;
}

/** The one way in which a run plans, starts and reaches its sub-agents. Tools and engines use it as `run.children`. */
export class Children implements ChildrenHandle {
  /** The supervisor adds each run as it starts, and removes it as it ends. */
  readonly live = new Set<RunHandle>();
  #queue: Promise<unknown> | undefined;

  constructor(
    private readonly parent: RunHandle,
    private readonly session: Session,
    private readonly tree: Tree,
    private readonly parentHolds: (tool: string) => boolean,
  ) {}

  list(call?: number): Readonly<Agent>[] {
    const { store, runs } = this.session;
    const standing = store.agents.children(this.parent.agent.id, call).filter(({ abandoned }) => !abandoned);
    return standing.map((child) => runs.get(child.id)?.agent ?? child);
  }

  async planner(roles: Definition[], wanted: string[]): Promise<Planner> {
    const { parent, session } = this;
    const toolsByRole = new Map<Definition, RuntimeTool[]>();
    const loading = [...new Set(wanted)].map(async (name) => {
      const role = findRole(name, roles);
      const { deny } = childAccess(parent.access(), role, session.settings());
      toolsByRole.set(role, await session.tools.forRole({ chat: session, role, deny }));
    });
    await parent.raceWithAbort(Promise.all(loading));
    return (task, place) => {
      const role = findRole(task.role, roles);
      const held = toolsByRole.get(role) ?? [];
      // A fork is shown its parent's tools, so it can hold no others.
      const tools = task.fork ? held.filter(({ name }) => this.parentHolds(name)) : held;
      return planChild(session, { parent, task, role, tools, roles, ...place });
    };
  }

  checkRoom(count: number, atOnce = count): void {
    const { session } = this;
    const settings = session.settings();
    const total = settings.get('subagents.total');
    const left = total - session.info.turn.starts;
    if (count > left) {
      throw new UserError(`Nothing started: this turn allows ${total} sub-agents, and ${Math.max(0, left)} are left.`);
    }
    const parallel = settings.get('subagents.parallel');
    const live = session.runs.size - 1;
    if (settings.get('subagents.whenFull') === 'refuse' && live + atOnce > parallel) {
      throw new UserError(`Nothing started: at most ${parallel} sub-agents may be live at once, and ${live} are.`);
    }
  }

  admit(count: number, atOnce = count): void {
    this.checkRoom(count, atOnce);
    this.session.saveTurn({ starts: this.session.info.turn.starts + count });
  }

  async confirm(batch: PlannedChildren): Promise<void> {
    for (const feature of this.session.features) {
      const asking = feature.beforeChildren?.(this.parent, batch);
      if (asking) await asking;
    }
  }

  start({ call, signal, replyEnded }: CallContext, plan: () => Promise<ChildPlan[]>): Promise<Readonly<Agent>[]> {
    return this.inOrder(async () => {
      const known = this.list(call);
      if (known.length > 0) return known;
      const plans = await plan();
      signal.throwIfAborted();
      this.admit(plans.length, plans.filter(({ launch }) => !launch.after).length);
      return plans.map((each) => this.spawn(each, { replyEnded }).agent);
    });
  }

  spawn(plan: ChildPlan, options: SpawnOptions = {}): RunHandle {
    const { parent } = this;
    const agent = { ...plan.agent, nickname: nickname(this.session.nextChildIndex()) };
    const child = this.tree.spawn(parent.agent.id, { ...plan, agent }, options);
    if (agent.call !== null) parent.append({ kind: 'child', call: agent.call, agent: agent.id });
    if (plan.note && !agent.unlisted) child.append({ kind: 'note', text: plan.note });
    return child;
  }

  inOrder<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    const done = (this.#queue ?? Promise.resolve()).then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  wake(id: string, resume = false): void {
    this.tree.wake(id, resume);
  }

  stop(id: string, reason: StopReason): void {
    this.tree.stop(id, reason);
  }
}
