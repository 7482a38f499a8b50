import { type Agent, currentStep } from '../../protocol/agent.ts';
import { clip, formatCacheHits, formatCost, formatSpentTokens } from '../../protocol/format.ts';
import { addUsage, NO_USAGE, type Usage } from '../../protocol/model.ts';
import { placeOfWork } from '../../protocol/workers.ts';
import { escapeControls } from '../output.ts';

export const spaced = (word: string): string => word.replaceAll('_', ' ');

export const agentLabel = ({ parentId, name, nickname }: Agent): string =>
  parentId ? `${nickname} (${clip(name, 60)})` : `"${clip(name, 60)}"`;

export function describeState({ state, reason, abandoned }: Pick<Agent, 'state' | 'reason' | 'abandoned'>): string {
  if (abandoned) return 'abandoned';
  return reason && reason !== 'children' && state !== 'stopped' ? `${state}: ${spaced(reason)}` : spaced(state);
}

/** Why it waits or failed, or else what it did last. */
export const describeStep = (agent: Agent): string => (agent.state !== 'running' && agent.detail) || currentStep(agent);

export const describeCheckout = ({ parentId, nickname, checkout, worker }: Agent): string | undefined =>
  checkout &&
  `${parentId ? nickname : 'The chat'} has a private checkout from ${checkout.base.slice(0, 10)}, saved as ${checkout.ref}${worker ? `, on ${escapeControls(placeOfWork(worker))}` : ''}.`;

export const totalUsage = (agents: Agent[]): Usage => agents.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE);

/** What these agents have spent together: tokens, cost and cache hits, as far as each is known. */
export function describeSpend(agents: Agent[]): string[] {
  const usage = totalUsage(agents);
  const hits = formatCacheHits(usage);
  return [formatSpentTokens(agents.map((agent) => agent.usage)), formatCost(usage), hits && `${hits} cached`].filter(
    (figure) => figure !== undefined,
  );
}
