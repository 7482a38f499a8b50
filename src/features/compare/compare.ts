// Starts one attempt for each model, waits for them all, and answers with the table.

import { hasReadOnlyChildren } from '../../feature-kit/access.ts';
import { openChanges } from '../../history/changes.ts';
import { parseCompare } from '../../protocol/compare.ts';
import type { Definition } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import type { Model } from '../../protocol/model.ts';
import { attachmentsForModel } from '../../protocol/record.ts';
import { countsAllTokens, type Settings } from '../../protocol/settings.ts';
import { opensTurn } from '../../protocol/steps.ts';
import {
  BUILT_IN,
  type CommandAnswer,
  type CommandUse,
  delegateTasks,
  Failure,
  findRole,
  type RunHandle,
  type Task,
} from '../../runtime/index.ts';
import { findOrigin } from '../../tools/checkout/origin.ts';
import { STEP_SUFFIX } from './afterwards.ts';
import { describeOutcome, outcomeAsJson, readAttempts } from './table.ts';

/** The attempts stand in for the agent, so they take the role that the user gave it. */
const roleName = ({ launch }: RunHandle): string => launch.role?.name ?? 'general';

export async function runComparison({ run, args, key }: CommandUse): Promise<CommandAnswer> {
  const { services, store } = run.chat;
  const { models, check, task } = parseCompare(args);
  const tasks = await planTasks(run, models, task, check);
  const note = { text: `Comparing ${plural(models.length, 'model')}`, comparison: { check } };
  const { call, reports = [] } = await run.once(key + STEP_SUFFIX, note, (context) =>
    delegateTasks(context, { tasks, roles: () => rolesFor(run) }),
  );

  const attempts = await readAttempts(store, run.agent, call, (id) => openChanges(services, store, id).list());
  const haveSchema = attempts.some(({ agent }) => store.agents.launch(agent.id).schema);
  const text = (haveSchema ? outcomeAsJson : describeOutcome)(attempts, reports);
  if (attempts.some(({ agent }) => agent.state === 'completed')) return text;
  return { text, failure: new Failure(check ? 'not_met' : 'error', 'No attempt completed.') };
}

/** No model is there to answer an attempt's question, and an answer to one alone would not be fair. */
async function rolesFor(run: RunHandle): Promise<Definition[]> {
  const { agents } = await run.chat.services.definitions(run.chat.folder);
  const frozen = run.launch.role;
  const written = frozen ? agents.find(({ name }) => name === frozen.name) : findRole(roleName(run), agents);
  const role = { ...written, ...frozen, delegable: true } as Definition;
  return [
    { ...role, tools: role.tools.filter((tool) => tool !== 'ask') },
    ...agents.filter((each) => each !== written),
  ];
}

async function planTasks(run: RunHandle, names: string[], task: string, check?: string): Promise<Task[]> {
  const { chat, agent, state } = run;
  const settings = chat.settings();
  if (agent.depth >= settings.get('subagents.depth'))
    throw new UserError('The attempts would be deeper than subagents.depth allows.');
  if (run.parent && !run.tools.find('delegate'))
    throw new UserError(`The role ${agent.role} may not start sub-agents, so it cannot compare models.`);
  const models = names.map((name) => chat.services.models.resolve(name, settings, agent.model.split('/')[0]));
  const isIsolated = !hasReadOnlyChildren(run);
  // It throws, with the cause, if no checkout can be cut.
  if (isIsolated) await findOrigin(chat.services, chat.folder, settings.trusted);
  const { prompt, fork } = await briefFor(run, task);
  const schema = !run.parent && settings.get('resultSchema');
  return models.map((model, index) => {
    const copy = models.slice(0, index + 1).filter(({ ref }) => ref === model.ref).length;
    return {
      description: copy > 1 ? `${model.ref} (${copy})` : model.ref,
      prompt,
      fork,
      attachments: fork || !state.openCommand ? undefined : attachmentsForModel(state.openCommand),
      role: roleName(run),
      model: model.ref,
      isUsersChoice: true,
      thinking: run.parent ? agent.effort : settings.get('thinking'),
      budget: shareOfBudget(settings, model, models.length),
      options: {
        isolation: isIsolated ? 'checkout' : undefined,
        check,
        schema: schema ? JSON.parse(schema) : undefined,
      },
    };
  });
}

/** In a conversation that has begun, each attempt carries it. With no task, it takes over the one that is under way. */
async function briefFor(run: RunHandle, task: string): Promise<Pick<Task, 'prompt' | 'fork'>> {
  const messages = run.chat.store.records.history(run.agent.id).filter(opensTurn);
  const earlier = messages.findLast(({ answeredByCommand }) => !answeredByCommand);
  if (!task && !earlier) throw new UserError('Give the task after the models.');
  if (messages.length < 2) return { prompt: task };
  const prompt = task || `Take over this task from where the conversation stands, and finish it:\n\n${earlier?.text}`;
  if (run.launch.engine === BUILT_IN) return { prompt, fork: true };
  // Another vendor's agent has no requests that a fork could extend.
  const { conversationSoFar } = await import('../../engines/prompt.ts');
  return { prompt: conversationSoFar(run) + prompt };
}

/** So that a costly attempt cannot starve the others. */
function shareOfBudget(settings: Settings, { price }: Model, attempts: number): Task['budget'] {
  const countsTokens = !price || countsAllTokens(settings.source('budget.tokens'));
  return {
    usd: settings.get('budget.usd') / attempts,
    tokens: countsTokens ? Math.ceil(settings.get('budget.tokens') / attempts) : undefined,
  };
}
