import { EventEmitter } from 'node:events';
import type { Agent } from '../protocol/agent.ts';
import type { Approval } from '../protocol/chat.ts';
import type { Entry } from '../protocol/record.ts';
import { Agents } from './agents.ts';
import { Approvals } from './approvals.ts';
import { Chats } from './chats.ts';
import { Checkouts } from './checkouts.ts';
import { Commands } from './commands.ts';
import { Database, type StoreError } from './database.ts';
import { Files } from './files.ts';
import { type IsAlive, Leases } from './leases.ts';
import { Processes } from './processes.ts';
import { Records } from './records.ts';

/** What one transaction of this process wrote. Agents are the live objects: copy what you keep. */
export interface Commit {
  /** It holds the changes after the number `after`, up to `change`. */
  after: number;
  change: number;
  agents: Set<Agent>;
  entries: Entry[];
  approvals: Approval[];
}

interface Events {
  commit: [Commit];
  /** Another process has committed. Only after `watch()`. */
  foreign: [];
  failure: [StoreError];
}

const WATCH_MS = 50;
/** Agents are by id, so that a commit holds only the last state that it wrote of each. */
const nothing = () => ({ agents: new Map<string, Agent>(), entries: [] as Entry[], approvals: [] as Approval[] });

/** A home's database, which any number of processes may share. */
export class Store extends EventEmitter<Events> {
  readonly db: Database;
  readonly chats: Chats;
  readonly leases: Leases;
  readonly agents: Agents;
  readonly records: Records;
  readonly approvals: Approvals;
  readonly commands: Commands;
  readonly processes: Processes;
  readonly files: Files;
  readonly checkouts: Checkouts;
  #written = nothing();
  #watcher: NodeJS.Timeout | undefined;

  constructor(home: string, isAlive: IsAlive) {
    super();
    this.setMaxListeners(0);
    this.db = new Database(home, {
      closing: () => this.agents.writeUnsaved(),
      committed: (after, change) => this.emit('commit', { after, change, ...this.#takeWritten() }),
      failed: (error) => {
        this.#takeWritten();
        this.agents.dropUnsaved();
        this.emit('failure', error);
      },
    });
    this.chats = new Chats(this.db, isAlive);
    this.leases = new Leases(this.db, isAlive);
    this.agents = new Agents(this.db, this.chats, (agent) => this.#written.agents.set(agent.id, agent));
    this.records = new Records(this.db, this.agents, (entry) => this.#written.entries.push(entry));
    this.approvals = new Approvals(this.db, (approval) => this.#written.approvals.push(approval));
    this.commands = new Commands(this.db);
    this.processes = new Processes(this.db);
    this.files = new Files(this.db);
    this.checkouts = new Checkouts(this.db);
  }

  #takeWritten(): Omit<Commit, 'after' | 'change'> {
    const written = this.#written;
    this.#written = nothing();
    return { ...written, agents: new Set(written.agents.values()) };
  }

  /** Starts to emit `foreign`. It keeps the process alive until `close()`. */
  watch(): void {
    if (this.#watcher) return;
    let seen = this.db.foreignVersion();
    this.#watcher = setInterval(() => {
      const version = this.db.foreignVersion();
      if (version !== seen) this.emit('foreign');
      seen = version;
    }, WATCH_MS);
  }

  close(): void {
    clearInterval(this.#watcher);
    this.db.close();
  }
}
