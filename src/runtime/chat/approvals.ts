import { identicalTo } from '../../protocol/approvals.ts';
import { type Answer, type Approval, isAllowed, type Question, sameScope } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import { ruleProblem } from '../../protocol/rules.ts';
import { newId } from '../../store/database.ts';
import { allows } from '../../tools/rules.ts';
import type { ChatHandle, RunHandle } from '../seam/handles.ts';

const isFromUser = (answer: Answer | undefined): answer is Answer =>
  answer !== undefined && (isAllowed(answer) || answer.verdict === 'deny');

/** Names from the chat down to this agent. */
const pathTo = ({ parent, agent }: RunHandle): string[] =>
  parent ? [...pathTo(parent), `${agent.name} (${agent.nickname})`] : ['Chat'];

/**
 * The one queue of questions from a chat's tree to the user. An approval is stored as pending, and is settled once: by
 * the user's command, as unanswered when nobody attends, or as withdrawn when all who asked have been aborted.
 */
export class Approvals {
  readonly #waiting = new Map<string, Set<(answer: Answer) => void>>();

  constructor(private readonly chat: ChatHandle) {}

  hasAnswerer(key: string): boolean {
    return this.chat.attended || isFromUser(this.#latest(key)?.answer);
  }

  #latest(key: string): Approval | undefined {
    const { store, id } = this.chat;
    return store.approvals.latest(id, store.masks.words(key));
  }

  async ask(run: RunHandle, key: string, question: Question, detail: string): Promise<Answer> {
    const { signal } = run;
    signal.throwIfAborted();
    const known = this.#latest(key);
    if (isFromUser(known?.answer)) return known.answer;
    const approval = known && !known.answer ? known : this.#create(run, key, question);
    if (!this.chat.attended) return this.#settle(approval, { verdict: 'unanswered' });

    const answered = this.#answerTo(approval, signal);
    const answer = await run.waiting({ reason: 'approval', detail }, answered);
    signal.throwIfAborted();
    return answer;
  }

  async askAside(run: RunHandle, topic: string, question: Question, signal: AbortSignal): Promise<Answer> {
    if (signal.aborted) return { verdict: 'withdrawn' };
    const known = this.#latest(topic);
    const approval = known && !known.answer ? known : this.#create(run, topic, question);
    return this.chat.attended ? this.#answerTo(approval, signal) : this.#settle(approval, { verdict: 'unanswered' });
  }

  #answerTo(approval: Approval, signal: AbortSignal): Promise<Answer> {
    const waiters = this.#waiting.get(approval.id) ?? new Set();
    this.#waiting.set(approval.id, waiters);
    return new Promise<Answer>((resolve) => {
      const hear = (answer: Answer): void => {
        signal.removeEventListener('abort', leave);
        resolve(answer);
      };
      const leave = (): void => {
        waiters.delete(hear);
        resolve({ verdict: 'withdrawn' });
        if (waiters.size === 0) this.chat.unlessHalted(() => this.#settle(approval, { verdict: 'withdrawn' }));
      };
      waiters.add(hear);
      signal.addEventListener('abort', leave, { once: true });
    });
  }

  #create(run: RunHandle, key: string, question: Question): Approval {
    const { id: agentId, chatId } = run.agent;
    const approval = { id: newId(), chatId, agentId, path: pathTo(run), question, createdAt: Date.now() };
    this.chat.store.chats.touch(chatId);
    return this.chat.store.approvals.create(key, approval);
  }

  answer(id: string, answer: Answer): void {
    const approval = this.chat.store.approvals.get(id);
    if (approval?.chatId !== this.chat.id) throw new UserError(`There is no approval ${id}.`, 'not_found');
    if (approval.answer)
      throw new UserError(`Approval ${id} is no longer waiting (${approval.answer.verdict}).`, 'conflict');
    const { question } = approval;
    if (question.kind === 'question' && isAllowed(answer) && !answer.reply?.trim()) {
      throw new UserError(`${id} is a question, and needs an answer in words.`);
    }
    const problem = answer.rules?.map(ruleProblem).find(Boolean);
    if (problem) throw new UserError(problem);
    // The user is asked about each outside folder or host only once.
    const lasts = answer.verdict !== 'once' || (question.kind === 'tool' && question.intent.effect === 'look');
    const stands = lasts && isAllowed(answer);
    const rules = stands && question.kind === 'tool' ? (answer.rules ?? question.intent.rules) : [];
    if (rules.length > 0) this.#keepRules(rules, answer.verdict === 'project');
    const identical = identicalTo(approval, this.chat.store.approvals.pending(this.chat.id));
    for (const each of [approval, ...identical]) this.#settle(each, answer);
    if (stands) this.#settleCovered(question, rules);
  }

  /** Answers the waiting questions that a standing answer would have spared. */
  #settleCovered(question: Question, rules: string[]): void {
    for (const other of this.chat.store.approvals.pending(this.chat.id)) {
      const covered =
        other.question.kind === 'tool'
          ? other.question.intent.rules.length > 0 && allows(rules, other.question.intent)
          : sameScope(other.question, question);
      if (covered) this.#settle(other, { verdict: 'chat', rules });
    }
  }

  #keepRules(rules: string[], forProject: boolean): void {
    const { chat } = this;
    const { settings, folder } = chat.info;
    if (forProject) chat.services.allowInProject(folder, rules);
    chat.saveSettings({ ...settings, allow: [...new Set([...(settings.allow ?? []), ...rules])] });
  }

  /** A user who writes to an agent that has asked a question is answering it. */
  answerByMessage(agentId: string): void {
    for (const approval of this.chat.store.approvals.pending(this.chat.id)) {
      if (approval.agentId === agentId && approval.question.kind === 'question')
        this.#settle(approval, { verdict: 'once' });
    }
  }

  withdrawAbandoned(agentId: string): void {
    for (const approval of this.chat.store.approvals.pending(this.chat.id)) {
      const abandoned = approval.agentId === agentId && !this.#waiting.has(approval.id);
      if (abandoned) this.#settle(approval, { verdict: 'withdrawn' });
    }
  }

  #settle(approval: Approval, answer: Answer): Answer {
    this.chat.store.approvals.answer(approval, answer);
    this.chat.store.chats.touch(approval.chatId);
    for (const hear of this.#waiting.get(approval.id) ?? []) hear(answer);
    this.#waiting.delete(approval.id);
    return answer;
  }
}
