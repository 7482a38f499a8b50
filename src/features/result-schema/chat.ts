// A schema for a chat's own answers, which must get along with its modes and commands.
import { isDeepStrictEqual } from 'node:util';
import { opensTurn } from '../../protocol/steps.ts';
import type { RunHandle, RunHooks } from '../../runtime/index.ts';
import { instruction } from './instruction.ts';
import { reviewAgainstSchema } from './review.ts';

/** An aside such as `/compact` gives no answer, and a comparison gives several that have each been checked. */
function isExempt({ agent, chat: { store }, children, state }: RunHandle, schema: object): boolean {
  if (state.lastStep?.usage.modelCalls) return false;
  const entries = store.records.standing(agent.id);
  const tookSchema = ({ id }: { id: string }): boolean => isDeepStrictEqual(store.agents.launch(id).schema, schema);
  return entries.slice(entries.findLastIndex(opensTurn)).some((entry) => {
    if (entry.kind === 'message') return entry.aside;
    return entry.kind === 'note' && entry.comparison && children.list(entry.id).every(tookSchema);
  });
}

export const forChat = (run: RunHandle, schema: object): RunHooks => ({
  beforeMessage: () => instruction(schema),

  review(reply) {
    // A plan is for the user to read, and the answer comes after it.
    if (run.chat.settings().get('mode') === 'plan' || isExempt(run, schema)) return undefined;
    const review = reviewAgainstSchema(reply, schema);
    // The schema may be newer than the last message, or have been lost to a summary.
    return 'feedback' in review ? { ...review, feedback: `${review.feedback}\n${instruction(schema)}` } : review;
  },

  // A mode reviews after this, and may put other text in the result's place.
  end(verdict) {
    if (verdict.state !== 'completed' || verdict.result === undefined || isExempt(run, schema)) return verdict;
    const review = reviewAgainstSchema(verdict.result.trim(), schema);
    return {
      ...verdict,
      ...('feedback' in review ? { state: 'failed', reason: 'schema', detail: review.failure?.detail } : review),
    };
  },
});
