import type { Command, LeaveReason } from '../../protocol/chat.ts';
import { type Deferred, deferred } from '../../protocol/deferred.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import type { Draft } from '../../protocol/record.ts';
import type { CommandOutcome } from '../../store/commands.ts';
import { StoreError } from '../../store/database.ts';
import { type Holder, RENEW_MS } from '../../store/leases.ts';
import type { Store } from '../../store/store.ts';
import { awakeNow, onWake } from '../../time/awake.ts';
import { workTools } from '../../tools/index.ts';
import { ToolSources } from '../calls/tool-sources.ts';
import type { Runtime } from '../chat/session.ts';
import { chain } from '../delegation/chain.ts';
import { delegateTool } from '../delegation/delegate.ts';
import { messageAgentTool } from '../delegation/message-agent.ts';
import { ask } from '../delegation/questions.ts';
import { subAgentTools } from '../delegation/sub-agent-tools.ts';
import { Renderer } from '../record/render.ts';
import type { Engine, Feature } from '../seam/feature.ts';
import type { RuntimeTool } from '../seam/handles.ts';
import type { Services } from '../seam/services.ts';
import { Supervisor } from '../supervisor/supervisor.ts';
import { executeCommand } from './commands.ts';

const POLL_MS = 20;
const REACH_MS = 10_000;
/** A sleep makes every lease look expired, so a living holder has this long to answer before it is replaced. */
const ANSWER_MS = 2000;

interface HostOptions {
  services: Services;
  store: Store;
  features: Feature[];
  /** More tools for every chat, and more engines than the features bring. */
  tools: RuntimeTool[];
  engines: Record<string, Engine>;
  /** This process. */
  holder: Holder;
}

function createRuntime({ services, store, features, tools, engines }: HostOptions): Runtime {
  const fixed = new Map<string, RuntimeTool>();
  for (const tool of [
    ...workTools,
    ask,
    delegateTool(features),
    messageAgentTool(features),
    ...subAgentTools,
    ...tools,
  ] as RuntimeTool[]) {
    if (fixed.has(tool.name)) throw new UserError(`There is already a tool named "${tool.name}".`);
    fixed.set(tool.name, tool);
  }
  return {
    services,
    store,
    // A step of a chain waits for its turn before any feature gets it ready.
    features: [chain, ...features],
    engines: Object.assign({}, ...features.map((feature) => feature.engines), engines),
    tools: new ToolSources(fixed, features),
    renderer: new Renderer(features),
  };
}

/**
 * The chats that this process runs, and the app's one way into them. It takes a chat's lease for a command, keeps a
 * Supervisor for it while any run or process is live, and gives the lease up when the chat is quiet.
 */
export class Host {
  readonly #runtime: Runtime;
  readonly #holder: Holder;
  readonly #held = new Map<string, Supervisor>();
  /** Halted chats, kept until their lease could be given up and for telling why they ended. */
  readonly #halted = new Map<string, Supervisor>();
  readonly #settling = new Map<Supervisor, Deferred>();
  /** The chats that have worked in this process since the user last left them. */
  readonly #used = new Set<string>();
  readonly #renewal = setInterval(() => this.#renewLeases(), RENEW_MS).unref();
  #stopAwaitingWakes: (() => void) | undefined;
  #closed = false;

  constructor(options: HostOptions) {
    this.#runtime = createRuntime(options);
    this.#holder = options.holder;
    options.store.on('foreign', () => {
      for (const supervisor of this.#held.values())
        supervisor.session.unlessHalted(() => this.#drainCommands(supervisor));
    });
    options.store.on('failure', (error) => {
      for (const { session } of this.#held.values()) session.halt(error);
    });
  }

  /** The tools that every chat has. */
  get toolNames(): string[] {
    return [...this.#runtime.tools.fixed.keys()];
  }

  get renderer(): Renderer {
    return this.#runtime.renderer;
  }

  /** Whether any agent of the chat is live in this process. */
  isRunning(chatId: string): boolean {
    return Boolean(this.#held.get(chatId)?.runs.size);
  }

  /** What an agent is writing now, with no secret in it. */
  draft(agentId: string): Draft | undefined {
    for (const { runs, session } of this.#held.values()) {
      const run = runs.get(agentId);
      if (run) return run.draft && { kind: run.draft.kind, text: session.redactor.maskDraft(run.draft.text) };
    }
    return undefined;
  }

  writtenSoFar(chatId: string, agentId: string): number {
    return this.#held.get(chatId)?.runs.get(agentId)?.unshown ?? 0;
  }

  printedSoFar(chatId: string, agentId: string, command: string): string | undefined {
    const session = this.#held.get(chatId)?.session;
    const text = session?.processes.printedSoFar(agentId, command);
    return text && session?.redactor.mask(text);
  }

  /** Carries out the command here if it can, before it first awaits, or else through the chat's holder. */
  async command(chatId: string, command: Command, id: string): Promise<void> {
    const { store } = this.#runtime;
    const sentAt = awakeNow();
    let outcome = store.commands.outcome(id);
    if (!outcome) store.commands.add(id, chatId, command);
    try {
      while (!outcome) {
        if (this.#closed) throw new UserError('Coppice is shutting down.', 'unreachable');
        const supervisor = this.#held.get(chatId) ?? this.#take(chatId, awakeNow() - sentAt > ANSWER_MS);
        if (supervisor) this.#drainCommands(supervisor);
        else await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        outcome = store.commands.outcome(id);
        if (!outcome && awakeNow() - sentAt > REACH_MS) {
          const holder = store.chats.get(chatId)?.holder;
          const advice = 'If it is suspended, bring it back with fg.';
          throw new UserError(`Process ${holder?.pid} holds this chat and does not answer. ${advice}`, 'unreachable');
        }
      }
    } catch (error) {
      if (!(error instanceof StoreError)) store.commands.withdraw(id);
      throw error;
    }
    await store.db.committed();
    if (outcome.error) throw new UserError(outcome.error.message, outcome.error.code);
  }

  /** Takes the chat's lease, unless another process holds it. With `replacesFrozen`, an expired lease is no bar. */
  #take(chatId: string, replacesFrozen: boolean): Supervisor | undefined {
    const { store } = this.#runtime;
    store.chats.require(chatId);
    const lease = store.leases.acquire(chatId, this.#holder, replacesFrozen);
    const chat = store.chats.get(chatId);
    if (!lease || !chat) return undefined;
    let supervisor: Supervisor;
    try {
      supervisor = new Supervisor(this.#runtime, chat, lease, () => this.#releaseSoon(supervisor));
    } catch (error) {
      lease.release();
      throw error;
    }
    this.#held.set(chatId, supervisor);
    this.#halted.delete(chatId);
    store.watch();
    this.#stopAwaitingWakes ??= onWake(() => this.#afterSleep());
    return supervisor;
  }

  #drainCommands(supervisor: Supervisor): void {
    if (this.#closed) return; // Work that a command began now would die with this process.
    const { store, services, id: chatId } = supervisor.session;
    for (const { id, command } of store.commands.pending(chatId)) {
      store.db.begin(); // Checks the lease before the command has any effect.
      const outcome: CommandOutcome = {};
      try {
        executeCommand(supervisor, command);
      } catch (error) {
        if (error instanceof StoreError) throw error;
        if (!(error instanceof UserError))
          services.onError(error, `The command "${command.type}" in chat ${chatId} failed`);
        outcome.error = { message: errorMessage(error), code: error instanceof UserError ? error.code : 'invalid' };
      }
      store.commands.settle(id, outcome);
      if (supervisor.runs.size > 0) this.#used.add(chatId);
      this.#releaseSoon(supervisor);
    }
  }

  #releaseSoon(supervisor: Supervisor | undefined): void {
    if (supervisor) setImmediate(() => this.#releaseIfIdle(supervisor));
  }

  #releaseIfIdle(supervisor: Supervisor): void {
    const { session, runs } = supervisor;
    if (this.#closed || (runs.size > 0 && !session.isHalted)) return;
    this.#settling.get(supervisor)?.resolve();
    this.#settling.delete(supervisor);
    if (this.#held.get(session.id) !== supervisor || (session.processes.busy && !session.isHalted)) return;
    this.#held.delete(session.id);
    if (this.#held.size === 0) this.#rest();
    if (session.isHalted) this.#halted.set(session.id, supervisor);
    else session.unlessHalted(() => session.lease.release());
  }

  /** With no chat to run, nothing needs the awake clock's pulse. */
  #rest(): void {
    this.#stopAwaitingWakes?.();
    this.#stopAwaitingWakes = undefined;
  }

  #afterSleep(): void {
    this.#renewLeases();
    for (const { runs } of this.#held.values()) for (const run of runs.values()) run.activity.afterSleep();
  }

  #renewLeases(): void {
    for (const { session } of this.#held.values()) {
      session.unlessHalted(() => {
        session.checkLease();
        session.lease.renew();
      });
    }
    for (const [chatId, { session }] of this.#halted) {
      session.unlessHalted(() => {
        session.lease.release();
        this.#halted.delete(chatId);
      });
    }
  }

  /** Resolves once no agent of the chat is live in this process. Rejects if its writes were cut off. */
  async settled(chatId: string): Promise<void> {
    const supervisor = this.#held.get(chatId) ?? this.#halted.get(chatId);
    if (supervisor && supervisor.runs.size > 0 && !supervisor.session.isHalted) {
      const settling = this.#settling.get(supervisor) ?? deferred();
      this.#settling.set(supervisor, settling);
      await settling.promise;
    }
    await this.#runtime.store.db.committed();
    if (supervisor?.session.haltedBy) throw supervisor.session.haltedBy;
  }

  /** See `App.leave`. */
  async leave(reason: LeaveReason, chatIds = [...this.#used]): Promise<void> {
    const { store, services } = this.#runtime;
    const leaveOne = async (chatId: string): Promise<void> => {
      if (this.isRunning(chatId) || !this.#used.delete(chatId) || !store.chats.get(chatId)) return;
      const supervisor = this.#held.get(chatId) ?? this.#take(chatId, false);
      await supervisor?.leave(reason);
      await store.db.committed();
    };
    await Promise.all(
      chatIds.map((id) => leaveOne(id).catch((error) => services.onError(error, `Leaving chat ${id}`))),
    );
  }

  /** Ends all that the chat has left running, and waits until it is gone. */
  async endProcesses(chatId: string): Promise<void> {
    await this.#held.get(chatId)?.session.processes.endAll();
  }

  /** A chat with live runs keeps its lease, as after a crash, so that a server finds it again when it restarts. */
  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#renewal);
    this.#rest();
    const closing = [...this.#held.values(), ...this.#halted.values()].map(async (supervisor) => {
      const { session, runs } = supervisor;
      if (runs.size > 0) session.halt(new StoreError('Coppice was shut down.'));
      await Promise.all([session.processes.endAll(), ...[...runs.values()].map((run) => run.ended)]);
      if (!session.isHalted) session.unlessHalted(() => session.lease.release());
      this.#settling.get(supervisor)?.resolve();
    });
    await Promise.all(closing);
    this.#held.clear();
  }
}
