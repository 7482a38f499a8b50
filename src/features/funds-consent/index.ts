import type { Feature } from '../../runtime/index.ts';

/** Once a provider has run out of funds, each new sub-agent of the chat needs the user's consent to its model. */
export const fundsConsent: Feature = {
  attach(run) {
    if (!run.parent || run.agent.createdAt < (run.chat.info.outOfFundsAt ?? Infinity)) return undefined;
    return { beforeModel: async (model) => (await import('./consent.ts')).askConsent(run, model) };
  },
};
