import type { Prefix } from '../../models/types.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Chat, Turn } from '../../protocol/chat.ts';
import { errorMessage } from '../../protocol/errors.ts';
import type { Mail } from '../../protocol/record.ts';
import type { Overrides, Settings } from '../../protocol/settings.ts';
import { scratchOfAgent } from '../../settings/home.ts';
import { DEFAULT_SETTINGS } from '../../settings/load.ts';
import { StoreError } from '../../store/database.ts';
import type { Lease } from '../../store/leases.ts';
import type { Store, Tables } from '../../store/store.ts';
import type { Redactor } from '../../tools/secrets/redactor.ts';
import type { Workspace } from '../../tools/workspace.ts';
import { Budget } from '../budget/budget.ts';
import type { ToolSources } from '../calls/tool-sources.ts';
import { recordMasks } from '../record/masked.ts';
import type { Renderer } from '../record/render.ts';
import { Failure } from '../seam/errors.ts';
import type { Engine, Feature } from '../seam/feature.ts';
import type { ChatHandle, RunHandle } from '../seam/handles.ts';
import type { Services } from '../seam/services.ts';
import { Approvals } from './approvals.ts';
import { requireFolder } from './folder.ts';
import { LastGood } from './last-good.ts';
import { Prefixes } from './prefixes.ts';
import { ProcessTracker } from './processes.ts';
import { Slots } from './slots.ts';

/** What all the chats of a process share. */
export interface Runtime {
  services: Services;
  store: Store;
  features: Feature[];
  engines: Record<string, Engine>;
  tools: ToolSources;
  renderer: Renderer;
}

/** The supervisor, as its session sees it. */
interface Owner {
  runs: ReadonlyMap<string, RunHandle>;
  /** The last process may have ended. */
  onQuiet(): void;
  onHalt(): void;
  /** No agent of the chat can go on. */
  onFailure(failure: Failure): void;
}

/**
 * A chat while this process holds its lease: the parts that its whole tree shares. A Supervisor makes one, and everyone
 * outside the runtime sees it as a ChatHandle. It is open until it halts, which is final: the lease was lost, a write
 * failed, or Coppice is closing. A halted session writes nothing more, and leaves the chat as a crash would.
 */
export class Session implements ChatHandle {
  readonly id: string;
  readonly folder: string;
  readonly services: Services;
  readonly features: Feature[];
  readonly engines: Record<string, Engine>;
  readonly tools: ToolSources;
  readonly renderer: Renderer;
  readonly store: Tables;
  readonly workspace: Workspace;
  readonly redactor: Redactor;
  readonly runs: ReadonlyMap<string, RunHandle>;
  readonly slots: Slots;
  readonly approvals: Approvals;
  readonly budget: Budget;
  readonly prefixes: Prefixes;
  readonly processes: ProcessTracker;
  readonly #settings: LastGood<Settings>;
  #haltedBy: StoreError | undefined;
  #agentCount: number | undefined;

  constructor(
    { services, store, features, engines, tools, renderer }: Runtime,
    readonly info: Chat,
    readonly lease: Lease,
    private readonly owner: Owner,
  ) {
    this.id = info.id;
    this.folder = info.folder;
    this.services = services;
    this.features = features;
    this.engines = engines;
    this.tools = tools;
    this.renderer = renderer;
    this.runs = owner.runs;
    this.redactor = services.redactor.revealing(() => info.settings['secrets.reveal'] ?? []);
    this.store = store.fencedBy(() => this.checkLease(), recordMasks(this.redactor));
    this.workspace = services.workspace(info.folder);
    this.#settings = new LastGood(store.db, () => services.settings(info.folder, info.settings));
    this.slots = new Slots(() => this.settings().get('subagents.parallel'));
    this.approvals = new Approvals(this);
    this.budget = new Budget(this);
    this.prefixes = new Prefixes(this);
    this.processes = new ProcessTracker(this, owner.onQuiet);
  }

  get attended(): boolean {
    return this.services.attended && !this.info.turn.unattended;
  }

  /** Whether what this turn leaves running may outlast it. That takes a user who knows of it, and can end it. */
  get keepsProcesses(): boolean {
    return this.services.showsProcesses && this.attended && !this.info.turn.byAgent;
  }

  get haltedBy(): StoreError | undefined {
    return this.#haltedBy;
  }

  get isHalted(): boolean {
    return this.#haltedBy !== undefined;
  }

  /** The fence: halts the session, and throws, once this process may no longer write to the chat. */
  checkLease(): void {
    try {
      this.lease.check();
    } catch (error) {
      if (error instanceof StoreError) this.halt(error);
      throw error;
    }
  }

  unlessHalted(write: () => void): void {
    try {
      write();
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
    }
  }

  halt(error: StoreError): void {
    if (this.#haltedBy) return;
    this.#haltedBy = error;
    this.lease.forfeit(error);
    this.owner.onHalt();
    this.processes.endAll();
    this.owner.onQuiet();
  }

  checkFolder(): void {
    try {
      requireFolder(this);
    } catch (error) {
      const failure = new Failure('error', errorMessage(error));
      this.owner.onFailure(failure);
      this.processes.endAll();
      throw failure;
    }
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

  saveSettings(overrides: Overrides): void {
    this.#settings.set(this.services.settings(this.folder, overrides));
    this.info.settings = overrides;
    this.store.chats.saveSettings(this.id, overrides);
    this.slots.admit();
  }

  saveTurn(changes: Partial<Turn>): void {
    this.info.turn = { ...this.info.turn, ...changes };
    this.store.chats.saveTurn(this.id, this.info.turn);
  }

  prefix(id: string): Prefix & { tokens: number } {
    return this.prefixes.get(id);
  }

  instructions(contextWindow?: number): string {
    return this.features.flatMap((feature) => feature.instructions?.(this, contextWindow) || []).join('\n\n');
  }

  scratchFolder(agentId: string): string {
    return scratchOfAgent(this.services.home, this.id, agentId);
  }

  agent(id: string): Agent | undefined {
    const agent = this.runs.get(id)?.agent ?? this.store.agents.get(id);
    return agent?.chatId === this.id ? agent : undefined;
  }

  /** Counts one more sub-agent, and returns how many the chat had before it. */
  nextChildIndex(): number {
    this.#agentCount ??= this.store.agents.count(this.id);
    return this.#agentCount++ - 1;
  }

  post(agentId: string, mail: Mail): void {
    const agent = this.agent(agentId);
    if (!agent) return;
    const inbox = this.runs.get(agentId)?.inbox;
    if (inbox) inbox.add(mail);
    else this.store.records.post(agentId, mail);
    this.store.agents.save(agent); // Those who watch the agent learn of its inbox by its row.
  }
}
