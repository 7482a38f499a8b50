import type { Answer, Approval } from '../../protocol/chat.ts';
import { clip, dotted } from '../../protocol/format.ts';
import type { Entry } from '../../protocol/record.ts';
import { BELL } from '../escapes.ts';
import { describeOthers, type Form, formFor } from '../text/answers.ts';
import { allowRules, describeAnswer, describeAsker, describeQuestion, describeSubject } from '../text/questions.ts';
import { confirmation } from './input/dialogs.ts';
import { Field } from './input/field.ts';
import { Focus } from './input/focus.ts';
import { bold, dim, fitLine, hanging, paint, painted, paintSigned } from './theme.ts';
import { type Limits, renderFile } from './transcript/diff.ts';
import { renderMarkdown } from './transcript/markdown.ts';
import type { Ui } from './ui.ts';

const REASON = { entries: 40, characters: 600 };
const DIFF_SHOWN: Limits = { lines: Infinity, stretch: 30, characters: { changed: 1000, same: 200 } };
const QUOTED = '  │ ';
const MARK = paint('yellow', '◆');

/** What the agent said, or else thought, in the reply that made its newest call. */
function reasonIn(entries: Entry[]): string | undefined {
  const untilCall = entries.slice(0, entries.findLastIndex(({ kind }) => kind === 'call') + 1);
  const reply = untilCall.slice(untilCall.findLastIndex(({ kind }) => kind === 'step') + 1);
  const said = reply.findLast((entry) => entry.kind === 'text') ?? reply.findLast((entry) => entry.kind === 'thought');
  return said?.text
    .trim()
    .split(/\n\s*\n/)
    .at(-1)
    ?.slice(0, REASON.characters);
}

/**
 * Puts approvals to the user, one at a time. An answer has a field of its own, which takes the keys when `Focus` says
 * so, and needs Enter. A line there that is no answer goes on as the message that it is.
 */
export class Questions {
  readonly field: Field;
  readonly focus: Focus;
  #asked: { approval: Approval; form: Form; reply?: string } | undefined;
  /** An answer is on its way. */
  #isBusy = false;

  constructor(private readonly ui: Ui) {
    this.field = new Field(ui.screen, (line) => this.#take(line));
    const isFree = (): boolean => this.isAsking && ui.message.isEmpty && !ui.hasDialog && !ui.screen.isLent;
    this.focus = new Focus(isFree, ui.screen.redraw);
  }

  get isAsking(): boolean {
    return this.#asked !== undefined;
  }

  /** Catches up with what waits. */
  update(): void {
    const { approvals } = this.ui.conversation;
    const gone = this.#asked && !approvals.has(this.#asked.approval.id) ? this.#asked.approval : undefined;
    if (gone) {
      const answer = this.ui.app.store.approvals.get(gone.id)?.answer;
      this.#close();
      // A stop says so itself.
      if (answer?.verdict !== 'withdrawn')
        this.ui.note(`No longer asked${answer ? `: ${describeAnswer(answer)}` : ''}.`);
    }
    if (!this.#asked && !this.#isBusy) this.#askNext();
    this.focus.update();
  }

  deny(): void {
    this.ui.attempt(() => this.#answer({ verdict: 'deny' }));
  }

  render(width: number): string[] {
    if (!this.#asked) return [];
    const { approval, form } = this.#asked;
    const asker = describeAsker(approval).split(' > ').at(-1);
    const title = `${MARK} ${bold(fitLine(`${this.#where(approval)}${asker}: ${describeSubject(approval)}`, width - 2))}`;
    if (this.ui.hasDialog) return [title, dim('Waits for you. Esc closes this, and turns to it.')];
    // It is about to take the keys, and a Tab just then would give them back.
    if (this.focus.isWaiting) return [title, dim('Waits for you.')];
    if (!this.focus.isOnQuestion)
      return [title, dim(fitLine('Waits for you. Tab answers it, and keeps your message.', width))];
    const choices = [...form.choices, ...describeOthers(approval, [...this.ui.conversation.approvals.values()])];
    const field = this.field.render(width, { prompt: paint('yellow', form.label), rule: painted('yellow') });
    return [title, ...field, ...packed(choices, width - 2).flatMap((line) => hanging(' ', line, width).slice(0, 2))];
  }

  /** Names the chat that asks, unless it is the one on show. */
  #where({ chatId }: Approval): string {
    if (chatId === this.ui.conversation.chat?.id) return '';
    return `In "${clip(this.ui.app.store.chats.get(chatId)?.title ?? chatId, 24)}", `;
  }

  #askNext(): void {
    const { conversation, screen, transcript } = this.ui;
    const [approval] = conversation.approvals.values();
    if (!approval) return;
    this.#asked = { approval, form: formFor(approval) };
    if (approval.question.kind === 'tool') transcript.reviewed.add(approval.question.input);
    this.#show(approval);
    screen.signal(BELL);
  }

  #show(approval: Approval): void {
    const { app, screen, conversation, folds, transcript } = this.ui;
    const { question, agentId } = approval;
    if (question.kind === 'plan' && question.plan.trim() === transcript.lastText.trim()) return;
    const [asks = '', ...details] = describeQuestion(
      approval,
      (file) => renderFile(file, screen.width, DIFF_SHOWN),
      (warning) => hanging(' ', warning, screen.width),
    );
    // What the followed agent has said stands just above.
    const isElsewhere = question.kind === 'tool' && agentId !== conversation.followed?.id;
    const reason = isElsewhere && reasonIn(app.store.records.page(agentId, { limit: REASON.entries, tail: true }));
    const body =
      question.kind === 'plan'
        ? ['', ...renderMarkdown(question.plan, screen.width)]
        : details.flatMap((line) => renderDetail(line, screen.width));
    screen.print([
      ...hanging(MARK, this.#where(approval) + asks, screen.width, 'bold'),
      ...(reason ? hanging(' ', `“${reason}”`, screen.width, 'italic') : []),
      ...body,
    ]);
    const files = question.kind === 'tool' ? question.changes : undefined;
    if (files?.length) folds.add(() => files.flatMap((file) => renderFile(file, screen.width)));
  }

  /** Half an answer must never count for the next question. */
  #close(): void {
    if (!this.field.isEmpty) this.ui.message.restore(this.field.text);
    this.field.text = '';
    this.#asked = undefined;
    this.focus.release();
  }

  #take(line: string): void {
    const asked = this.#asked;
    if (!asked || !line) return;
    const answer = /^(\/[a-z]+(\s|$)|!)/.test(line) ? undefined : asked.form.parse(line);
    if (!answer) this.ui.submit(line);
    else if (answer === 'edit') this.ui.attempt(() => this.#editPlan());
    else {
      // In "no need to", the first word belongs to the reason.
      const reason = answer.reason && /^no /i.test(line) ? line : answer.reason;
      // A bare no rejects a plan, however it was edited.
      const reply = answer.verdict === 'once' || reason ? asked.reply : undefined;
      this.ui.attempt(() => this.#answer({ reply, ...answer, reason }));
    }
  }

  async #editPlan(): Promise<void> {
    const asked = this.#asked;
    if (asked?.approval.question.kind !== 'plan') return;
    const { editText } = await import('../follow/edit-text.ts');
    const plan = asked.reply ?? asked.approval.question.plan;
    asked.reply = (await this.ui.screen.lend(() => editText(plan))) ?? asked.reply;
    this.#show({ ...asked.approval, question: { kind: 'plan', plan: asked.reply ?? plan } });
  }

  async #mayKeepRules({ chatId }: Approval): Promise<boolean> {
    const { trustToKeepRules } = await import('../project-rules.ts');
    // A stray Enter must not trust a folder.
    const choices = [
      { value: false, label: 'Cancel' },
      { value: true, label: 'Trust it, and keep the rule' },
    ];
    return trustToKeepRules(this.ui.app, chatId, (explanation) => {
      this.ui.screen.print(explanation);
      return this.ui.ask(confirmation('Trust this folder?', choices));
    });
  }

  /** One that is refused is asked again. */
  async #answer(answer: Answer): Promise<void> {
    const { approval } = this.#asked ?? {};
    if (!approval) return;
    if (answer.verdict === 'project' && !(await this.#mayKeepRules(approval))) return;
    // It may have been answered elsewhere meanwhile.
    if (this.#asked?.approval !== approval) return;
    this.#close();
    this.#isBusy = true;
    try {
      await this.ui.app.command(approval.chatId, { type: 'answer', approval: approval.id, answer });
      this.#acknowledge(approval, answer);
      this.ui.conversation.refresh();
    } finally {
      this.#isBusy = false;
      this.update();
    }
  }

  /** A plan, and a call of the followed agent, show their own outcome. */
  #acknowledge(approval: Approval, answer: Answer): void {
    const { question, agentId } = approval;
    const isOwnCall =
      (question.kind === 'tool' || question.kind === 'question') && agentId === this.ui.conversation.followed?.id;
    if (question.kind === 'plan' || (isOwnCall && (answer.verdict === 'once' || answer.verdict === 'deny'))) return;
    const words = answer.reason ?? (question.kind === 'question' ? answer.reply : undefined);
    const rules = ['chat', 'project'].includes(answer.verdict) ? (answer.rules ?? allowRules(approval)) : [];
    const kept = rules.length > 0 ? ` It now allows ${rules.join(', ')}.` : '';
    this.ui.note(words ? `You answered: ${words}` : `${describeAnswer(answer).replace(/^it/, 'It')}.${kept}`);
  }
}

/** Each row of a model's text keeps the mark, also where it wraps, so that none passes for Coppice's own. */
function renderDetail(line: string, width: number): string[] {
  if (!line.startsWith(QUOTED)) return [paintSigned(line, /^ {2}([-+@]) /.exec(line)?.[1] ?? '')];
  return hanging(' ', line.slice(QUOTED.length), width - 2).map((row) => QUOTED + row.slice(2));
}

/** As many to a line as fit, so that none is cut in two. */
function packed(choices: string[], width: number): string[] {
  const lines: string[] = [];
  for (const choice of choices) {
    const joined = dotted(lines.at(-1), choice);
    if (lines.length > 0 && joined.length <= width) lines[lines.length - 1] = joined;
    else lines.push(choice);
  }
  return lines;
}
