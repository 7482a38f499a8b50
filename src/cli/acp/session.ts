import { setTimeout as sleep } from 'node:timers/promises';
import type {
  ContentBlock,
  LoadSessionResponse,
  McpServer,
  PromptResponse,
  SessionConfigOption,
} from '@agentclientprotocol/sdk';
import type { App } from '../../app/types.ts';
import { ChatFeed } from '../../app/watch/chat.ts';
import { Watch } from '../../app/watch/watch.ts';
import { type Agent, busyWith, isLive } from '../../protocol/agent.ts';
import type { Chat } from '../../protocol/chat.ts';
import { errorMessage } from '../../protocol/errors.ts';
import type { ChatUpdate } from '../../protocol/events.ts';
import type { Overrides } from '../../protocol/settings.ts';
import { lentServers } from '../../setup/lent-servers.ts';
import { describeEnding } from '../follow/outcome.ts';
import { stopReasonOf } from './agents.ts';
import type { Editor } from './editor.ts';
import { toMessage, toServerEntries } from './input.ts';
import { modesIn, type Pickers } from './pickers.ts';
import { Questions } from './questions.ts';
import { Transcript } from './transcript.ts';

/** Past this many unwritten updates, the stream waits for the editor. */
const MAX_BACKLOG = 1000;
/** How often a chat that another process runs is looked at. */
const POLL_MS = 100;

/** One chat in the editor. Until its first prompt, it is only an id and settings. */
export class Session {
  readonly id: string;
  readonly folder: string;
  #overrides: Overrides;
  #title: string | undefined;
  readonly #transcript: Transcript;
  readonly #questions: Questions;
  #stream: { feed: ChatFeed; watch: Watch<ChatUpdate> } | undefined;
  /** The prompts that await their answer. One that comes in mid-run steers, and ends with the first. */
  readonly #prompts = new Set<{ isCancelled: boolean }>();
  /** Keeps messages and choices in the order in which they came. */
  #lastChange: Promise<unknown> = Promise.resolve();
  #options: SessionConfigOption[] = [];

  constructor(
    private readonly app: App,
    private readonly editor: Editor,
    private readonly pickers: Pickers,
    { id, folder, overrides }: { id: string; folder: string; overrides: Overrides },
  ) {
    this.id = id;
    this.folder = folder;
    this.#overrides = overrides;
    this.#transcript = new Transcript(app.store, editor, this);
    this.#questions = new Questions(app, editor, this.#transcript, this);
  }

  get #chat(): Chat | undefined {
    return this.app.store.chats.get(this.id);
  }

  get #root(): Agent | undefined {
    return this.app.store.agents.get(this.id);
  }

  get #isWorking(): boolean {
    const root = this.#root;
    return root !== undefined && isLive(root.state);
  }

  async open({ mcpServers = [], replay }: { mcpServers?: McpServer[]; replay: boolean }): Promise<LoadSessionResponse> {
    const { app, editor, id } = this;
    this.#options = await this.#readOptions();
    const commands = await app.slashCommands(this.folder);
    lentServers.set(id, toServerEntries(mcpServers));
    app.store.db.snapshot((change) => {
      if (replay) this.#transcript.replay();
      this.#follow(change);
    });
    await editor.written;
    // The editor must have the session's id before it hears more of it.
    setImmediate(() => {
      const availableCommands = commands.map(({ name, description, hint }) => ({
        name,
        description,
        input: hint ? { hint } : undefined,
      }));
      editor.send(id, { sessionUpdate: 'available_commands_update', availableCommands });
      this.#stream?.watch.resume();
    });
    return { configOptions: this.#options, modes: modesIn(this.#options) };
  }

  #follow(cursor: number): void {
    const { app, editor } = this;
    this.#stream?.watch.close();
    const feed = new ChatFeed(app, this.id, cursor, { deltas: true });
    const watch = new Watch(app, feed, (update) => {
      this.#transcript.take(update);
      for (const approval of update.approvals) this.#questions.take(approval);
      if (editor.backlog < MAX_BACKLOG) return;
      watch.pause();
      void editor.written.then(() => watch.resume());
    });
    watch.closed.catch((error) =>
      editor.note(this.id, `This chat can no longer be shown: ${errorMessage(error)}`, true),
    );
    this.#stream = { feed, watch };
    app.store.watch();
  }

  async prompt(blocks: ContentBlock[], signal: AbortSignal): Promise<PromptResponse> {
    const prompt = { isCancelled: false };
    this.#prompts.add(prompt);
    const cancel = (): void => void this.cancel().catch(() => {});
    signal.addEventListener('abort', cancel);
    try {
      const command = this.#root && busyWith(this.#root);
      await this.#inOrder(() => this.#send(blocks));
      if (command) this.editor.note(this.id, `This message waits until ${command} ends.`, true);
      const needsReply = await Promise.race([this.#settled(), this.#questions.nextInChat()]);
      await this.#catchUp();
      if (prompt.isCancelled) return { stopReason: 'cancelled' };
      const root = this.#root;
      if (needsReply || !root || root.state === 'stopped') return { stopReason: 'end_turn' };
      const stopReason = stopReasonOf(root);
      if (!stopReason) throw new Error(describeEnding(root));
      return { stopReason };
    } catch (error) {
      if (prompt.isCancelled) return { stopReason: 'cancelled' };
      throw error;
    } finally {
      signal.removeEventListener('abort', cancel);
      this.#prompts.delete(prompt);
    }
  }

  async #send(blocks: ContentBlock[]): Promise<void> {
    const { app, id, folder } = this;
    const message = await toMessage(app, folder, blocks);
    this.#transcript.pendingPrompts++;
    try {
      if (this.#chat) return await app.command(id, { type: 'message', agent: id, ...message });
      const { title } = await app.start({ id, folder, title: this.#title, settings: this.#overrides, ...message });
      this.editor.send(id, { sessionUpdate: 'session_info_update', title });
    } catch (error) {
      this.#transcript.pendingPrompts--;
      throw error;
    }
  }

  async #settled(): Promise<undefined> {
    await this.app.settled(this.id);
    while (this.#isWorking) await sleep(POLL_MS);
  }

  /** Resolves once the editor has all that has happened. A turn may also have changed a picker, as an approved plan does. */
  async #catchUp(): Promise<void> {
    const options = await this.#readOptions().catch(() => this.#options);
    this.#announce(options);
    do {
      await this.editor.written;
      this.#stream?.watch.refresh();
      this.#stream?.watch.resume();
    } while (this.#stream?.feed.behind && this.editor.backlog > 0);
    await this.editor.written;
  }

  /** Stops everything in the chat, also if its message is still on the way. */
  cancel(): Promise<void> {
    for (const prompt of this.#prompts) prompt.isCancelled = true;
    return this.#inOrder(async () => {
      if (this.#isWorking) await this.app.command(this.id, { type: 'stop', agent: this.id });
    });
  }

  pick(picker: string, value: string): Promise<SessionConfigOption[]> {
    return this.#inOrder(async () => {
      const set = this.pickers.settingFor(this.#options, picker, value);
      if (this.#chat) await this.app.command(this.id, { type: 'configure', set });
      else this.#overrides = { ...this.#overrides, ...set };
      this.#announce(await this.#readOptions());
      return this.#options;
    });
  }

  rename(title: string): Promise<string> {
    return this.#inOrder(async () => {
      this.#title = title;
      if (this.#chat) await this.app.rename(this.id, title);
      return this.#chat?.title ?? title;
    });
  }

  /** Ends the work and the processes that this process runs for it. What another process runs goes on. */
  async close(): Promise<void> {
    const { app, id } = this;
    this.#questions.close();
    for (const prompt of this.#prompts) prompt.isCancelled = true;
    try {
      await this.#lastChange;
      if (this.#chat?.holder?.pid === process.pid) await app.command(id, { type: 'kill' });
      await app.settled(id);
      await app.leave('close', [id]);
    } finally {
      this.#stream?.watch.close();
      lentServers.delete(id);
    }
  }

  #readOptions(): Promise<SessionConfigOption[]> {
    return this.pickers.options(this.folder, this.#chat?.settings ?? this.#overrides, this.#root);
  }

  #announce(configOptions: SessionConfigOption[]): void {
    const before = this.#options;
    if (JSON.stringify(configOptions) === JSON.stringify(before)) return;
    this.#options = configOptions;
    this.editor.send(this.id, { sessionUpdate: 'config_option_update', configOptions });
    const { currentModeId } = modesIn(configOptions);
    if (currentModeId !== modesIn(before).currentModeId)
      this.editor.send(this.id, { sessionUpdate: 'current_mode_update', currentModeId });
  }

  #inOrder<Value>(change: () => Promise<Value>): Promise<Value> {
    const done = this.#lastChange.then(change);
    this.#lastChange = done.catch(() => {});
    return done;
  }
}
