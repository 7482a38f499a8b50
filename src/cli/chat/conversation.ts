import type { App } from '../../app/types.ts';
import { readPage } from '../../app/watch/pages.ts';
import { TopicsFeed } from '../../app/watch/topics.ts';
import { Watch } from '../../app/watch/watch.ts';
import { type Agent, isLive } from '../../protocol/agent.ts';
import type { Frame, RecordUpdate, TreeUpdate } from '../../protocol/api/stream.ts';
import type { Approval, Chat, Command, Job } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Entry } from '../../protocol/record.ts';
import type { Overrides, Settings } from '../../protocol/settings.ts';
import { standing } from '../../protocol/steps.ts';
import { isAlive } from '../../tools/process-mark.ts';
import { forRow } from '../find.ts';

/** The stream is read no more often than this, however many agents write. */
const FRAME_MS = 30;
const RECENT_ENTRIES = 150;

export interface Listener {
  record(update: RecordUpdate): void;
  /** A background command of the open chat has exited by itself. */
  exited(job: Job): void;
  /** Anything may have changed. */
  changed(): void;
}

/** The open chat as the stream tells it, and the commands that go back. Before its first message, it is only settings. */
export class Conversation {
  chat: Chat | undefined;
  readonly agents = new Map<string, Agent>();
  /** Those that still run. */
  readonly jobs = new Map<number, Job>();
  /** What waits for the user in any chat that has been open here, oldest first. */
  readonly approvals = new Map<string, Approval>();
  readonly opened = new Set<string>();
  settings: Settings;
  /** The model that a new chat gets where no setting names one. */
  defaultModel: string | undefined;
  /** Rejects if the stream breaks. */
  readonly closed: Promise<void>;
  readonly #feed: TopicsFeed;
  readonly #watch: Watch<Frame>;
  #followedId: string | undefined;
  #nextFrame: NodeJS.Timeout | undefined;

  constructor(
    private readonly app: App,
    /** Where a new chat starts. */
    private readonly startFolder: string,
    /** What a new chat starts with. */
    public overrides: Overrides,
    private readonly listener: Listener,
  ) {
    this.settings = app.settings(startFolder, overrides);
    this.#feed = new TopicsFeed(app);
    this.#watch = new Watch(app, this.#feed, (frame) => this.#receive(frame));
    this.closed = this.#watch.closed;
  }

  get folder(): string {
    return this.chat?.folder ?? this.startFolder;
  }

  get root(): Agent | undefined {
    return this.agents.get(this.chat?.id ?? '');
  }

  /** The agent whose record is on show, and who gets what is typed. */
  get followed(): Agent | undefined {
    return this.agents.get(this.#followedId ?? '');
  }

  /** A live agent's ancestors are live too. */
  get isWorking(): boolean {
    return this.root !== undefined && isLive(this.root.state);
  }

  /** Turns to a stored chat, or with no id to one that is yet to start. The last one goes on if it is at work. */
  open(chatId?: string): void {
    const { store } = this.app;
    if (this.chat) this.#feed.remove(`tree:${this.chat.id}`);
    this.#feed.remove(`record:${this.#followedId}`);
    this.agents.clear();
    this.jobs.clear();
    store.db.snapshot((change) => {
      this.chat = chatId ? store.chats.get(chatId) : undefined;
      if (!chatId) return;
      // A crash leaves its jobs on record as running.
      const alive = store.processes.running(chatId).flatMap(({ id, mark }) => (isAlive(mark) ? id : []));
      const jobs = store.processes.jobs(chatId).filter(({ id }) => alive.includes(id));
      this.#noteTree({ agents: store.agents.inChat(chatId), jobs });
      for (const approval of store.approvals.pending(chatId)) this.approvals.set(approval.id, approval);
      if (this.opened.size === 0) this.#feed.add('home', change);
      this.opened.add(chatId);
      this.#feed.add(`tree:${chatId}`, change);
      store.watch();
    });
    this.#readSettings();
  }

  /** The end of an agent's record, and the entry from which to follow it. */
  recent(agent: Agent): { entries: Entry[]; more: boolean; cursor: number } {
    let read: Entry[] = [];
    for (;;) {
      const { entries, more } = readPage(this.app.store, agent, { before: read[0]?.id, limit: RECENT_ENTRIES });
      read = [...entries, ...read];
      const kept = standing(read);
      if (!more || kept.length >= RECENT_ENTRIES / 2) return { entries: kept, more, cursor: read.at(-1)?.id ?? 0 };
    }
  }

  follow(agentId: string, cursor: number): void {
    this.#feed.remove(`record:${this.#followedId}`);
    this.#followedId = agentId;
    this.#feed.add(`record:${agentId}`, cursor);
    this.refresh();
  }

  /** Reads the stream now, without waiting for the next frame. */
  refresh(): void {
    this.#watch.refresh();
    this.#watch.resume();
  }

  /** The chat, for a command that makes no sense without one. */
  started(): Chat {
    if (!this.chat) throw new UserError('This chat has not started yet. Write a message first.');
    return this.chat;
  }

  async command(command: Command): Promise<void> {
    await this.app.command(this.started().id, command);
    this.refresh();
  }

  /** A new chat keeps the choices that were made in this one. */
  async configure(set: Overrides): Promise<void> {
    if (this.chat) await this.command({ type: 'configure', set });
    this.overrides = { ...this.overrides, ...set };
    this.#readSettings();
  }

  /** Throws if no model can be used. */
  async findDefaultModel(): Promise<void> {
    this.defaultModel = (await this.app.models.preferred(this.settings)).ref;
  }

  close(): void {
    this.#watch.close();
  }

  #readSettings(): void {
    this.settings = this.app.settings(this.folder, this.chat?.settings ?? this.overrides);
  }

  #receive({ updates }: Frame): void {
    this.#watch.pause();
    clearTimeout(this.#nextFrame);
    this.#nextFrame = setTimeout(() => this.#watch.resume(), FRAME_MS);
    for (const update of updates) {
      if ('approvals' in update) for (const approval of update.approvals) this.#noteApproval(approval);
      else if ('agents' in update) this.#noteTree(update);
      else this.listener.record(update);
    }
    if (updates.length > 0) this.listener.changed();
  }

  #noteTree({ chat, agents, jobs }: Omit<TreeUpdate, 'topic'>): void {
    const before = this.chat?.settings;
    this.chat = chat ?? this.chat;
    if (chat && JSON.stringify(chat.settings) !== JSON.stringify(before)) this.#readSettings();
    for (const agent of agents) this.agents.set(agent.id, forRow(this.app.store, agent));
    for (const job of jobs) {
      if (!job.endedAt) this.jobs.set(job.id, job);
      else if (this.jobs.delete(job.id) && typeof job.exit === 'number') this.listener.exited(job);
    }
  }

  #noteApproval(approval: Approval): void {
    const { id, chatId, answer } = approval;
    const isOurs = this.opened.has(chatId) || this.opened.has(this.app.store.chats.get(chatId)?.starter?.id ?? '');
    if (answer) this.approvals.delete(id);
    else if (isOurs) this.approvals.set(id, approval);
  }
}
