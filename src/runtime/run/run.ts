import { setMaxListeners } from 'node:events';
import type { Access } from '../../protocol/access.ts';
import type { Agent, Launch, StopReason } from '../../protocol/agent.ts';
import { deferred } from '../../protocol/deferred.ts';
import { clip, describeCall } from '../../protocol/format.ts';
import type { Model } from '../../protocol/model.ts';
import { addUsage } from '../../protocol/model.ts';
import type { Draft, Entry, EntryBody, EntryOf } from '../../protocol/record.ts';
import type { Workspace } from '../../tools/workspace.ts';
import { currentAccess } from '../calls/access.ts';
import { once } from '../calls/once.ts';
import { Toolbox } from '../calls/toolbox.ts';
import type { Session } from '../chat/session.ts';
import { consentedModel } from '../launch/consent.ts';
import { Inbox } from '../record/inbox.ts';
import { LATEST_CHARS } from '../record/masked.ts';
import { Notifier } from '../record/notifier.ts';
import { RunState } from '../record/run-state.ts';
import { Aborted, type AbortKind, type Failure } from '../seam/errors.ts';
import type { RunHooks } from '../seam/feature.ts';
import type { CallContext, Phase, RunHandle, StepNote } from '../seam/handles.ts';
import type { Queue, Result, Verdict, Wait } from '../seam/values.ts';
import { Activity } from './activity.ts';
import { Children, type Tree } from './children.ts';
import { MailReader } from './mail.ts';
import { reviewReply } from './review.ts';

/**
 * One activation of an agent: its record, inbox, children and signal, whichever engine drives it. The Supervisor makes
 * it and `runLifecycle` moves it through its phases. Only they and the built-in loop see this class; everyone else
 * holds a RunHandle, which documents the members.
 */
export class Run implements RunHandle {
  readonly inbox: Inbox;
  readonly children: Children;
  readonly tools: Toolbox;
  readonly activity: Activity;
  /** Those of the features that it uses, in their order. */
  readonly hooks: RunHooks[] = [];
  /** Set where a failure of the whole chat has stopped it. Its ending then names that, and no stop. */
  failure: Failure | undefined;
  /** How many characters the model has written of a call that is not whole yet. */
  unshown = 0;
  readonly #ended = deferred();
  readonly #aborted = new Notifier();
  readonly #changed = new Notifier();
  #listeners: ((entry: Entry) => void)[] = [];
  #phase: Phase = 'starting';
  #stopReason: StopReason | undefined;
  #timedOut: string | undefined;
  #controller = newController();
  /** The newest reason to abort the reply. While the run is starting it has none, so this waits until it works. */
  #abortKind: AbortKind | undefined;
  #workspace: Workspace;
  /** Unmasked, so that a delta costs nothing. It is masked when it is read. */
  #draft: Draft | undefined;
  #state: RunState | undefined;
  #mailReader: MailReader | undefined;

  constructor(
    readonly chat: Session,
    tree: Tree,
    readonly agent: Agent,
    readonly launch: Launch,
    readonly parent: Run | undefined,
    readonly sideEffectsAllowed: Promise<unknown> | undefined,
  ) {
    agent.doing = undefined; // A crash may have left it.
    this.#workspace = chat.workspace;
    this.inbox = new Inbox(chat.store.records, this);
    this.tools = new Toolbox(this, chat.tools, this.hooks);
    this.children = new Children(this, chat, tree, (name) => this.tools.find(name) !== undefined);
    const allowedMs = agent.workedMsBefore + (launch.limits?.minutes ?? Infinity) * 60_000;
    const takesSlot = parent && !agent.engine?.native && !agent.unlisted;
    this.activity = new Activity(this, takesSlot ? chat.slots : undefined, allowedMs);
  }

  // The record

  /** Loaded on first use, so a queued agent costs little. */
  get state(): RunState {
    this.#state ??= new RunState(this.agent.depth > 0, this.chat.store.records.standing(this.agent.id));
    return this.#state;
  }

  get prefixId(): string {
    return this.state.prefix ?? this.launch.prefix;
  }

  append<Body extends EntryBody>(body: Body): Body & Entry {
    const { agent, state, chat } = this;
    const entry = chat.store.records.append(agent.id, body);
    chat.store.agents.save(Object.assign(agent, rowChanges(agent, entry)));
    state.add(entry);
    for (const listener of this.#listeners) listener(entry);
    return entry;
  }

  warnOnce(text: string): void {
    const note = this.chat.store.masks.entry({ kind: 'note', text, warns: true });
    if (!this.state.warnings.has(note.text)) this.append(note);
  }

  /** Calls the listener with each new entry, until the function that it returns is called. */
  subscribe(listener: (entry: Entry) => void): () => void {
    this.#listeners.push(listener);
    return () => {
      this.#listeners = this.#listeners.filter((each) => each !== listener);
    };
  }

  update(changes: Partial<Agent>): void {
    this.chat.unlessHalted(() => this.chat.store.agents.update(this.agent, changes));
  }

  get draft(): Draft | undefined {
    return this.#draft;
  }

  setDraft(draft: Draft | undefined): void {
    this.#draft = draft;
    if (draft) this.chat.services.onDelta(this.agent.id);
  }

  committed(): Promise<void> {
    return this.chat.store.db.committed();
  }

  once(key: string, note: StepNote, work: (context: CallContext) => Promise<Result>): Promise<EntryOf<'result'>> {
    const step = () => once(this, key, note, work);
    return note.check ? this.doing(note.text, step) : step();
  }

  /** Has its row say what this work is, for as long as it lasts. */
  doing<Value>(what: string, work: () => Promise<Value>): Promise<Value> {
    this.update({ doing: what });
    return work().finally(() => this.update({ doing: undefined }));
  }

  readMail(): Promise<EntryOf<'message'>[]> {
    this.#mailReader ??= new MailReader(this, this.hooks, this.chat.features);
    return this.#mailReader.read();
  }

  model(): Promise<Model> {
    return consentedModel(this, this.hooks);
  }

  review(): Promise<Verdict | undefined> {
    return reviewReply(this, this.hooks);
  }

  // Where it works, and what it may do there

  get workspace(): Workspace {
    return this.#workspace;
  }

  setWorkspace(workspace: Workspace): void {
    this.#workspace = workspace;
  }

  access(): Access {
    const access = currentAccess(this.launch, this.chat.settings());
    // A run that has made no call yet need not read its record.
    return this.#state?.loaded.applyRules(access) ?? access;
  }

  // Working and waiting

  working<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    return this.activity.working(work);
  }

  acquireSlot(): Promise<void> {
    return this.activity.working(() => {});
  }

  waiting<Value>(wait: Wait, over: Promise<Value>): Promise<Value> {
    return this.activity.waiting(wait, over);
  }

  pausing(wait: Wait | Queue, over: Promise<void>): Promise<void> {
    return this.activity.pausing(wait, over);
  }

  nextChange(): Promise<void> {
    return this.#changed.next();
  }

  notify(): void {
    this.#changed.notify();
  }

  // Phases and aborts

  get phase(): Phase {
    return this.#phase;
  }

  enter(phase: Phase): void {
    this.#phase = phase;
    if (phase === 'working' && this.#abortKind) this.#abort(this.#abortKind);
    if (phase === 'ended') this.#ended.resolve();
    this.notify();
  }

  get stopReason(): StopReason | undefined {
    return this.#stopReason;
  }

  get isEnding(): boolean {
    return this.#stopReason !== undefined || this.#phase === 'finishing' || this.#phase === 'ended';
  }

  get timedOut(): string | undefined {
    return this.#timedOut;
  }

  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Stops this run alone. The Supervisor sees to those beneath it. */
  stop(reason: StopReason): void {
    this.#stopReason ??= reason;
    this.#abort('stop');
  }

  timeOut(why = `It reached its limit of ${this.launch.limits?.minutes} minutes of work.`): void {
    this.#timedOut = why;
    this.abortReply('timeout');
  }

  abortReply(kind: Exclude<AbortKind, 'stop'>): void {
    if (this.#phase === 'starting') this.#abortKind = kind;
    else this.#abort(kind);
  }

  #abort(kind: AbortKind): void {
    this.#abortKind = kind;
    this.#controller.abort(new Aborted(kind));
    this.#aborted.notify();
    this.activity.cancel();
    this.notify();
  }

  resetReplySignal(): AbortKind | undefined {
    if (!this.signal.aborted) return undefined;
    if (this.isEnding) this.signal.throwIfAborted();
    this.#controller = newController();
    return this.#abortKind;
  }

  raceWithAbort(...ends: (Promise<unknown> | undefined)[]): Promise<void> {
    const aborted = this.signal.aborted ? undefined : this.#aborted.next();
    return Promise.race([aborted, ...ends]) as Promise<void>;
  }
}

function newController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal); // One listener for each call of a reply.
  return controller;
}

/** What a new entry changes in its agent's row. */
function rowChanges(agent: Agent, entry: Entry): Partial<Agent> {
  const activeAt = entry.at;
  switch (entry.kind) {
    case 'step':
      return { activeAt, usage: addUsage(agent.usage, entry.usage) };
    case 'text':
      return { activeAt, latest: clip(entry.text.trimEnd().slice(-LATEST_CHARS).toWellFormed(), LATEST_CHARS) };
    case 'call': {
      const { verb, target } = describeCall(entry.tool, entry.input);
      return { activeAt, latest: clip(`${verb} ${target}`, LATEST_CHARS), toolCalls: agent.toolCalls + 1 };
    }
    default:
      return { activeAt };
  }
}
