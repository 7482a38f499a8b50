import type { Access } from '../../protocol/access.ts';
import type { Agent, Launch } from '../../protocol/agent.ts';
import { DELEGATION_TOOLS, type Definition } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { type Model, NO_USAGE, UNREPORTED } from '../../protocol/model.ts';
import type { Mail } from '../../protocol/record.ts';
import type { Settings } from '../../protocol/settings.ts';
import { POOL_NAME, POOL_NAME_RULE } from '../../protocol/workers.ts';
import { newId } from '../../store/database.ts';
import { unspent } from '../budget/budget.ts';
import { accessOf } from '../calls/gate.ts';
import type { Session } from '../chat/session.ts';
import * as prompts from '../prompts.ts';
import type { CallContext } from '../services.ts';
import { chooseModel, type ModelWish, offeredEffort } from './choose-model.ts';
import { ownProvider } from './consent.ts';

/** One sub-agent's job, as its parent put it. */
export interface Task extends ModelWish {
  description: string;
  prompt: string;
  role: string;
  background: boolean;
  continuable: boolean;
  schema?: Record<string, unknown>;
  check?: string;
  isolation?: 'checkout';
  pool?: string;
  budget?: { usd?: number; tokens?: number };
}

export interface Plan {
  agent: Agent;
  launch: Launch;
  mail: Mail[];
  note?: string;
}

const BUILT_IN = 'built-in';
const ROLES_LISTED = 300;

export function newAgent(model: Model): Agent {
  const [id, now] = [newId(), Date.now()];
  return {
    ...{ id, chatId: id, parentId: null, call: null, depth: 0, name: 'Chat', nickname: 'chat', role: 'chat' },
    ...{ background: false, continuable: true, model: model.ref, modelSource: 'default', speed: 'standard' },
    ...{ state: 'completed', usage: NO_USAGE, toolCalls: 0, latest: '', createdAt: now, activeAt: now },
    ...{ contextTokens: 0, contextWindow: model.contextWindow, workedMs: 0, workedMsBefore: 0 },
    ...(model.engine && { engine: { name: model.engine }, usage: UNREPORTED }),
  };
}

/** A chat's own agent, idle. Its prefix is set when it first runs. */
export function planChat(name: string, model: Model, settings: Settings, tools: string[]): Omit<Plan, 'mail'> {
  const effort = offeredEffort(model, settings.get('thinking'));
  return {
    agent: { ...newAgent(model), name, effort, modelSource: settings.source('model') },
    launch: { engine: model.engine ?? BUILT_IN, source: BUILT_IN, prefix: '', tools, only: [] },
  };
}

/** The tools among `names` that an agent at this depth is offered. */
function offered(session: Session, names: Iterable<string>, depth: number): string[] {
  const delegates = depth < session.settings().get('subagents.depth');
  const isOffered = (name: string): boolean => delegates || !DELEGATION_TOOLS.some((each) => each === name);
  return [...names].filter((name) => session.tools.get(name) && isOffered(name));
}

export async function chatPrefix(session: Session): Promise<string> {
  const { services, chat } = session;
  const { agents } = await services.definitions(chat.folder);
  const tools = offered(session, session.tools.forChat(), 0).filter((name) => name !== 'ask' || session.attended);
  return session.prefixes.save([prompts.chatPrompt(chat.folder), session.extras?.prompt ?? ''], tools, agents);
}

/** Freezes all that a sub-agent starts with. Throws, with the valid values, if the task cannot be started. */
export function planChild({ run: parent, call, historyEnd }: CallContext, task: Task, definitions: Definition[]): Plan {
  const { session } = parent;
  const settings = session.settings();
  const definition = findRole(task.role, definitions);
  const { model, note, ...choice } = chooseModel(parent, definition, task);
  const otherProvider = model.provider === ownProvider(session) ? undefined : model.provider;
  const depth = parent.agent.depth + 1;
  const access = narrowed(accessOf(parent), definition, settings);
  const scope = access.asks ? '' : prompts.FIXED_SCOPE;
  const { tools: named, mcp } = session.tools.forRole(definition, access.deny);
  const roleTools = offered(session, named, depth);
  const tools = task.fork ? roleTools.filter((name) => session.tools.holds(parent, name)) : roleTools;
  const prefix = task.fork
    ? (parent.tally.prefix ?? parent.launch.prefix)
    : session.prefixes.save(
        [definition.prompt, `${prompts.SUB_AGENT} ${scope}`.trim()],
        model.engine ? [] : tools,
        definitions,
      );

  const modelCalls = Math.min(
    settings.get('subagents.modelCalls'),
    definition.modelCalls ?? Infinity,
    otherProvider ? settings.get('otherProviders.modelCalls') : Infinity,
  );
  const { description: name, background, continuable, schema, check } = task;
  const budget = unspent(task.budget ?? {});
  if (budget && !budget.tokens && !model.price) {
    throw new UserError(`The price of ${model.ref} is unknown, so give the budget in tokens.`);
  }
  const ownPool = task.pool ?? definition.pool;
  const pool = ownPool ?? parent.launch.pool;
  if (pool) checkPool(pool, model, settings);
  const isolated = task.isolation ?? ownPool;
  if (isolated && narrowed(accessOf(parent), { readOnly: false, deny: [] }, settings).mode === 'read-only') {
    const fix = task.isolation ? 'Leave out "isolation".' : 'That rules out a pool.';
    throw new UserError(`Your sub-agents are read-only, so they need no checkout. ${fix}`);
  }
  const agent = newAgent(model);
  const checkout = isolated ? agent.id : parent.launch.checkout;
  const preamble = [
    task.fork && prompts.forked([task.role === 'general' ? '' : definition.prompt, scope].join(' ').trim()),
    isolated && prompts.ISOLATED,
    schema && prompts.resultSchema(schema),
    check && prompts.resultCheck(check),
  ].filter(Boolean);
  return {
    agent: {
      ...agent,
      ...{ chatId: parent.agent.chatId, parentId: parent.agent.id, call, depth, name, role: definition.name },
      ...{ background, continuable, budget, state: 'queued', ...choice },
      worker: pool ? { pool } : undefined,
    },
    launch: {
      ...{
        engine: model.engine ?? BUILT_IN,
        source: definition.source,
        prefix,
        tools,
        mcp,
        only: definition.only,
        access,
      },
      limits: {
        modelCalls,
        toolCalls: settings.get('subagents.toolCalls'),
        minutes: settings.get('subagents.minutes'),
      },
      fork: task.fork ? { agent: parent.agent.id, until: historyEnd } : undefined,
      ...{ otherProvider, checkout, pool, schema, check },
    },
    mail: [
      ...(preamble.length > 0 ? [{ from: 'runtime', text: preamble.join('\n\n'), brief: true } as const] : []),
      { from: 'parent', text: task.prompt, brief: true },
    ],
    note,
  };
}

function checkPool(pool: string, { engine }: Model, settings: Settings): void {
  if (!settings.get('workers.temporal')) {
    throw new UserError(`There is no pool "${clip(pool, 64)}": the user has not set workers.temporal.`);
  }
  if (!POOL_NAME.test(pool)) throw new UserError(POOL_NAME_RULE);
  if (engine) throw new UserError(`The ${engine} engine runs its own tools here, so it cannot work on a pool.`);
}

function narrowed(parent: Access, definition: Pick<Definition, 'readOnly' | 'deny'>, settings: Settings): Access {
  const readOnly = definition.readOnly || settings.get('subagents.access') === 'read-only';
  return {
    mode: readOnly ? 'read-only' : parent.mode,
    asks: parent.asks && settings.get('subagents.approvals') === 'ask',
    allow: parent.allow,
    deny: [...new Set([...parent.deny, ...definition.deny])],
  };
}

export function findRole(name: string, definitions: Definition[]): Definition {
  const roles = definitions.filter((definition) => definition.delegable);
  const role =
    roles.find((each) => each.name === name) ?? roles.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (role) return role;
  const names = roles.slice(0, ROLES_LISTED).map((each) => each.name);
  throw new UserError(`There is no agent "${name}". Valid: ${names.join(', ')}.`);
}
