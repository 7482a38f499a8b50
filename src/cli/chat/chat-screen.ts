import { matchesKey } from '@earendil-works/pi-tui';
import type { App } from '../../app/types.ts';
import { type Agent, isLive } from '../../protocol/agent.ts';
import type { Chat } from '../../protocol/chat.ts';
import { deferred } from '../../protocol/deferred.ts';
import { errorMessage } from '../../protocol/errors.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { BELL } from '../escapes.ts';
import { interrupt } from '../signals.ts';
import { Conversation } from './conversation.ts';
import { Composer } from './input/composer.ts';
import type { Dialog, DialogMaker } from './input/dialogs.ts';
import type { Field } from './input/field.ts';
import { Keys } from './input/keys.ts';
import { Questions } from './questions.ts';
import { type LiveFrame, Screen } from './screen.ts';
import { describeTitle, renderActivity, renderStatus } from './status.ts';
import { accent, bold, dim, fitLine, hanging, paint, SPIN_MS } from './theme.ts';
import { renderExit } from './transcript/entries.ts';
import { Folds, Transcript } from './transcript/transcript.ts';
import { renderTree } from './tree.ts';
import type { Ui } from './ui.ts';

/** After a shorter turn the user is still looking. */
const BELL_AFTER_MS = 10_000;
/** A hook or a command that is slow to end would otherwise look like a hang. */
const SLOW_EXIT_MS = 1000;
const TREE_ROWS = 12;
/** The status, the activity and the blank lines between the parts. */
const OTHER_ROWS = 5;

/** Puts the parts on one screen: the transcript, what is under way, the message box or what stands in for it, and the tree. */
export class ChatScreen implements Ui {
  readonly screen = new Screen();
  readonly folds = new Folds();
  readonly conversation: Conversation;
  readonly composer: Composer;
  readonly questions: Questions;
  transcript: Transcript;
  readonly #keys: Keys;
  readonly #left = deferred();
  readonly #cleanUps: (() => void)[] = [];
  /** What still runs for the chats that the user has turned away from, such as their end hooks. */
  readonly #partings: Promise<void>[] = [];
  readonly #outOfSight = new Set<string>();
  #dialog: (Dialog & { cancel(): void }) | undefined;
  /** The chat's own transcript, while a sub-agent's is on show. */
  #own: Transcript;
  #isLeaving = false;
  #workingSince: number | undefined;
  #animation: NodeJS.Timeout | undefined;

  constructor(
    readonly app: App,
    folder: string,
    settings: Overrides,
  ) {
    this.conversation = new Conversation(app, folder, settings, {
      record: (update) => this.transcript.update(update),
      exited: (job) => this.screen.print(renderExit(job, this.screen.width)),
      changed: () => this.#changed(),
    });
    this.transcript = this.#own = this.#newTranscript();
    this.composer = new Composer(this, (text, attachments) => this.#start(text, attachments));
    this.questions = new Questions(this);
    this.#keys = new Keys(this, this.composer, this.questions);
  }

  get message(): Field {
    return this.composer.field;
  }

  get hasDialog(): boolean {
    return this.#dialog !== undefined;
  }

  /** Takes the terminal, and gives it back once the user leaves. */
  async run(begin: () => unknown): Promise<void> {
    this.screen.open({ frame: () => this.#frame(), key: (data) => this.attempt(() => this.#key(data)) });
    this.attempt(begin);
    let notice: NodeJS.Timeout | undefined;
    try {
      await Promise.race([this.#left.promise, this.conversation.closed]);
      notice = setTimeout(() => this.note('Finishing up. Ctrl-C twice leaves at once.'), SLOW_EXIT_MS);
      await this.#stopWork();
    } finally {
      clearTimeout(notice);
      this.conversation.close();
      for (const cleanUp of this.#cleanUps) cleanUp();
      await this.screen.close();
    }
  }

  leave(): void {
    this.#isLeaving = true;
    this.#left.resolve();
  }

  onLeave(cleanUp: () => void): void {
    this.#cleanUps.push(cleanUp);
  }

  note(text: string): void {
    this.screen.print(hanging(dim('·'), text, this.screen.width, 'dim'));
  }

  attempt(work: () => unknown): void {
    const report = (error: unknown): void =>
      this.screen.print(hanging(paint('red', '✗'), errorMessage(error), this.screen.width, 'red'));
    void (async () => work())()
      .catch(report)
      .finally(() => this.#changed());
  }

  ask<Value>(make: DialogMaker<Value>): Promise<Value | undefined> {
    this.#dialog?.cancel();
    return new Promise((resolve) => {
      const done = (value?: Value): void => {
        this.#dialog = undefined;
        this.questions.focus.release();
        resolve(value);
      };
      this.#dialog = { ...make(done), cancel: () => done() };
      this.screen.redraw();
    });
  }

  submit(text: string): void {
    this.attempt(() => this.composer.submit(text));
    this.questions.focus.release();
  }

  open(chatId?: string): void {
    const { conversation } = this;
    if (conversation.chat && conversation.isWorking) this.#leaveAtWork(conversation.chat);
    else if (conversation.chat && conversation.chat.id !== chatId)
      this.#partings.push(this.app.leave(chatId ? 'resume' : 'new', [conversation.chat.id]));
    conversation.open(chatId);
    this.#workingSince = undefined;
    this.transcript = this.#own = this.#newTranscript();
    const { root, chat } = conversation;
    if (!root || !chat) return;
    this.#heading(chat.title);
    this.#replay(root);
    if (root.state === 'interrupted')
      this.note('The process that ran this chat ended in mid-turn. /continue goes on from there.');
  }

  follow(agent: Agent): void {
    if (agent.id === this.conversation.followed?.id) return;
    this.#heading(agent.parentId ? `${agent.nickname}: ${agent.name}` : 'Back in the chat');
    this.transcript = agent.parentId ? this.#newTranscript() : this.#own;
    if (agent.parentId) this.#replay(agent);
    else this.conversation.follow(agent.id, this.#own.cursor);
  }

  /** Says that a chat goes on out of sight, and later how it ended. */
  #leaveAtWork({ id, title }: Chat): void {
    const { app, conversation } = this;
    this.note(`"${title}" goes on until you leave. /resume turns back to it.`);
    if (!app.holds(id) || this.#outOfSight.has(id)) return;
    this.#outOfSight.add(id);
    this.attempt(async () => {
      await app.settled(id).finally(() => this.#outOfSight.delete(id));
      const root = !this.#isLeaving && conversation.chat?.id !== id && app.store.agents.get(id);
      if (!root) return;
      this.note(`"${title}" has ${root.state === 'completed' ? 'finished' : root.state}. /resume turns back to it.`);
      this.screen.signal(BELL);
    });
  }

  #newTranscript(): Transcript {
    return new Transcript(this.screen, this.app.store, this.folds);
  }

  #heading(title: string): void {
    this.screen.print([`${accent('──')} ${bold(fitLine(title, this.screen.width - 6))} ${accent('──')}`]);
  }

  #replay(agent: Agent): void {
    const { entries, more, cursor } = this.conversation.recent(agent);
    if (more) this.note('Earlier steps are left out. /browser shows them all.');
    this.transcript.replay(entries, more);
    this.transcript.cursor = cursor;
    if (!isLive(agent.state)) this.transcript.beganAt = undefined;
    this.conversation.follow(agent.id, cursor);
  }

  async #start(text: string, attachments: string[]): Promise<void> {
    const { app, conversation } = this;
    const { folder, overrides: settings } = conversation;
    const { id } = await app.start({ folder, text, attachments, settings });
    conversation.open(id);
    conversation.follow(id, 0);
  }

  /** Work that was left running would die with this process, so it gets a proper ending. */
  async #stopWork(): Promise<void> {
    const { app } = this;
    await Promise.all([this.composer.close(), ...this.#partings]);
    const held = app.store.chats.held().filter(({ id }) => app.holds(id));
    await Promise.allSettled(
      held.map(({ id }) => app.command(id, { type: 'stop', agent: id }).then(() => app.settled(id))),
    );
    await app.leave('exit');
    this.conversation.refresh();
  }

  #changed(): void {
    const { conversation, screen } = this;
    const { isWorking } = conversation;
    if (!isWorking && Date.now() - (this.#workingSince ?? Infinity) > BELL_AFTER_MS) screen.signal(BELL);
    const since = this.#workingSince;
    if (!isWorking && since !== undefined)
      this.attempt(async () => (await import('./commands/agents.ts')).sayUnmerged(this, since));
    this.#workingSince = isWorking ? (this.#workingSince ?? conversation.chat?.turn.startedAt) : undefined;
    if (isWorking) this.#animation ??= setInterval(screen.redraw, SPIN_MS);
    else this.#animation = void clearInterval(this.#animation);
    this.questions.update();
    screen.setTitle(describeTitle(conversation));
    screen.redraw();
  }

  #key(data: string): unknown {
    // A stop that hangs must not trap the user: from here on, Ctrl-C is the signal that it usually is.
    if (this.#isLeaving) return matchesKey(data, 'ctrl+c') && interrupt();
    this.questions.focus.restart();
    if (!this.#dialog) return this.#keys.handle(data);
    return matchesKey(data, 'escape') || matchesKey(data, 'ctrl+c')
      ? this.#dialog.cancel()
      : this.#dialog.handleKey(data);
  }

  #frame(): LiveFrame {
    const { conversation, screen, questions, transcript } = this;
    const { width, height } = screen;
    const { followed, isWorking } = conversation;
    const box =
      this.#dialog?.render(width, height) ?? (questions.focus.isOnQuestion ? [] : this.composer.render(width));
    const input = [...questions.render(width), ...box];
    const hasFooter = !this.#dialog && !this.message.isSuggesting;
    const status = this.#keys.hint ? dim(`  ${this.#keys.hint}`) : renderStatus(conversation, width);
    const treeRows = Math.min(TREE_ROWS, Math.floor(height / 3), height - input.length - OTHER_ROWS);
    const footer = hasFooter ? [status, ...renderTree(conversation, this.#workingSince ?? 0, width, treeRows)] : [];

    const showsCalls = followed !== undefined && isLive(followed.state) && !questions.isAsking;
    const printedBy = (command: string) => followed && this.app.printedSoFar(followed.chatId, followed.id, command);
    const writing = transcript.live(showsCalls, printedBy);
    const written = followed ? this.app.writtenSoFar(followed.chatId, followed.id) : 0;
    const activity = questions.isAsking ? [] : renderActivity(conversation, transcript.beganAt, written, width);
    const waiting = [...this.composer.renderWaiting(width), ...activity];
    const needsGap = writing.length > 0 || !screen.continues(undefined);
    const still = !isWorking && waiting.length === 0;
    const lines = [...writing, ...(needsGap && !still ? [''] : []), ...waiting, ...input, ...footer];
    return { lines, still };
  }
}
