import type { SearchAnswer } from '../../../models/types.ts';
import { UserError } from '../../../protocol/errors.ts';
import type { CallContext } from '../../../runtime/index.ts';

/** About what a page of results adds to a request, and the most that a search may write. */
const EXPECTED = { input: 15_000, maxOutput: 4096 };

/** A search by the agent's own provider. It is a model call, so it is budgeted and recorded as one. */
export async function hostedSearch(query: string, { run, signal, replyEnded }: CallContext): Promise<SearchAnswer> {
  const { chat } = run;
  await replyEnded;
  const model = await run.model();
  const reserved = await chat.budget.reserve(run, model, { ...EXPECTED, closing: true });
  if (typeof reserved === 'string') throw new UserError(reserved);
  try {
    const startedAt = Date.now();
    const answer = await chat.services.models.search(model, query, chat.settings(), signal, {
      agent: run.agent.id,
      pause: (pause, over) => run.pausing(pause, over),
    });
    run.append({ kind: 'step', finish: 'stop', model: model.ref, usage: answer.usage, startedAt, purpose: 'search' });
    chat.budget.charge(run, answer.usage);
    return answer;
  } finally {
    reserved.release();
  }
}
