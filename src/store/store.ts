import { EventEmitter } from 'node:events';
import type { Agent } from '../protocol/agent.ts';
import type { Approval } from '../protocol/chat.ts';
import type { Entry } from '../protocol/record.ts';
import { Agents } from './agents.ts';
import { Approvals } from './approvals.ts';
import { Chats } from './chats.ts';
import { Checkouts } from './checkouts.ts';
import { Commands } from './commands.ts';
import { type Connection, Database, type StoreError } from './database.ts';
import { Files } from './files.ts';
import { Gaps } from './gaps.ts';
import { type IsAlive, Leases } from './leases.ts';
import { type Masks, NO_MASKS } from './masks.ts';
import { Processes } from './processes.ts';
import { Records } from './records.ts';
import { Reviews } from './reviews.ts';
import { Spans } from './spans.ts';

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

/** The tables that hold chats and all that they do. */
export interface Tables {
  db: Connection;
  /** The tables apply these. Others need them only to cut a text, or to find again what they have stored. */
  masks: Masks;
  chats: Chats;
  agents: Agents;
  records: Records;
  approvals: Approvals;
  commands: Commands;
  processes: Processes;
  files: Files;
  gaps: Gaps;
  spans: Spans;
  checkouts: Checkouts;
  reviews: Reviews;
}

const WATCH_MS = 50;
/** Agents are by id, so that a commit holds only the last state that it wrote of each. */
const nothing = () => ({ agents: new Map<string, Agent>(), entries: [] as Entry[], approvals: [] as Approval[] });

/** A home's database, which any number of processes may share. */
export class Store extends EventEmitter<Events> implements Tables {
  readonly db: Database;
  readonly masks = NO_MASKS;
  readonly chats: Chats;
  readonly leases: Leases;
  readonly agents: Agents;
  readonly records: Records;
  readonly approvals: Approvals;
  readonly commands: Commands;
  readonly processes: Processes;
  readonly files: Files;
  readonly gaps: Gaps;
  readonly spans: Spans;
  readonly checkouts: Checkouts;
  readonly reviews: Reviews;
  readonly #unsavedAgents = new Map<string, Agent>();
  #written = nothing();
  #watcher: NodeJS.Timeout | undefined;

  constructor(
    home: string,
    private readonly isAlive: IsAlive,
  ) {
    super();
    this.setMaxListeners(0);
    this.db = new Database(home, {
      closing: () => this.agents.writeUnsaved(),
      committed: (after, change) => this.emit('commit', { after, change, ...this.#takeWritten() }),
      failed: (error) => {
        this.#takeWritten();
        this.#unsavedAgents.clear();
        this.emit('failure', error);
      },
    });
    const tables = this.#tablesOver(this.db, NO_MASKS);
    this.chats = tables.chats;
    this.leases = new Leases(this.db, isAlive);
    this.agents = tables.agents;
    this.records = tables.records;
    this.approvals = tables.approvals;
    this.commands = tables.commands;
    this.processes = tables.processes;
    this.files = tables.files;
    this.gaps = tables.gaps;
    this.spans = tables.spans;
    this.checkouts = tables.checkouts;
    this.reviews = tables.reviews;
  }

  /** The same tables, where `fence` is called before every write and throws to refuse it, and texts pass `masks`. */
  fencedBy(fence: () => void, masks: Masks): Tables {
    const { db } = this;
    const writable = (): Database => {
      fence();
      return db;
    };
    const fenced: Connection = {
      get: db.get.bind(db),
      all: db.all.bind(db),
      change: () => db.change(),
      committed: () => db.committed(),
      begin: () => writable().begin(),
      nextChange: () => writable().nextChange(),
      run: (sql, ...values) => writable().run(sql, ...values),
    };
    return this.#tablesOver(fenced, masks);
  }

  #tablesOver(db: Connection, masks: Masks): Tables {
    const chats = new Chats(db, this.isAlive);
    const agents = new Agents(db, masks, chats, this.#unsavedAgents, (agent) =>
      this.#written.agents.set(agent.id, agent),
    );
    return {
      db,
      masks,
      chats,
      agents,
      records: new Records(db, masks, agents, (entry) => this.#written.entries.push(entry)),
      approvals: new Approvals(db, masks, (approval) => this.#written.approvals.push(approval)),
      commands: new Commands(db),
      processes: new Processes(db, masks),
      files: new Files(db),
      gaps: new Gaps(db),
      spans: new Spans(db, masks),
      checkouts: new Checkouts(db),
      reviews: new Reviews(db),
    };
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
