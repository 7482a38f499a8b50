import { type Answer, isAllowed } from '../../../protocol/chat.ts';
import type { PlanProgress } from '../../../protocol/modes.ts';
import type { Run } from '../../../runtime/run/run.ts';
import { advance, hasUserMail, isUndisturbed, leaveMode, type Mode, standingOf } from '../mode.ts';

const PROMPT = `Plan mode: until the runtime tells you that your plan is approved, you and your sub-agents can change nothing. First find out what the task needs, with "explore" sub-agents in parallel where there is much to read. Then end with a reply that is the whole plan and nothing else: the steps, the files that each touches, how you will check the result, and any risk or assumption. The user will approve, edit or reject it.`;
const APPROVED = 'You may now make changes. Carry it out.';
const UNANSWERED =
  'Nobody was there to approve the plan, so nothing was changed. Resume in a terminal to be asked again.';

const enter = (run: Run, phase: PlanProgress['phase'], text: string) => advance(run, { mode: 'plan', phase }, text);

/** The proposal that still waits for an answer. */
function proposal(run: Run): number | undefined {
  const standing = standingOf<PlanProgress>(run, 'plan');
  return standing?.progress.phase === 'proposed' && isUndisturbed(run, standing) ? standing.id : undefined;
}

/** A user who writes to the agent has not approved the plan as it stands. */
function declineOpenPlans({ session: { store, chat, approvals } }: Run): void {
  for (const { id, question } of store.approvals.pending(chat.id)) {
    if (question.kind === 'plan') approvals.answer(id, { verdict: 'deny' });
  }
}

async function askUser(run: Run, note: number, text: string): Promise<Answer> {
  const asked = run.session.approvals.ask(run, `plan ${note}`, { kind: 'plan', plan: text }, 'Its plan');
  for (;;) {
    if (hasUserMail(run)) declineOpenPlans(run);
    const answer = await Promise.race([asked, run.nextChange()]);
    if (answer) return answer;
  }
}

export const plan: Mode = {
  extras: () => ({ prompt: PROMPT }),
  prepare: declineOpenPlans,
  isJudging: (run) => proposal(run) !== undefined,

  async judge(run) {
    const { replies } = run.tally;
    const text = (replies.last.trim() || replies.result(false).text).trim();
    const note = proposal(run) ?? enter(run, 'proposed', 'The plan is ready. Nothing has been changed.').id;
    const answer = await askUser(run, note, text);
    if (isAllowed(answer)) {
      const edited = answer.reply?.trim() && answer.reply.trim() !== text ? answer.reply : undefined;
      leaveMode(run);
      enter(run, 'approved', edited ? 'The plan was approved, with edits.' : 'The plan was approved.');
      const approval = edited ? 'edited your plan, and approved the version below' : 'approved your plan';
      return void run.nudge(`The user ${approval}. ${APPROVED}${edited ? `\n\n${edited}` : ''}`);
    }
    if (answer.verdict !== 'deny') return { state: 'failed', reason: 'unanswered', detail: UNANSWERED };
    if (!answer.reason && !hasUserMail(run)) {
      enter(run, 'rejected', 'The plan was rejected. Nothing has been changed.');
      return { state: 'stopped', reason: 'user' };
    }
    enter(run, 'revising', 'The plan was sent back.');
    const why = answer.reason ? `Their reason: ${answer.reason}` : 'Their message follows.';
    return void run.nudge(`The user has not approved the plan. Give a revised one, whole. ${why}`);
  },
};
