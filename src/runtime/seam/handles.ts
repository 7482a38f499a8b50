// What engines, features and tools hold in place of the runtime's own objects. The types refer to each other, since
// a run belongs to a chat that lists its runs, so they share this file.
import type { Prefix } from '../../models/types.ts';
import type { Access } from '../../protocol/access.ts';
import type { Agent, Launch, StopReason } from '../../protocol/agent.ts';
import type { Answer, Chat, Question, Turn } from '../../protocol/chat.ts';
import type { Definition } from '../../protocol/definition.ts';
import type { Model, Usage } from '../../protocol/model.ts';
import type { Draft, Entry, EntryBody, EntryOf, Mail } from '../../protocol/record.ts';
import type { Overrides, Settings } from '../../protocol/settings.ts';
import type { Tables } from '../../store/store.ts';
import type { Redactor } from '../../tools/secrets/redactor.ts';
import type { PreparedCall, Tool, ToolContext } from '../../tools/types.ts';
import type { StartedProcess, Workspace } from '../../tools/workspace.ts';
import type { Inbox } from '../record/inbox.ts';
import type { Renderer } from '../record/render.ts';
import type { RunState } from '../record/run-state.ts';
import type { AbortKind } from './errors.ts';
import type { Services } from './services.ts';
import type {
  ChildPlan,
  OpenWrite,
  PlannedBatch,
  PlannedModelCall,
  Queue,
  Reservation,
  Result,
  Task,
  Verdict,
  Wait,
  Write,
} from './values.ts';

/** A run passes through these in order: features' `start` hooks, its engine, its finalisers, and its ending. */
export type Phase = 'starting' | 'working' | 'finishing' | 'ended';

/** The note that opens a durable step, and tells the user what it is. */
export type StepNote = Omit<Extract<EntryBody, { kind: 'note' }>, 'kind' | 'key'>;

/** One activation of an agent, from a message to an ending. */
export interface RunHandle {
  readonly chat: ChatHandle;
  readonly parent: RunHandle | undefined;
  readonly agent: Readonly<Agent>;
  readonly launch: Readonly<Launch>;
  readonly inbox: Inbox;
  readonly children: ChildrenHandle;
  readonly tools: ToolsHandle;
  /** What its record says about where it stands. */
  readonly state: RunState;
  readonly workspace: Workspace;
  /** The stored prompt and tool list that its next request begins with. */
  readonly prefixId: string;
  /** The access taken at launch, intersected with the chat's access now. */
  access(): Access;
  /** The agent's model, once it is sure that the next request may go there. Throws a Failure if it may not. */
  model(): Promise<Model>;
  setWorkspace(workspace: Workspace): void;

  /** Adds to the record. The entry is stored with this tick's commit. */
  append<Body extends EntryBody>(body: Body): Body & Entry;
  /** Adds a warning for the user, unless the record has the same one already. */
  warnOnce(text: string): void;
  /** Changes the agent's row. */
  update(changes: Partial<Agent>): void;
  /** The text that is being written. It is never stored. */
  readonly draft: Draft | undefined;
  setDraft(draft: Draft | undefined): void;
  committed(): Promise<void>;
  /**
   * A durable step. The first time for a key, `work` runs and its result goes on record. After that, across restarts
   * too, the stored result is returned. If a crash came after a side effect had begun, the result says that the
   * outcome is unknown. A step that an abort cut short throws, and is made again the next time.
   */
  once(key: string, note: StepNote, work: (context: CallContext) => Promise<Result>): Promise<EntryOf<'result'>>;
  /**
   * Moves the mail into the record, and returns what the model must now hear. A user's message first passes the features,
   * which may refuse, expand or answer it. Throws a Failure if a refusal leaves the run with nothing to do.
   */
  readMail(): Promise<EntryOf<'message'>[]>;
  /** Has the final reply reviewed. Returns nothing if it was sent back, with feedback now on record. */
  review(): Promise<Verdict | undefined>;

  /** Does work that needs a slot, and counts its time. */
  working<Value>(work: () => Value | Promise<Value>): Promise<Value>;
  acquireSlot(): Promise<void>;
  /** Gives up the slot and stops the clock, unless other work is under way. */
  waiting<Value>(wait: Wait, over: Promise<Value>): Promise<Value>;
  /** A wait in the middle of `working`. */
  pausing(wait: Wait | Queue, over: Promise<void>): Promise<void>;
  /** Resolves at the next mail, abort, change of phase or `notify`. */
  nextChange(): Promise<void>;
  notify(): void;

  readonly phase: Phase;
  /** Who has stopped it, if anyone has. */
  readonly stopReason: StopReason | undefined;
  /** Whether it is stopped or finishing. Nothing new then starts beneath it. */
  readonly isEnding: boolean;
  /** Why its time is up, once it is. */
  readonly timedOut: string | undefined;
  readonly ended: Promise<void>;
  /** Aborts the work under way. Its `reason` is an `Aborted`. */
  readonly signal: AbortSignal;
  abortReply(kind: Exclude<AbortKind, 'stop'>): void;
  /** Lets the run go on with a fresh signal, and returns why the last one aborted. Throws if the run is ending. */
  resetReplySignal(): AbortKind | undefined;
  /** Waits for the first of these, but no longer than until `signal` aborts. */
  raceWithAbort(...ends: (Promise<unknown> | undefined)[]): Promise<void>;
  /** Side effects wait for this: the end of the replies that started the run and its ancestors. */
  readonly sideEffectsAllowed: Promise<unknown> | undefined;
}

/** A chat while this process runs it: what its whole tree shares. */
export interface ChatHandle {
  readonly id: string;
  readonly folder: string;
  readonly info: Readonly<Chat>;
  readonly services: Services;
  /** Every write through it is masked, checks the lease, and throws a StoreError once this process has lost the chat. */
  readonly store: Tables;
  /** Whether this process has lost the chat. It must then leave things as a crash would. */
  readonly isHalted: boolean;
  /** For writes from timers and callbacks, where a halt has nobody to throw to. */
  unlessHalted(write: () => void): void;
  /** If the chat's folder was moved or deleted, stops all of its work with that cause, and throws a Failure. */
  checkFolder(): void;
  /** The chat's own folder. */
  readonly workspace: Workspace;
  scratchFolder(agentId: string): string;
  settings(): Settings;
  saveSettings(overrides: Overrides): void;
  saveTurn(changes: Partial<Turn>): void;
  /** Masks every secret but those that the user has revealed to this chat. */
  readonly redactor: Redactor;
  prefix(id: string): Prefix & { tokens: number };
  /** What the features end each agent's system prompt with. */
  instructions(contextWindow?: number): string;
  readonly renderer: Renderer;

  /** The live runs, by agent id. */
  readonly runs: ReadonlyMap<string, RunHandle>;
  agent(id: string): Readonly<Agent> | undefined;
  /** Puts mail in an inbox. A live agent reads it at its next step; a stored one, once it is woken. */
  post(agentId: string, mail: Mail): void;

  /** Whether anyone can answer an approval. */
  readonly attended: boolean;
  /** Whether what this turn leaves running may outlast it. */
  readonly keepsProcesses: boolean;
  readonly approvals: {
    /** Whether somebody is there, or the user answered while no process ran the chat. */
    hasAnswerer(key: string): boolean;
    /** Those who use the same `key` share one question, and so does a call that is made again after a restart. */
    ask(run: RunHandle, key: string, question: Question, detail: string): Promise<Answer>;
    /**
     * Asks while the run's work goes on. Those who use the same `topic` share a question while it is open, and a later
     * one asks anew. `signal` withdraws it.
     */
    askAside(run: RunHandle, topic: string, question: Question, signal: AbortSignal): Promise<Answer>;
    answer(id: string, answer: Answer): void;
    /** Takes back what an agent asked before a crash and has not asked again. */
    withdrawAbandoned(agentId: string): void;
  };
  readonly budget: {
    /** Waits until the call fits, with all that it may write. If it never will, returns why, in a sentence. */
    reserve(run: RunHandle, model: Model, call: PlannedModelCall): Promise<Reservation | string>;
    charge(run: RunHandle, usage: Usage): void;
    /** Why an engine that reports its usage only afterwards must stop, once it must. */
    overrun(run: RunHandle): string | undefined;
  };
  readonly processes: {
    /** Puts a process on record. One with no agent serves the whole chat, and outlasts each of them. */
    track(agentId: string | undefined, process: StartedProcess): void;
    /** Ends what an agent left running, and says so in a sentence. */
    endWith(agentId: string): string | undefined;
    /** Ends what these agents left running, and waits until it is gone. */
    endAllOf(isTheirs: (agentId: string) => boolean): Promise<void>;
  };
}

/** Where a call stands in its agent's record. */
export interface CallOrigin {
  /** The `call` entry, or the note of a durable step. */
  call: number;
  /** The last entry before the reply that made the call. */
  historyEnd: number;
  /** Resolves once that reply has ended and its calls stand. */
  replyEnded: Promise<void>;
}

/** A tool's context, with what only tools that know the runtime use. */
export interface CallContext extends ToolContext, CallOrigin {
  run: RunHandle;
}

/**
 * How a tool's arguments are shown in one chat: with this description, or as this schema. `false` keeps one out of the
 * prompt, so no request pays for it.
 */
export type ArgumentDescriptions = Record<string, string | object | false>;

export interface RuntimeTool<Input = unknown> extends Tool<Input, CallContext, Result> {
  /** It spends its time waiting for other agents or the user, so it holds no slot. */
  waits?: true;
  /** Its arguments are only words for another agent, so they may quote a secret's mask. */
  passesWords?: true;
  /** It puts its own edits on record, as every tool does that `namesChange`. */
  keepsEdits?: true;
  /** Other names that models give its arguments out of habit. */
  aliases?: Map<string, string>;
  /** Added to the system prompt of each agent that is offered the tool. It may depend on the size of that agent's window. */
  guidance?: string | ((contextWindow: number) => string);
  describeArguments?(chat: ChatHandle, roles: Definition[]): ArgumentDescriptions;
  /** How it is shown to a role that lacks the tool `without`, and so has no use for most of it. */
  brief?: { without: string; tool: RuntimeTool };
  /** It can be called by name, but is not offered in the prompt. */
  unlisted?: true;
  /** A chat's own agent may have it while its sub-agents do not, or the other way round. */
  unshared?: true;
}

/** The calls of one reply. */
export interface CallBatch {
  /** With `refusal`, the call is not run, and that is its answer. There is no result for a call that stays open. */
  start(call: EntryOf<'call'>, refusal?: string): Promise<EntryOf<'result'> | undefined>;
  /** Call once the reply has ended. If it was `refused`, nothing that it began may go on. */
  finish(refused?: boolean): Promise<void>;
}

/** As much of a call as the gate looks at. */
export type Judged = Pick<PreparedCall, 'intent' | 'preview'>;

/** A run's tools, and the gate before them. */
export interface ToolsHandle {
  /** Gathers the tools that features give the run. Call it before the first batch. */
  load(): Promise<void>;
  /** Undefined unless the agent holds it. */
  find(name: string): RuntimeTool | undefined;
  batch(): CallBatch;
  /** A tool's context as things stand now. Without an origin, it serves only to prepare a call. */
  context(origin?: CallOrigin): CallContext;
  /** The gate alone, for a call that another program carries out. Throws a Refusal if it may not run. */
  authorize<Prepared extends Judged>(
    prepare: (context: CallContext) => Prepared | Promise<Prepared>,
    input: unknown,
    origin: CallOrigin,
  ): Promise<Prepared>;
  /** For a program that `run` does not start: await this before it may change files, and `end` the result after. */
  beginWrite(write: Write): Promise<OpenWrite | undefined> | undefined;
  /** Runs a tool through the gate. */
  run<Input>(tool: RuntimeTool<Input>, input: Input, origin: CallOrigin): Promise<Result>;
}

/** Freezes all that a sub-agent starts with. Throws, with the valid values, if the task cannot be started. */
export type Planner = (task: Task, place?: { origin?: CallOrigin; after?: ChildPlan }) => ChildPlan;

export interface SpawnOptions {
  /** Its side effects wait for this. */
  replyEnded?: Promise<void>;
  /** Called once the run exists, and before it starts. */
  setUp?(child: RunHandle): void;
  /** Called in place of a stop, where only another program can stop it. The run goes on until its engine returns. */
  requestStop?(): void;
}

/** Sub-agents that one reply is about to start. */
export interface PlannedChildren extends Omit<CallOrigin, 'call'> {
  plans: PlannedBatch[];
  /** Plans what the same reply starts later. */
  rest?(): ChildPlan[];
}

/** A run's own sub-agents. */
export interface ChildrenHandle {
  readonly live: ReadonlySet<RunHandle>;
  /** In call order; with `call`, only those that it started. */
  list(call?: number): Readonly<Agent>[];
  /** Loads what the `wanted` ones among these roles need, so that their tasks can then be planned at once. */
  planner(roles: Definition[], wanted: string[]): Promise<Planner>;
  /** Throws unless the chat's limits have room for `count` more starts, of which `atOnce` would be live together. */
  checkRoom(count: number, atOnce?: number): void;
  /** The same, and counts them. */
  admit(count: number, atOnce?: number): void;
  /** Puts them to each feature's `beforeChildren`, and throws if one refuses. */
  confirm(batch: PlannedChildren): Promise<void>;
  /**
   * Starts the children of one call or durable step, which is their key. When that is taken up again, after a stop or
   * a crash, it finds the same children and `plan` is not called.
   */
  start(context: CallContext, plan: () => Promise<ChildPlan[]>): Promise<Readonly<Agent>[]>;
  /** What `start` does for each child. For a parent that keeps its own index of its children, and its own limits. */
  spawn(plan: ChildPlan, options?: SpawnOptions): RunHandle;
  /** Runs after every `start` and `inOrder` that was called before it. */
  inOrder<Value>(work: () => Value | Promise<Value>): Promise<Value>;
  /** Makes a stored child live. With `resume`, those that were stopped along with it go on too. */
  wake(id: string, resume?: boolean): void;
  stop(id: string, reason: StopReason): void;
}
