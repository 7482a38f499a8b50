import type { Feature } from '../../runtime/index.ts';

/** Asks before a turn's sub-agents would cost more than `budget.askAboveUsd`, by an estimate. */
export const costEstimate: Feature = {
  beforeChildren(run, batch) {
    const key = `fan-out ${run.agent.id} ${batch.historyEnd}`;
    if (!run.chat.approvals.hasAnswerer(key) || !run.access().asks) return undefined;
    return import('./fan-outs.ts').then(({ confirmCost }) => confirmCost(run, key, batch));
  },
};
