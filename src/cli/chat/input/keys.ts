import { type KeyId, matchesKey } from '@earendil-works/pi-tui';
import { PERMISSION_MODES, type PermissionMode } from '../../../protocol/access.ts';
import { findBuiltIn } from '../commands/index.ts';
import type { Questions } from '../questions.ts';
import type { Ui } from '../ui.ts';
import type { Composer } from './composer.ts';
import type { Field } from './field.ts';

/** How soon a key must come again to count as pressed twice. */
const TWICE_MS = 1500;
/** Full access is never a key away. */
const CYCLED_MODES: PermissionMode[] = PERMISSION_MODES.filter((mode) => mode !== 'full');

/** What each key does. Any other goes to the field that is being written in. */
export class Keys {
  /** What pressing the last key again would do. */
  hint: string | undefined;
  #last: KeyId | undefined;
  #forget: NodeJS.Timeout | undefined;

  constructor(
    private readonly ui: Ui,
    private readonly composer: Composer,
    private readonly questions: Questions,
  ) {}

  get #field(): Field {
    return this.questions.focus.isOnQuestion ? this.questions.field : this.composer.field;
  }

  handle(data: string): unknown {
    const field = this.#field;
    const last = this.#last;
    this.#last = this.hint = undefined;
    if (field.isSuggesting && !matchesKey(data, 'ctrl+c')) return field.handleKey(data);
    const bindings = { ...this.#always(last), ...(field.isEmpty && this.#whenEmpty()) };
    const [, action] = Object.entries(bindings).find(([key]) => matchesKey(data, key as KeyId)) ?? [];
    return action ? action() : field.handleKey(data);
  }

  #always(last: KeyId | undefined): Partial<Record<KeyId, () => unknown>> {
    const { ui, questions } = this;
    return {
      escape: () => this.#escape(last === 'escape'),
      'ctrl+c': () => this.#stop(last === 'ctrl+c'),
      'ctrl+g': () => this.#edit(),
      'ctrl+l': () => ui.screen.clear(),
      'ctrl+o': () => ui.screen.print(ui.folds.unfoldNewest() ?? []),
      'ctrl+r': () => this.composer.searchHistory(),
      'ctrl+t': () => this.#run('agents'),
      'ctrl+z': () => process.kill(0, 'SIGTSTP'),
      'shift+tab': () => {
        const now = CYCLED_MODES.indexOf(ui.conversation.settings.get('permissions'));
        return ui.conversation.configure({ permissions: CYCLED_MODES[(now + 1) % CYCLED_MODES.length] });
      },
      ...(questions.isAsking && { tab: () => questions.focus.toggle() }),
    };
  }

  #whenEmpty(): Partial<Record<KeyId, () => unknown>> {
    const { ui, questions } = this;
    const tree = ui.conversation.agents.size > 1 && { down: () => this.#run('agents') };
    if (questions.focus.isOnQuestion) return { ...tree, 'ctrl+d': () => questions.deny() };
    return { ...tree, 'ctrl+d': () => ui.leave(), up: () => this.#recall(), '?': () => this.#run('help') };
  }

  #run(name: string): unknown {
    return findBuiltIn(name)?.run(this.ui, '');
  }

  #awaitAgain(key: KeyId, hint: string): void {
    this.#last = key;
    this.hint = hint;
    clearTimeout(this.#forget);
    this.#forget = setTimeout(() => {
      this.#last = this.hint = undefined;
      this.ui.screen.redraw();
    }, TWICE_MS);
  }

  #escape(isSecond: boolean): unknown {
    const { conversation } = this.ui;
    const { root, followed, isWorking } = conversation;
    if (this.composer.stopOwn()) return;
    if (root && followed?.parentId) return this.ui.follow(root);
    if (root && isWorking) return conversation.command({ type: 'interrupt', agent: root.id });
    if (this.composer.dropEnclosures() || !root || !this.#field.isEmpty) return;
    return isSecond ? this.#run('rewind') : this.#awaitAgain('escape', 'Esc again to rewind');
  }

  #stop(isSecond: boolean): unknown {
    const { conversation, message } = this.ui;
    if (isSecond) return this.ui.leave();
    if (this.composer.stopOwn()) return;
    if (!conversation.isWorking && !message.isEmpty) {
      this.composer.loadHistory();
      message.remember(message.text); // So that ↑ brings it back.
      message.text = '';
      return;
    }
    this.#awaitAgain('ctrl+c', 'Ctrl-C again to leave');
    return conversation.isWorking && conversation.command({ type: 'stop', agent: conversation.started().id });
  }

  /** Takes back a message that is still queued, or else goes into the history. */
  async #recall(): Promise<void> {
    const { conversation, transcript, message } = this.ui;
    const queued = transcript.mail.findLast(({ from, attachments }) => from === 'user' && !attachments);
    if (queued && conversation.followed) {
      await conversation.command({ type: 'withdraw', agent: conversation.followed.id, message: queued.id });
      return message.restore(queued.text);
    }
    this.composer.loadHistory();
    message.handleKey('\x1b[A');
  }

  async #edit(): Promise<void> {
    const field = this.#field;
    const { editText } = await import('../../follow/edit-text.ts');
    field.text = (await this.ui.screen.lend(() => editText(field.text, 'message.md'))) ?? field.text;
  }
}
