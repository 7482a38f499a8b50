import * as z from 'zod/mini';
import { isAllowed } from '../../protocol/chat.ts';
import { clip } from '../../protocol/format.ts';
import type { Mail } from '../../protocol/record.ts';
import { staysInside } from '../calls/gate.ts';
import type { Run } from '../run/run.ts';
import type { CallContext, Result, RuntimeTool } from '../services.ts';

const NO_ANSWER = 'No answer is coming. Use your judgment, and say what you assumed.';
/** A message answers it, and the model reads that next. */
const SEE_MESSAGE = 'The answer follows.';

const isFrom = ({ agent }: Run, { asker }: Mail): boolean => asker?.id === agent.id;

const hasAnswer = ({ inbox }: Run, call: number): boolean =>
  inbox.some(({ id, from, dismisses }) => id > call && (from === 'parent' || from === 'user' || dismisses));

async function askUser(question: string, { run, call }: CallContext): Promise<Result> {
  const key = `question ${call}`;
  if (!run.session.approvals.hasAnswerer(key)) return { text: NO_ANSWER };
  const answer = await run.session.approvals.ask(run, key, { kind: 'question', question }, 'A question');
  return { text: isAllowed(answer) ? (answer.reply ?? SEE_MESSAGE) : `${NO_ANSWER} ${answer.reason ?? ''}`.trim() };
}

/** The question and its answer are both mail, so a restart finds them, and the call only has to wait again. */
async function askParent(question: string, parent: Run, { run, call, signal }: CallContext): Promise<Result> {
  const { agent, session } = run;
  if ((agent.asking ?? 0) < call) {
    agent.asking = call;
    run.save();
    const asker = { id: agent.id, nickname: agent.nickname };
    session.supervisor.post(parent.agent, { from: 'child', text: question, asker });
  }
  const wait = { reason: 'answer', detail: `Asked its parent: ${clip(question, 200)}` } as const;
  while (!hasAnswer(run, call) && !signal.aborted) await run.activity.waiting(wait, run.nextChange());
  // Where the user has answered or stopped it, its parent need not.
  parent.takeMail((mail) => isFrom(run, mail));
  agent.asking = undefined;
  return { text: signal.aborted ? 'You were stopped while waiting.' : SEE_MESSAGE };
}

export const ask: RuntimeTool<{ question: string }> = {
  name: 'ask',
  description: 'Ask whoever gave you the task, and wait for the answer. Only for what you cannot find out or assume.',
  input: z.object({ question: z.string().check(z.minLength(1), z.maxLength(10_000)) }),
  changes: false,
  waits: true,
  intent: staysInside('ask'),
  run: ({ question }, context) =>
    context.run.parent ? askParent(question, context.run.parent, context) : askUser(question, context),
};

export const hasQuestion = ({ inbox }: Run): boolean => inbox.some((mail) => mail.asker);

/** Call before a parent waits for its children: one whose question it has read and not answered would wait for ever. */
export function dismissQuestions(parent: Run): void {
  for (const child of parent.children) {
    const { asking } = child.agent;
    if (!asking || hasAnswer(child, asking) || parent.inbox.some((mail) => isFrom(child, mail))) continue;
    parent.session.supervisor.post(child.agent, { from: 'runtime', text: NO_ANSWER, dismisses: true });
  }
}
