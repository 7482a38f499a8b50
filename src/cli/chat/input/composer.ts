import { busyWith } from '../../../protocol/agent.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip } from '../../../protocol/format.ts';
import { nearest } from '../../../protocol/nearest.ts';
import { parseSlashCommand, type SlashCommandInfo } from '../../../protocol/slash-commands.ts';
import { BUILT_INS, findBuiltIn } from '../commands/index.ts';
import { Outbox } from '../outbox.ts';
import { accent, dim, fitLine, paint, painted } from '../theme.ts';
import type { Ui } from '../ui.ts';
import { completion } from './completion.ts';
import { picker } from './dialogs.ts';
import { Field } from './field.ts';

const HISTORY = 100;
const SEARCHED_HISTORY = 1000;
const COMMANDS_KEPT_MS = 5000;
const WAITING_SHOWN = 3;

/** The message box, and what becomes of a line that is written there: a command of the user's, a built-in one, or a message. */
export class Composer {
  readonly field: Field;
  readonly outbox: Outbox;
  /** The user's own commands that are running. */
  readonly #running = new Map<AbortController, Promise<unknown>>();
  #hasHistory = false;
  #commands: { at: number; list: Promise<SlashCommandInfo[]> } | undefined;

  constructor(
    private readonly ui: Ui,
    start: (text: string, attachments: string[]) => Promise<void>,
  ) {
    this.outbox = new Outbox(ui, start);
    this.field = new Field(ui.screen, (text) => text && ui.submit(text));
    let search: Promise<(folder: string, search: string) => Promise<string[]>> | undefined;
    this.field.suggestFrom(
      completion({
        // One that a built-in command hides is reached with a second slash.
        commands: async () => [
          ...BUILT_INS.map((command) => ({ ...command, source: '' })),
          ...(await this.#chatCommands()).map((each) =>
            findBuiltIn(each.name) ? { ...each, name: `/${each.name}` } : each,
          ),
        ],
        values: (name) => findBuiltIn(name)?.values?.(ui),
        agents: () => [...ui.conversation.agents.values()],
        roles: async () => (await ui.app.definitions(ui.conversation.folder)).agents,
        async files(letters) {
          search ??= import('../../../server/file-search.ts').then(({ fileSearch }) => fileSearch());
          return (await search)(ui.conversation.folder, letters);
        },
      }),
    );
  }

  async submit(text: string): Promise<unknown> {
    this.loadHistory();
    this.field.remember(text);
    if (/^!(?!\[)/.test(text)) return this.#runOwn(text);
    const { name = '', args = '' } = parseSlashCommand(text) ?? {};
    const builtIn = findBuiltIn(name);
    if (builtIn) return this.outbox.flushed().then(() => builtIn.run(this.ui, args));
    if (name && !args) await this.#refuseTypo(name);
    return this.outbox.send(
      text.startsWith('//') && findBuiltIn(parseSlashCommand(text.slice(1))?.name) ? text.slice(1) : text,
    );
  }

  /** The folder's chats hold what was written before, with its secrets masked, so there is no file of history. */
  loadHistory(): void {
    if (this.#hasHistory) return;
    this.#hasHistory = true;
    const { app, conversation } = this.ui;
    for (const text of app.store.records.typedIn(conversation.folder, HISTORY).reverse()) this.field.remember(text);
  }

  /** Puts an earlier message into the box, before whatever is there. */
  async searchHistory(): Promise<void> {
    const { app, conversation } = this.ui;
    const texts = new Set(app.store.records.typedIn(conversation.folder, SEARCHED_HISTORY));
    const choices = [...texts].map((value) => ({ value, label: clip(value, 200) }));
    const text = await this.ui.ask(picker('Earlier messages', choices));
    if (text) this.field.restore(text);
  }

  /** Ends the user's own commands. Returns whether there were any. */
  stopOwn(): boolean {
    for (const stop of this.#running.keys()) stop.abort();
    return this.#running.size > 0;
  }

  /** Returns whether there were any. */
  dropEnclosures(): boolean {
    return this.outbox.enclosures.splice(0).length > 0;
  }

  async close(): Promise<void> {
    this.stopOwn();
    await Promise.allSettled([this.outbox.flushed(), ...this.#running.values()]);
  }

  render(width: number): string[] {
    const { followed, isWorking } = this.ui.conversation;
    if (this.field.startsWith('!'))
      return this.field.render(width, { prompt: paint('magenta', '›'), rule: painted('magenta') });
    if (followed?.parentId) {
      const placeholder = `${followed.phases ? 'A message retries what has failed' : 'Write to steer it'} · Esc goes back to the chat`;
      return this.field.render(width, {
        prompt: accent(`${fitLine(followed.nickname, 20)} ›`),
        placeholder,
        rule: accent,
      });
    }
    const command = followed && busyWith(followed);
    const atWork = command ? `A message waits until ${command} ends · ↓ picks an agent to steer` : 'Write to steer';
    const placeholder = isWorking ? atWork : '/ commands · @ files · ! shell · ? keys';
    return this.field.render(width, { prompt: accent('›'), placeholder });
  }

  /** What has been written, and has not reached the agent yet. */
  renderWaiting(width: number): string[] {
    const { transcript, conversation } = this.ui;
    const line = (mark: string, text: string, status: string): string =>
      dim(`${mark} ${fitLine(text, width - status.length - 5)} · ${status}`);
    const queued = transcript.mail.filter(({ from }) => from === 'user').map(({ text }) => text);
    const unread = [...new Set([...queued, ...this.outbox.sending])].slice(-WAITING_SHOWN);
    // A message that opens a turn is read at once, and should look as it will then.
    const isSteer = conversation.isWorking && transcript.beganAt !== undefined;
    const command = conversation.followed && busyWith(conversation.followed);
    const queuedFor = command ? `queued until ${command} ends` : 'queued';
    const isLeftOver = !conversation.isWorking && this.outbox.sending.length === 0;
    const status = isSteer || command ? queuedFor : isLeftOver && 'not read yet';
    return [
      ...unread.map((text) =>
        status ? line('›', text, `${status}, ↑ edits it`) : `${accent('›')} ${fitLine(text, width - 2)}`,
      ),
      ...this.outbox.enclosures
        .slice(-WAITING_SHOWN)
        .map(({ label }) => line('+', label, 'goes with your message, Esc drops')),
      ...(this.#running.size > 0 ? [dim('Your command is running · Esc ends it')] : []),
    ];
  }

  #chatCommands(): Promise<SlashCommandInfo[]> {
    const { app, conversation } = this.ui;
    if (!this.#commands || Date.now() - this.#commands.at > COMMANDS_KEPT_MS) {
      this.#commands = { at: Date.now(), list: app.slashCommands(conversation.folder).catch(() => []) };
    }
    return this.#commands.list;
  }

  async #refuseTypo(name: string): Promise<void> {
    const meant = nearest(
      name,
      BUILT_INS.map((command) => command.name),
      name.length > 4 ? 2 : 1,
    );
    if (!meant || (await this.#chatCommands()).some((command) => command.name === name)) return;
    throw new UserError(`There is no /${name}. Did you mean /${meant}?`);
  }

  async #runOwn(text: string): Promise<void> {
    const command = text.replace(/^!!?/, '').trim();
    if (!command) throw new UserError('Give a command after the !, as in: !git status');
    const { runCaptured, runInteractive } = await import('../own-command.ts');
    if (text.startsWith('!!')) return runInteractive(this.ui, command);
    const stop = new AbortController();
    const output = runCaptured(this.ui, command, stop.signal).finally(() => this.#running.delete(stop));
    this.#running.set(stop, output);
    this.outbox.encloseOutput(command, await output);
  }
}
