import { type Answer, type Approval, isAllowed, type Question } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import { newId } from '../../store/database.ts';
import { allows } from '../../tools/rules.ts';
import type { Run } from '../run/run.ts';
import type { Session } from './session.ts';

export const sameScope = (a: Question, b: Question): boolean =>
  a.kind === 'consent' && b.kind === 'consent' && JSON.stringify(a.scope) === JSON.stringify(b.scope);

/** To follow a sentence that says what the user refused. */
export const reasonGiven = ({ reason }: Answer): string => (reason ? ` Their reason: ${reason}` : '');

const isFromUser = (answer: Answer | undefined): answer is Answer =>
  answer !== undefined && (isAllowed(answer) || answer.verdict === 'deny');

/** The one queue of questions from a chat's tree to the user. */
export class Approvals {
  readonly #waiting = new Map<string, Set<(answer: Answer) => void>>();

  constructor(private readonly session: Session) {}

  /** Whether somebody is there, or the user answered while no process ran the chat. */
  hasAnswerer(key: string): boolean {
    const { attended, store, chat } = this.session;
    return attended || isFromUser(store.approvals.latest(chat.id, key)?.answer);
  }

  /** Those who use the same `key` share one question, and so does a call that is made again after a restart. */
  async ask(run: Run, key: string, question: Question, detail: string): Promise<Answer> {
    const { signal } = run;
    signal.throwIfAborted();
    const known = this.session.store.approvals.latest(this.session.chat.id, key);
    if (isFromUser(known?.answer)) return known.answer;
    const approval = known && !known.answer ? known : this.#create(run, key, question);
    if (!this.session.attended) return this.#settle(approval, { verdict: 'unanswered' });

    const waiters = this.#waiting.get(approval.id) ?? new Set();
    this.#waiting.set(approval.id, waiters);
    const answered = new Promise<Answer>((resolve) => {
      const hear = (answer: Answer): void => {
        signal.removeEventListener('abort', leave);
        resolve(answer);
      };
      const leave = (): void => {
        waiters.delete(hear);
        resolve({ verdict: 'withdrawn' });
        if (waiters.size === 0) this.session.unlessHalted(() => this.#settle(approval, { verdict: 'withdrawn' }));
      };
      waiters.add(hear);
      signal.addEventListener('abort', leave, { once: true });
    });
    const answer = await run.activity.waiting({ reason: 'approval', detail }, answered);
    signal.throwIfAborted();
    return answer;
  }

  #create(run: Run, key: string, question: Question): Approval {
    const { id: agentId, chatId } = run.agent;
    const approval = { id: newId(), chatId, agentId, path: run.path(), question, createdAt: Date.now() };
    this.session.fenced.approvals.create(key, approval);
    this.session.fenced.chats.touch(chatId);
    return approval;
  }

  answer(id: string, answer: Answer): void {
    const approval = this.session.store.approvals.get(id);
    if (approval?.chatId !== this.session.chat.id) throw new UserError(`There is no approval ${id}.`, 'not_found');
    if (approval.answer)
      throw new UserError(`Approval ${id} is no longer waiting (${approval.answer.verdict}).`, 'conflict');
    const { question } = approval;
    if (question.kind === 'question' && isAllowed(answer) && !answer.reply?.trim()) {
      throw new UserError(`${id} is a question, and needs an answer in words.`);
    }
    // The user is asked about each outside folder or host only once.
    const lasts = answer.verdict !== 'once' || (question.kind === 'tool' && question.intent.effect === 'look');
    if (!lasts || !isAllowed(answer)) return void this.#settle(approval, answer);
    const rules = question.kind === 'tool' ? (answer.rules ?? question.intent.rules) : [];
    if (rules.length > 0) this.#keepRules(rules, answer.verdict === 'project');
    this.#settle(approval, answer);
    for (const other of this.session.store.approvals.pending(approval.chatId)) {
      const covered =
        other.question.kind === 'tool'
          ? other.question.intent.rules.length > 0 && allows(rules, other.question.intent)
          : sameScope(other.question, question);
      if (covered) this.#settle(other, { verdict: 'chat', rules });
    }
  }

  #keepRules(rules: string[], forProject: boolean): void {
    const { session } = this;
    const { settings, folder } = session.chat;
    if (forProject) session.services.allowInProject(folder, rules);
    session.saveSettings({ ...settings, allow: [...new Set([...(settings.allow ?? []), ...rules])] });
  }

  /** A user who writes to an agent that has asked a question is answering it. */
  answerByMessage(agentId: string): void {
    for (const approval of this.session.store.approvals.pending(this.session.chat.id)) {
      if (approval.agentId === agentId && approval.question.kind === 'question')
        this.#settle(approval, { verdict: 'once' });
    }
  }

  /** Takes back what an agent asked before a crash and has not asked again. */
  withdrawAllOf(agentId: string): void {
    for (const approval of this.session.store.approvals.pending(this.session.chat.id)) {
      const abandoned = approval.agentId === agentId && !this.#waiting.has(approval.id);
      if (abandoned) this.#settle(approval, { verdict: 'withdrawn' });
    }
  }

  #settle(approval: Approval, answer: Answer): Answer {
    this.session.fenced.approvals.answer(approval, answer);
    this.session.fenced.chats.touch(approval.chatId);
    for (const hear of this.#waiting.get(approval.id) ?? []) hear(answer);
    this.#waiting.delete(approval.id);
    return answer;
  }
}
