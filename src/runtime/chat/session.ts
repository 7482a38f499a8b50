import { join } from 'node:path';
import type { Chat, Turn } from '../../protocol/chat.ts';
import type { Overrides, Settings } from '../../protocol/settings.ts';
import { scratchOfChat } from '../../settings/home.ts';
import { DEFAULT_SETTINGS } from '../../settings/load.ts';
import { StoreError } from '../../store/database.ts';
import type { Lease } from '../../store/leases.ts';
import type { Store } from '../../store/store.ts';
import type { Workspace } from '../../tools/workspace.ts';
import { Budget } from '../budget/budget.ts';
import { FanOuts } from '../budget/fan-out.ts';
import { Toolbox } from '../calls/toolbox.ts';
import { Prefixes } from '../launch/prefixes.ts';
import type { Extras, Services } from '../services.ts';
import { Approvals } from './approvals.ts';
import { Jobs } from './jobs.ts';
import { LastGood } from './last-good.ts';
import { Slots } from './slots.ts';
import { Supervisor } from './supervisor.ts';

/** A chat while this process holds its lease: the parts that its whole tree shares. */
export class Session {
  readonly workspace: Workspace;
  readonly slots = new Slots(() => this.settings().get('subagents.parallel'));
  readonly approvals = new Approvals(this);
  readonly budget = new Budget(this);
  readonly fanOuts = new FanOuts(this);
  readonly prefixes = new Prefixes(this);
  readonly tools = new Toolbox(this);
  readonly jobs: Jobs;
  readonly supervisor: Supervisor;
  extras: Extras | undefined;
  /** Why this process can no longer write to the chat. */
  halted: StoreError | undefined;
  readonly #settings: LastGood<Settings>;
  readonly #secrets: LastGood<string[]>;

  /** `onQuiet` is called whenever the last run or command may have ended, and on a halt. */
  constructor(
    readonly services: Services,
    readonly chat: Chat,
    readonly lease: Lease,
    readonly onQuiet: () => void,
  ) {
    this.#settings = new LastGood(services.store.db, () => services.settings(chat.folder, chat.settings));
    this.#secrets = new LastGood(services.store.db, services.secrets);
    this.workspace = services.workspace(chat.folder);
    this.jobs = new Jobs(this);
    this.supervisor = new Supervisor(this);
  }

  /** Whether anyone can answer an approval. */
  get attended(): boolean {
    return this.services.attended && !this.chat.turn.unattended;
  }

  /** The store, for reading. */
  get store(): Store {
    return this.services.store;
  }

  /** The store, for writing: every write to a chat passes the lease's fence here. */
  get fenced(): Store {
    try {
      this.lease.check();
    } catch (error) {
      if (error instanceof StoreError) this.halt(error);
      throw error;
    }
    return this.services.store;
  }

  /** For writes from timers and stream callbacks, where a halt has nobody to throw to. */
  unlessHalted(write: () => void): void {
    try {
      write();
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
    }
  }

  /** Ends all work and writes nothing more, so that the chat is left as a crash would leave it. */
  halt(error: StoreError): void {
    if (this.halted) return;
    this.halted = error;
    this.lease.forfeit(error);
    for (const run of this.supervisor.runs.values()) run.abort('ancestor');
    void this.jobs.end();
    this.onQuiet();
  }

  /** Throws unless the chat's settings could be read. No work may start without this. */
  checkSettings(): void {
    this.#settings.get();
  }

  /** A chat that was opened while its settings were broken can only be stopped, and for that the defaults serve. */
  settings(): Settings {
    try {
      return this.#settings.get();
    } catch {
      return DEFAULT_SETTINGS;
    }
  }

  secrets(): string[] {
    return this.#secrets.get();
  }

  saveSettings(overrides: Overrides): void {
    this.#settings.set(this.services.settings(this.chat.folder, overrides));
    this.chat.settings = overrides;
    this.fenced.chats.saveSettings(this.chat.id, overrides);
    this.slots.admit();
  }

  saveTurn(changes: Partial<Turn>): void {
    this.chat.turn = { ...this.chat.turn, ...changes };
    this.fenced.chats.saveTurn(this.chat.id, this.chat.turn);
  }

  scratchOf(agentId: string): string {
    return scratchOf(this.services.home, this.chat.id, agentId);
  }
}

export const scratchOf = (home: string, chatId: string, agentId: string): string =>
  join(scratchOfChat(home, chatId), agentId);
