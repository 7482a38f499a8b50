import type { SearchAnswer } from '../models/types.ts';
import { UserError } from '../protocol/errors.ts';
import { consentedModel } from './consent.ts';
import type { CallContext } from './services.ts';

/** About what a page of results adds to a request. */
const EXPECTED_TOKENS = 15_000;

/** A search by the agent's own provider. It is a model call, so it is budgeted and recorded as one. */
export async function hostedSearch(query: string, { run, signal, replyEnded }: CallContext): Promise<SearchAnswer> {
  const { session } = run;
  await replyEnded;
  const model = await consentedModel(run);
  const release = await session.budget.reserve(run, model, EXPECTED_TOKENS, true);
  if (typeof release === 'string') throw new UserError(release);
  try {
    const startedAt = Date.now();
    const answer = await session.services.models.search(model, query, session.settings(), signal);
    run.append({ kind: 'step', finish: 'stop', model: model.ref, usage: answer.usage, startedAt, purpose: 'search' });
    session.budget.charge(run, answer.usage);
    return answer;
  } finally {
    release();
  }
}
