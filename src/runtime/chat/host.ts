import type { Chat, Command } from '../../protocol/chat.ts';
import { type Deferred, deferred } from '../../protocol/deferred.ts';
import { UserError } from '../../protocol/errors.ts';
import type { CommandOutcome } from '../../store/commands.ts';
import { StoreError } from '../../store/database.ts';
import { type Holder, RENEW_MS } from '../../store/leases.ts';
import type { Store } from '../../store/store.ts';
import type { Services } from '../services.ts';
import { carryOut } from './commands.ts';
import { Session } from './session.ts';

const POLL_MS = 20;
const REACH_MS = 10_000;

export function findChat(store: Store, id: string): Chat {
  const chat = store.chats.get(id);
  if (!chat) throw new UserError(`There is no chat ${id}.`, 'not_found');
  return chat;
}

/** The chats that this process runs. It takes a chat's lease for a command, and gives it up when the chat is quiet. */
export class Host {
  readonly sessions = new Map<string, Session>();
  readonly #settling = new Map<Session, Deferred>();
  /** Halted sessions, kept until their lease could be given up and for telling why they ended. */
  readonly #halted = new Map<string, Session>();
  readonly #renewal = setInterval(() => this.#renew(), RENEW_MS).unref();
  #closed = false;

  constructor(
    private readonly services: Services,
    private readonly me: Holder,
  ) {
    services.store.on('foreign', () => {
      for (const session of this.sessions.values()) session.unlessHalted(() => this.#obey(session));
    });
    services.store.on('failure', (error) => {
      for (const session of this.sessions.values()) session.halt(error);
    });
  }

  /** Carries out the command here if it can, before it first awaits, or else through the chat's holder. */
  async command(chatId: string, command: Command, id: string): Promise<void> {
    const { store } = this.services;
    const deadline = Date.now() + REACH_MS;
    let outcome = store.commands.outcome(id);
    if (!outcome) store.commands.add(id, chatId, command);
    try {
      while (!outcome) {
        if (this.#closed) throw new UserError('Coppice is shutting down.', 'unreachable');
        const session = this.sessions.get(chatId) ?? this.#open(chatId);
        if (session) this.#obey(session);
        else await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        outcome = store.commands.outcome(id);
        if (!outcome && Date.now() > deadline) {
          const holder = store.chats.get(chatId)?.holder;
          throw new UserError(`Process ${holder?.pid} holds this chat and does not answer.`, 'unreachable');
        }
      }
    } catch (error) {
      if (!(error instanceof StoreError)) store.commands.withdraw(id);
      throw error;
    }
    await store.db.committed();
    if (outcome.error) throw new UserError(outcome.error.message, outcome.error.code);
  }

  #open(chatId: string): Session | undefined {
    const { store } = this.services;
    findChat(store, chatId);
    const lease = store.leases.acquire(chatId, this.me);
    const chat = store.chats.get(chatId);
    if (!lease || !chat) return undefined;
    let session: Session;
    try {
      session = new Session(this.services, chat, lease, () => setImmediate(() => this.#review(session)));
    } catch (error) {
      lease.release();
      throw error;
    }
    this.sessions.set(chatId, session);
    this.#halted.delete(chatId);
    store.watch();
    return session;
  }

  #obey(session: Session): void {
    if (this.#closed) return; // What it began would die with it.
    for (const { id, command } of session.store.commands.pending(session.chat.id)) {
      const { commands } = session.fenced;
      const outcome: CommandOutcome = {};
      try {
        carryOut(session, command);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        outcome.error = { message: error.message, code: error.code };
      }
      commands.settle(id, outcome);
      session.onQuiet();
    }
  }

  #review(session: Session): void {
    const { chat, supervisor, jobs, lease } = session;
    if (this.#closed || (supervisor.runs.size > 0 && !session.halted)) return;
    this.#settling.get(session)?.resolve();
    this.#settling.delete(session);
    if (this.sessions.get(chat.id) !== session || (jobs.busy && !session.halted)) return;
    this.sessions.delete(chat.id);
    if (session.halted) this.#halted.set(chat.id, session);
    else session.unlessHalted(() => lease.release());
  }

  #renew(): void {
    for (const session of this.sessions.values()) session.unlessHalted(() => session.fenced && session.lease.renew());
    for (const [chatId, session] of this.#halted) {
      session.unlessHalted(() => {
        session.lease.release();
        this.#halted.delete(chatId);
      });
    }
  }

  async settled(chatId: string): Promise<void> {
    const session = this.sessions.get(chatId) ?? this.#halted.get(chatId);
    if (session && session.supervisor.runs.size > 0 && !session.halted) {
      const settling = this.#settling.get(session) ?? deferred();
      this.#settling.set(session, settling);
      await settling.promise;
    }
    await this.services.store.db.committed();
    if (session?.halted) throw session.halted;
  }

  /** A chat with live runs keeps its lease, as after a crash, so that a server finds it again when it restarts. */
  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#renewal);
    const closing = [...this.sessions.values(), ...this.#halted.values()].map(async (session) => {
      if (session.supervisor.runs.size > 0) session.halt(new StoreError('Coppice was shut down.'));
      const runs = [...session.supervisor.runs.values()];
      await Promise.all([session.jobs.end(), ...runs.map((run) => run.ended.promise)]);
      if (!session.halted) session.unlessHalted(() => session.lease.release());
      this.#settling.get(session)?.resolve();
    });
    await Promise.all(closing);
    this.sessions.clear();
  }
}
