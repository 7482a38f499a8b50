import type { Agent, Launch } from '../../protocol/agent.ts';
import type { Definition } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Model } from '../../protocol/model.ts';
import type { Mail } from '../../protocol/record.ts';
import type { Settings } from '../../protocol/settings.ts';
import { unspent } from '../budget/budget.ts';
import { childAccess } from '../calls/access.ts';
import { offeredTools } from '../calls/tool-sources.ts';
import type { Session } from '../chat/session.ts';
import * as prompts from '../record/prompts.ts';
import type { Feature } from '../seam/feature.ts';
import type { CallOrigin, RunHandle, RuntimeTool } from '../seam/handles.ts';
import type { ChildPlan, Task } from '../seam/values.ts';
import { chooseModel } from './choose-model.ts';
import { ownProvider } from './consent.ts';
import { BUILT_IN, newAgent } from './new-agent.ts';

interface PlanRequest {
  parent: RunHandle;
  task: Task;
  role: Definition;
  /** All that the role holds. */
  tools: RuntimeTool[];
  /** The roles that the sub-agent may start in turn. */
  roles: Definition[];
  origin?: CallOrigin;
  after?: ChildPlan;
}

/** Freezes all that a sub-agent starts with. Throws, with the valid values, if the task cannot be started. */
export function planChild(session: Session, request: PlanRequest): ChildPlan {
  const { parent, task, role, roles, origin, after } = request;
  const settings = session.settings();
  const { model, note, ...modelChoice } = chooseModel(parent, role, task);
  const chosenProvider = task.isUsersChoice ? model.provider : parent.launch.chosenProvider;
  const otherProvider = model.provider === (chosenProvider ?? ownProvider(session)) ? undefined : model.provider;
  const depth = parent.agent.depth + 1;
  const access = childAccess(parent.access(), role, settings);
  const scope = access.asks ? '' : prompts.FIXED_SCOPE;
  const tools = offeredTools(request.tools, depth < settings.get('subagents.depth'));
  const system = [role.prompt, `${prompts.subAgentPrompt(session.info)} ${scope}`.trim()];

  const agent: Agent = {
    ...newAgent(model),
    ...modelChoice,
    chatId: session.id,
    parentId: parent.agent.id,
    call: origin?.call ?? null,
    depth,
    name: task.description,
    role: role.name,
    background: task.background ?? false,
    continuable: task.continuable ?? false,
    budget: taskBudget(task, model),
    state: 'queued',
  };
  const launch: Launch = {
    engine: model.engine ?? BUILT_IN,
    source: role.source,
    prefix: parent.prefixId,
    tools: tools.map(({ name }) => name),
    only: role.only,
    access,
    otherProvider,
    chosenProvider,
    limits: runLimits(role, settings, otherProvider),
    fork: task.fork && origin ? { agent: parent.agent.id, until: origin.historyEnd } : undefined,
    after: after?.agent.id,
  };
  const preamble = task.fork ? [prompts.forked(`${task.role === 'general' ? '' : role.prompt} ${scope}`.trim())] : [];
  const draft = { parent, task, options: { ...task.options }, role, model, after, agent, launch, system, preamble };
  for (const feature of session.features) feature.plan?.(draft);
  checkOptions(draft.options, session.features);
  if (!task.fork)
    launch.prefix = session.prefixes.save(system, model.engine ? [] : tools, roles, model.contextWindow, role);

  const { prompt: text, loaded, attachments } = task;
  const mail: Mail[] = [
    { from: 'parent', text, brief: true, ...(loaded && { loaded }), ...(attachments && { attachments }) },
  ];
  if (preamble.length > 0) mail.unshift({ from: 'runtime', text: preamble.join('\n\n'), brief: true });
  return { agent, launch, mail, note };
}

/** A task that asks for isolation, say, must not run without it because that feature was removed. */
function checkOptions(options: Record<string, unknown>, features: Feature[]): void {
  for (const name in options) {
    if (options[name] && !features.some(({ taskOptions }) => taskOptions?.[name]))
      throw new UserError(`No feature gives tasks the option "${name}".`);
  }
}

function runLimits(role: Definition, settings: Settings, otherProvider: string | undefined): Launch['limits'] {
  const modelCalls = Math.min(
    settings.get('subagents.modelCalls'),
    role.modelCalls ?? Infinity,
    otherProvider ? settings.get('otherProviders.modelCalls') : Infinity,
  );
  return { modelCalls, toolCalls: settings.get('subagents.toolCalls'), minutes: settings.get('subagents.minutes') };
}

function taskBudget(task: Task, model: Model): Agent['budget'] {
  const budget = unspent(task.budget ?? {});
  if (!budget || budget.tokens || model.price) return budget;
  throw new UserError(`The price of ${model.ref} is unknown, so give the budget in tokens.`);
}
