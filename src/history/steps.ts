// Which step of an agent each edit belongs to.
import type { Agent } from '../protocol/agent.ts';
import { UserError } from '../protocol/errors.ts';
import { describeCall, plural } from '../protocol/format.ts';
import type { StepDetails } from '../protocol/step-details.ts';
import type { Step } from '../protocol/steps.ts';
import type { Services } from '../runtime/index.ts';
import type { ListedEdit } from '../store/files.ts';
import type { Tables } from '../store/store.ts';
import { type History, openHistory, type Work } from './history.ts';

export interface StepWork extends Work {
  step: Step;
}

/**
 * An agent's steps, each with what was done for it. What a sub-agent wrote in the same folder belongs to the step that
 * its parent was in. Work that a rewind abandoned, and the user's own merges and reverts, belong to none.
 */
export async function workBySteps(history: History, store: Tables, agent: Agent): Promise<StepWork[]> {
  const steps = store.records.turns(agent).flatMap((turn) => turn.steps);
  const parts: StepWork[] = steps.map((step) => ({ step, edits: [], gaps: [] }));
  const standing = new Set(steps.flatMap(({ entries }) => entries.map(({ id }) => id)));
  function partOf({ id, call, agentId, via }: Pick<ListedEdit, 'id' | 'call' | 'agentId'> & { via?: string }) {
    const isAbandoned = agentId === agent.id ? call && !standing.has(call) : store.agents.get(agentId)?.abandoned;
    if (isAbandoned || via === 'revert' || (via === 'merge' && !call)) return undefined;
    return parts.findLast(({ step }) => step.id <= (call ?? id));
  }
  const { edits, gaps } = await history.work(agent.id);
  for (const edit of edits) partOf(edit)?.edits.push(edit);
  for (const gap of gaps) partOf(gap)?.gaps.push(gap);
  return parts;
}

const wordsOf = ({ entries }: Step): string =>
  entries
    .flatMap((entry) => (entry.kind === 'thought' || entry.kind === 'text' ? entry.text.trim() : []))
    .filter(Boolean)
    .join('\n\n');

export async function describeStep(
  history: History,
  store: Tables,
  agent: Agent,
  parts: StepWork[],
  part: StepWork,
): Promise<StepDetails> {
  const { step, edits } = part;
  const soFar = parts
    .map((each) => each.step)
    .filter(({ turn, number }) => turn === step.turn && number <= step.number);
  const writers = new Set(edits.map(({ agentId }) => agentId).filter((id) => id !== agent.id));
  return {
    agent: agent.id,
    step: step.number,
    turn: step.turn,
    entry: step.id,
    reasoning: wordsOf(soFar.findLast(wordsOf) ?? step),
    calls: step.entries.flatMap((entry) => {
      if (entry.kind !== 'call') return [];
      const { verb, target } = describeCall(entry.tool, entry.input);
      return `${verb} ${target}`.trim();
    }),
    files: await history.diff(edits),
    notKept: history.notKept(part),
    subAgents: [...writers].map((id) => ({ id, nickname: store.agents.get(id)?.nickname ?? id })),
  };
}

/** The step with this number, or the one that this entry is in. */
export async function readStep(
  services: Services,
  store: Tables,
  agentId: string,
  wanted: { step?: number; entry?: number },
): Promise<StepDetails> {
  const agent = store.agents.require(agentId);
  const history = openHistory(services, store, agent.chatId);
  const parts = await workBySteps(history, store, agent);
  const part = parts.find(
    ({ step }) => step.number === wanted.step || step.entries.some(({ id }) => id === wanted.entry),
  );
  if (!part) throw new UserError(`There is no such step: the agent has ${plural(parts.length, 'step')}.`, 'not_found');
  return describeStep(history, store, agent, parts, part);
}
