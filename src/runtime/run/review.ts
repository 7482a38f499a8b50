import { NUDGES } from '../record/prompts.ts';
import { Failure } from '../seam/errors.ts';
import type { RunHooks } from '../seam/feature.ts';
import type { RunHandle } from '../seam/handles.ts';
import type { Feedback, Verdict } from '../seam/values.ts';

const CHANCES = 2;

/** Asks the model to mend its reply, or fails the run once it has had its chances. */
export function sendBack(run: RunHandle, { feedback, failure }: Feedback): void {
  if (failure && (run.state.nudges[failure.reason] ?? 0) >= (failure.chances ?? CHANCES)) {
    throw new Failure(failure.reason, failure.detail);
  }
  run.append({ kind: 'message', from: 'runtime', text: feedback, about: failure?.reason });
}

/** A blank reply stands only for something said before it, and a sub-agent is first asked for a better one. */
function lacksAnswer({ state, agent }: RunHandle): boolean {
  if (state.replies.last.text.trim()) return false;
  const hasSaidSomething = state.replies.result(true).text.trim();
  const wasAsked = !agent.parentId || state.nudges.no_result;
  return !hasSaidSomething || !wasAsked;
}

/** Puts a final reply to each feature in turn. Returns nothing if one of them has sent it back. */
export async function reviewReply(run: RunHandle, hooks: RunHooks[]): Promise<Verdict | undefined> {
  if (lacksAnswer(run)) {
    sendBack(run, { feedback: NUDGES.blank, failure: { reason: 'no_result', detail: 'It gave no answer.' } });
    return undefined;
  }
  const reply = run.state.replies.last.text.trim();
  let verdict: Verdict = { state: 'completed' };
  for (const each of hooks) {
    const review = each.review && (await each.review(reply));
    if (!review) continue;
    if ('feedback' in review) {
      sendBack(run, review);
      return undefined;
    }
    if (review.state !== 'completed') return review;
    verdict = { ...verdict, ...review, facts: { ...verdict.facts, ...review.facts } };
  }
  return verdict;
}
