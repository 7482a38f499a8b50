// Reads, from a chat's record, the sub-agents that its agent last started.
import type { Agent } from '../../../protocol/agent.ts';
import { UserError } from '../../../protocol/errors.ts';
import { readArguments } from '../../../protocol/format.ts';
import type { EntryOf } from '../../../protocol/record.ts';
import type { Step } from '../../../protocol/steps.ts';
import type { RunHandle } from '../../../runtime/index.ts';
import { isJsonObject } from '../../../settings/json.ts';
import type { Tables } from '../../../store/store.ts';
import { scriptInMessage } from '../launch.ts';
import type { AgentOptions } from '../steps/options.ts';

export interface SavedTask {
  label: string;
  prompt: string;
  options: AgentOptions;
  /** Its checkout was merged. */
  isMerged?: boolean;
  /** What it had that a workflow's agent cannot have. */
  lacks?: string;
}

/** Tasks that ran side by side, or as a chain. */
export interface Stage {
  isChain: boolean;
  tasks: SavedTask[];
}

export interface Delegated {
  /** What the user had asked. */
  request: string;
  stages: Stage[];
}

/** A workflow that the chat's agent wrote. */
export interface Scripted {
  script: string;
  args: unknown;
}

const messagesOf = (store: Tables, { id }: Agent): EntryOf<'message'>[] =>
  store.records.standing(id).filter((entry) => entry.kind === 'message');

/** `asked` is what the call said of it. Only that tells a choice from a default. */
function taskOf(store: Tables, agent: Agent, asked: Record<string, unknown>): SavedTask {
  const { schema, check, pool, checkout, fork, after } = store.agents.launch(agent.id);
  const isIsolated = checkout !== undefined && checkout !== store.agents.launch(agent.parentId ?? '').checkout;
  const { usd, tokens } = agent.budget ?? {};
  const brief = () => messagesOf(store, agent).findLast(({ from, brief }) => brief && from === 'parent')?.text;
  return {
    label: agent.name,
    // A chain's step has its `{previous}` only in the call.
    prompt: typeof asked.prompt === 'string' ? asked.prompt : (brief() ?? agent.name),
    options: {
      agentType: agent.role === 'general' ? undefined : agent.role,
      model: agent.modelSource === 'task' || agent.modelSource === 'call' ? agent.model : undefined,
      effort: asked.thinking === 'inherit' ? 'inherit' : asked.thinking ? agent.effort : undefined,
      isolation: isIsolated ? 'checkout' : undefined,
      budget: asked.budget && (usd || tokens) ? { usd, tokens } : undefined,
      pool: isIsolated ? pool : undefined,
      check,
      schema,
    },
    isMerged: isIsolated && store.checkouts.get(checkout)?.merged !== undefined,
    lacks:
      (fork && "the chat's conversation") || (after && isIsolated && 'the checkout of the step before it') || undefined,
  };
}

function stageOf(store: Tables, call: EntryOf<'call'>): Stage {
  const input = readArguments(call.input);
  const list = [input.tasks, input.chain].find(Array.isArray) ?? [];
  const agents = store.agents.children(call.agentId, call.id);
  return {
    isChain: agents.some(({ id }) => store.agents.launch(id).after),
    tasks: agents.map((agent, index) =>
      taskOf(store, agent, { ...input, ...(isJsonObject(list[index]) && list[index]) }),
    ),
  };
}

const callsOf = ({ entries }: Step, tool: string): EntryOf<'call'>[] =>
  entries.filter((entry) => entry.kind === 'call').filter((call) => call.tool === tool);

/** The tasks of one reply ran together, however many calls it took to start them. */
function stagesOf(store: Tables, step: Step): Stage[] {
  const stages = callsOf(step, 'delegate').map((call) => stageOf(store, call));
  const together = { isChain: false, tasks: stages.flatMap(({ isChain, tasks }) => (isChain ? [] : tasks)) };
  return [together, ...stages.filter(({ isChain }) => isChain)].filter(({ tasks }) => tasks.length > 0);
}

function scriptOf(store: Tables, workflow: Agent): Scripted {
  const { source, args } = store.agents.launch(workflow.id).workflow ?? {};
  const script = messagesOf(store, workflow)
    .flatMap(({ text }) => scriptInMessage(text) ?? [])
    .at(-1);
  if (!script) throw new UserError(`This chat's last fan-out is a workflow already: ${source}`);
  return { script, args };
}

/** That of the newest turn that had one. */
export function lastFanOut({ chat: { store }, agent }: RunHandle): Delegated | Scripted {
  for (const { message, entries, steps } of store.records.turns(agent).toReversed()) {
    const children = entries.flatMap((entry) => (entry.kind === 'child' && store.agents.get(entry.agent)) || []);
    const workflow = children.findLast(({ phases }) => phases);
    if (workflow) return scriptOf(store, workflow);
    const stages = steps.flatMap((step) => stagesOf(store, step));
    if (stages.length > 0) return { request: message.typed ?? message.text, stages };
  }
  throw new UserError('There is nothing to save: this chat has not delegated any work.');
}
