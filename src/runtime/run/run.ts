import { setMaxListeners } from 'node:events';
import type { Agent, Launch, StopReason } from '../../protocol/agent.ts';
import { deferred } from '../../protocol/deferred.ts';
import { clip, describeCall } from '../../protocol/format.ts';
import { addUsage } from '../../protocol/model.ts';
import type { Draft, Entry, EntryBody, EntryOf, Mail, QueuedMail, Report } from '../../protocol/record.ts';
import type { Workspace } from '../../tools/workspace.ts';
import type { Session } from '../chat/session.ts';
import { Activity } from './activity.ts';
import { Bell } from './bell.ts';
import { masked } from './masked.ts';
import { Tally } from './tally.ts';

const LATEST_CHARS = 100;

/** One activation of an agent: its record, its inbox and its signals, whichever engine drives it. */
export class Run {
  readonly children = new Set<Run>();
  readonly activity: Activity;
  readonly ended = deferred();
  inbox: QueuedMail[];
  /** The chat's, until it has entered its private checkout. */
  workspace: Workspace;
  /** Unmasked, so that a delta costs nothing. It is masked when it is read. */
  draft: Draft | undefined;
  /** Set once it is being stopped, or has failed and is winding down. Nothing new starts beneath it. */
  stopping: StopReason | undefined;
  /** Wake-ups that came while it was stopping. */
  afterwards: (() => void)[] = [];
  /** Whether the last cut of its reply was only to begin another. */
  goesOn = false;
  /** Why its time is up. */
  overdue: string | undefined;
  /** Its side effects wait for this: the end of the replies that started it and its ancestors. */
  mayChange: Promise<unknown> | undefined;
  /** Keeps its delegations in call order. */
  spawning: Promise<unknown> = Promise.resolve();
  onEntry: ((entry: Entry) => void) | undefined;
  /** Set where only an outside engine can stop it. The run goes on until that engine says that it has ended. */
  askToStop: (() => void) | undefined;
  #reply = newController();
  #tally: Tally | undefined;
  readonly #cut = new Bell();
  readonly #change = new Bell();
  readonly #question = new Bell();

  constructor(
    readonly session: Session,
    readonly agent: Agent,
    readonly launch: Launch,
    readonly parent: Run | undefined,
  ) {
    this.inbox = session.store.records.inbox(agent.id);
    this.workspace = session.workspace;
    if (!session.settings().get('traces.capture')) agent.untraced = true;
    const allowedMs = agent.workedMsBefore + (launch.limits?.minutes ?? Infinity) * 60_000;
    const takesSlot = parent && !agent.engine?.native && !agent.unlisted;
    this.activity = new Activity(this, takesSlot ? session.slots : undefined, allowedMs);
  }

  /** Aborts when the run is stopped, and when only its present reply is cut. */
  get signal(): AbortSignal {
    return this.#reply.signal;
  }

  /** Stops it and all beneath it, and drops the wake-ups that waited for them. */
  abort(reason: StopReason): void {
    this.afterwards = [];
    this.stopping ??= reason;
    this.cutReply();
    for (const child of this.children) child.abort('ancestor');
  }

  /** Drops the reply that is under way, and has the model begin it again. */
  restartReply(): void {
    this.cutReply();
    this.goesOn = true;
  }

  cutReply(): void {
    this.goesOn = false;
    this.#reply.abort();
    this.#cut.ring();
    this.activity.cancel();
    this.notify();
  }

  /** Waits for something, but no longer than until `signal` aborts. */
  async unlessCut(over: Promise<unknown> | undefined): Promise<void> {
    if (!this.signal.aborted) await Promise.race([over, this.#cut.next()]);
  }

  /** Lets the run go on after a cut reply. Returns whether there was one; throws if the run itself is stopping. */
  recoverFromCut(): boolean {
    if (!this.signal.aborted) return false;
    if (this.stopping) this.signal.throwIfAborted();
    this.#reply = newController();
    return true;
  }

  expire(why = `It reached its limit of ${this.launch.limits?.minutes} minutes of work.`): void {
    this.overdue = why;
    this.restartReply();
  }

  /** Resolves at the next mail, child's ending or abort. */
  nextChange(): Promise<void> {
    return this.#change.next();
  }

  /** Resolves when a child next asks it something. */
  nextQuestion(): Promise<void> {
    return this.#question.next();
  }

  receive(mail: QueuedMail): void {
    this.inbox.push(mail);
    this.notify();
    if (mail.asker) this.#question.ring();
  }

  notify(): void {
    this.#change.ring();
  }

  /** Loaded on first use, so a queued agent costs little. */
  get tally(): Tally {
    this.#tally ??= new Tally(this.agent.depth > 0, this.session.store.records.page(this.agent.id));
    return this.#tally;
  }

  /** The stored prompt and tool list that its next request begins with. */
  get prefixId(): string {
    return this.tally.prefix ?? this.launch.prefix;
  }

  append<Body extends EntryBody>(body: Body): Body & Entry {
    const { agent, tally, session } = this;
    const entry = session.fenced.records.append(agent.id, masked(body, session.secrets()) as Body);
    summarise(agent, entry);
    this.save();
    tally.add(entry);
    this.onEntry?.(entry);
    return entry;
  }

  /** Coppice's own word to the model. */
  nudge(text: string, marks?: Pick<Mail, 'about' | 'closing'>): void {
    this.append({ kind: 'message', from: 'runtime', text, ...marks });
  }

  save(): void {
    this.session.unlessHalted(() => this.session.fenced.agents.save(this.agent));
  }

  committed(): Promise<void> {
    return this.session.store.db.committed();
  }

  /** Moves waiting mail into the record. */
  readMail(wanted: (mail: Mail) => boolean = () => true): EntryOf<'message'>[] {
    return this.takeMail(wanted).map(({ id: _, ...mail }) => this.append({ kind: 'message', ...mail }));
  }

  /** Takes mail out of the inbox, here and in the store. */
  takeMail(wanted: (mail: Mail) => boolean): QueuedMail[] {
    const taken = this.inbox.filter(wanted);
    for (const { id } of taken) this.session.fenced.records.withdrawMail(id);
    this.inbox = this.inbox.filter((mail) => !wanted(mail));
    return taken;
  }

  /** Claims these children's unread reports for a call's result, in the children's order. */
  takeReports(children: Agent[]): Report[] {
    const order = new Map(children.map((child, index) => [child.id, index]));
    const place = (report?: Report): number => order.get(report?.agent.id ?? '') ?? -1;
    const taken = this.inbox.flatMap((mail) => mail.reports?.filter((report) => place(report) >= 0) ?? []);
    this.inbox = this.inbox.filter((mail) => place(mail.reports?.[0]) < 0);
    return taken.sort((a, b) => place(a) - place(b));
  }

  /** Names from the chat down to this agent. */
  path(): string[] {
    return this.parent ? [...this.parent.path(), `${this.agent.name} (${this.agent.nickname})`] : ['Chat'];
  }
}

function newController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal); // One listener for each call of a reply.
  return controller;
}

function summarise(agent: Agent, entry: Entry): void {
  agent.activeAt = entry.at;
  if (entry.kind === 'step') agent.usage = addUsage(agent.usage, entry.usage);
  if (entry.kind === 'text')
    agent.latest = clip(entry.text.trimEnd().slice(-LATEST_CHARS).toWellFormed(), LATEST_CHARS);
  if (entry.kind === 'call') {
    const { verb, target } = describeCall(entry.tool, entry.input);
    agent.latest = clip(`${verb} ${target}`, LATEST_CHARS);
    agent.toolCalls++;
  }
}
