import { type Answer, isAllowed } from '../../protocol/chat.ts';
import type { PlanProgress } from '../../protocol/modes.ts';
import type { Feedback, RunHandle, RunHooks, Verdict } from '../../runtime/index.ts';
import { hasUserMail, isUndisturbed, latestProgress, leaveMode, recordProgress } from './progress.ts';

const PROMPT = `Plan mode: until the runtime tells you that your plan is approved, you and your sub-agents can change nothing. First find out what the task needs, with "explore" sub-agents in parallel where there is much to read. Then end with a reply that is the whole plan and nothing else: the steps, the files that each touches, how you will check the result, and any risk or assumption. The user will approve, edit or reject it.`;
const APPROVED = 'You may now make changes. Carry it out.';
const UNANSWERED =
  'Nobody was there to approve the plan, so nothing was changed. Resume in a terminal to be asked again.';

const enter = (run: RunHandle, phase: PlanProgress['phase'], text: string) =>
  recordProgress(run, { mode: 'plan', phase }, text);

/** The proposal that still waits for an answer. */
function proposal(run: RunHandle): number | undefined {
  const standing = latestProgress<PlanProgress>(run, 'plan');
  return standing?.progress.phase === 'proposed' && isUndisturbed(run, standing) ? standing.id : undefined;
}

/** A user who writes to the agent has not approved the plan as it stands. */
function declineOpenPlans({ chat: { store, id: chatId, approvals } }: RunHandle): void {
  for (const { id, question } of store.approvals.pending(chatId)) {
    if (question.kind === 'plan') approvals.answer(id, { verdict: 'deny' });
  }
}

async function askUser(run: RunHandle, note: number, text: string): Promise<Answer> {
  const asked = run.chat.approvals.ask(run, `plan ${note}`, { kind: 'plan', plan: text }, 'Its plan');
  for (;;) {
    if (hasUserMail(run)) declineOpenPlans(run);
    const answer = await Promise.race([asked, run.nextChange()]);
    if (answer) return answer;
  }
}

async function reviewPlan(run: RunHandle, reply: string): Promise<Verdict | Feedback> {
  const text = reply || run.state.replies.result(false).text.trim();
  const note = proposal(run) ?? enter(run, 'proposed', 'The plan is ready. Nothing has been changed.').id;
  const answer = await askUser(run, note, text);
  if (isAllowed(answer)) {
    const edited = answer.reply?.trim() && answer.reply.trim() !== text ? answer.reply : undefined;
    leaveMode(run);
    enter(run, 'approved', edited ? 'The plan was approved, with edits.' : 'The plan was approved.');
    const approval = edited ? 'edited your plan, and approved the version below' : 'approved your plan';
    return { feedback: `The user ${approval}. ${APPROVED}${edited ? `\n\n${edited}` : ''}` };
  }
  if (answer.verdict !== 'deny') return { state: 'failed', reason: 'unanswered', detail: UNANSWERED };
  if (!answer.reason && !hasUserMail(run)) {
    enter(run, 'rejected', 'The plan was rejected. Nothing has been changed.');
    return { state: 'stopped', reason: 'user' };
  }
  enter(run, 'revising', 'The plan was sent back.');
  const why = answer.reason ? `Their reason: ${answer.reason}` : 'Their message follows.';
  return { feedback: `The user has not approved the plan. Give a revised one, whole. ${why}` };
}

export const plan = (run: RunHandle): RunHooks => ({
  prompt: () => PROMPT,
  start() {
    if (proposal(run) === undefined) declineOpenPlans(run);
    return undefined;
  },
  isReviewing: () => proposal(run) !== undefined,
  review: (reply) => reviewPlan(run, reply),
});
