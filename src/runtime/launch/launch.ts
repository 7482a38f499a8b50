import type { Agent, Launch } from '../../protocol/agent.ts';
import type { Definition } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { type Model, NO_USAGE, UNREPORTED } from '../../protocol/model.ts';
import type { Mail } from '../../protocol/record.ts';
import type { Settings } from '../../protocol/settings.ts';
import { POOL_NAME, POOL_NAME_RULE } from '../../protocol/workers.ts';
import { newId } from '../../store/database.ts';
import { unspent } from '../budget/budget.ts';
import { accessOf, narrowed } from '../calls/gate.ts';
import * as prompts from '../prompts.ts';
import type { Run } from '../run/run.ts';
import type { CallContext } from '../services.ts';
import { chooseModel, type ModelWish } from './choose-model.ts';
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

export const BUILT_IN = 'built-in';
const ROLES_LISTED = 300;

export function newAgent(model: Pick<Model, 'ref' | 'contextWindow' | 'engine'>): Agent {
  const [id, now] = [newId(), Date.now()];
  return {
    ...{ id, chatId: id, parentId: null, call: null, depth: 0, name: 'Chat', nickname: 'chat', role: 'chat' },
    ...{ background: false, continuable: true, model: model.ref, modelSource: 'default', speed: 'standard' },
    ...{ state: 'completed', usage: NO_USAGE, toolCalls: 0, latest: '', createdAt: now, activeAt: now },
    ...{ contextTokens: 0, contextWindow: model.contextWindow, workedMs: 0, workedMsBefore: 0 },
    ...(model.engine && { engine: { name: model.engine }, usage: UNREPORTED }),
  };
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
  const role = session.tools.forRole(definition, depth, access.deny);
  const tools = task.fork ? role.tools.filter((name) => session.tools.holds(parent, name)) : role.tools;
  const system = [definition.prompt, `${prompts.subAgentPrompt(session.chat)} ${scope}`.trim()];
  const prefix = task.fork ? parent.prefixId : session.prefixes.save(system, model.engine ? [] : tools, definitions);
  const budget = budgetOf(task, model);
  const { pool, isolated } = placeOf(parent, task, definition, model);

  const { description: name, background, continuable, schema, check } = task;
  const agent: Agent = {
    ...newAgent(model),
    ...{ chatId: parent.agent.chatId, parentId: parent.agent.id, call, depth, name, role: definition.name },
    ...{ background, continuable, budget, state: 'queued', ...choice },
    worker: pool ? { pool } : undefined,
  };
  const launch: Launch = {
    ...{ prefix, tools, mcp: role.mcp, only: definition.only, access, otherProvider, pool, schema, check },
    engine: model.engine ?? BUILT_IN,
    source: definition.source,
    limits: limitsOf(definition, settings, otherProvider),
    fork: task.fork ? { agent: parent.agent.id, until: historyEnd } : undefined,
    checkout: isolated ? agent.id : parent.launch.checkout,
  };
  const preamble = [
    task.fork && prompts.forked([task.role === 'general' ? '' : definition.prompt, scope].join(' ').trim()),
    isolated && prompts.ISOLATED,
    schema && prompts.resultSchema(schema),
    check && prompts.resultCheck(check),
  ].filter(Boolean);
  const mail: Mail[] = [{ from: 'parent', text: task.prompt, brief: true }];
  if (preamble.length > 0) mail.unshift({ from: 'runtime', text: preamble.join('\n\n'), brief: true });
  return { agent, launch, mail, note };
}

function limitsOf(definition: Definition, settings: Settings, otherProvider: string | undefined): Launch['limits'] {
  const modelCalls = Math.min(
    settings.get('subagents.modelCalls'),
    definition.modelCalls ?? Infinity,
    otherProvider ? settings.get('otherProviders.modelCalls') : Infinity,
  );
  return { modelCalls, toolCalls: settings.get('subagents.toolCalls'), minutes: settings.get('subagents.minutes') };
}

function budgetOf(task: Task, model: Model): Agent['budget'] {
  const budget = unspent(task.budget ?? {});
  if (!budget || budget.tokens || model.price) return budget;
  throw new UserError(`The price of ${model.ref} is unknown, so give the budget in tokens.`);
}

/** Where it works: on which pool, if any, and whether in a checkout of its own. */
function placeOf(parent: Run, task: Task, definition: Definition, model: Model): { pool?: string; isolated: boolean } {
  const settings = parent.session.settings();
  const ownPool = task.pool ?? definition.pool;
  const pool = ownPool ?? parent.launch.pool;
  if (pool) checkPool(pool, settings, model.engine);
  const isolated = Boolean(task.isolation ?? ownPool);
  if (isolated && narrowed(accessOf(parent), { readOnly: false, deny: [] }, settings).mode === 'read-only') {
    const fix = task.isolation ? 'Leave out "isolation".' : 'That rules out a pool.';
    throw new UserError(`Your sub-agents are read-only, so they need no checkout. ${fix}`);
  }
  return { pool, isolated };
}

export function checkPool(pool: string, settings: Settings, engine?: string): void {
  if (!settings.get('workers.temporal')) {
    throw new UserError(`There is no pool "${clip(pool, 64)}": the user has not set workers.temporal.`);
  }
  if (!POOL_NAME.test(pool)) throw new UserError(POOL_NAME_RULE);
  if (engine) throw new UserError(`The ${engine} engine runs its own tools here, so it cannot work on a pool.`);
}

export function findRole(name: string, definitions: Definition[]): Definition {
  const roles = definitions.filter((definition) => definition.delegable);
  const role =
    roles.find((each) => each.name === name) ?? roles.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (role) return role;
  const names = roles.slice(0, ROLES_LISTED).map((each) => each.name);
  throw new UserError(`There is no agent "${name}". Valid: ${names.join(', ')}.`);
}
