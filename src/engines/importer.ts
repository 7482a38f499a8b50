import type { Agent } from '../protocol/agent.ts';
import { cannotStopOne, ENGINES, type EngineName } from '../protocol/engines.ts';
import { errorMessage, UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import { totalTokens, type Usage } from '../protocol/model.ts';
import { newAgent, type OpenWrite, type RunHandle } from '../runtime/index.ts';
import { AwakeTimer } from '../time/awake.ts';
import { Transcript } from './transcript.ts';
import type { Child, End, EngineEvent, Tokens } from './types.ts';

const MAX_EARLY_EVENTS = 20_000;
const STOP_PATIENCE_MS = 15_000;

export const NEVER_ENDED = { state: 'unknown', detail: 'Its engine never said how it ended.' } as const;

/** The transcript of each sub-agent that an engine has started by itself. */
export const nativeTranscripts = new WeakMap<RunHandle, Transcript>();

interface Links {
  stop(child: string): Promise<unknown>;
  price(tokens: Tokens, model: string): Usage;
}

/** Turns one engine's events into a tree of ordinary agents and records. */
export class Importer {
  readonly top: Transcript;
  /** Whether the top agent is in a turn. Once it is not, `top.verdict` says how the turn went. */
  busy = false;
  /** Whether the engine may yet begin a turn by itself. */
  more = false;
  /** Follows all that changes, for an engine whose calls do not all pass the gate before they run. */
  changes: OpenWrite | undefined;
  /** Background sub-agents that have ended since the top agent last took anything in. */
  unheard: Agent[] = [];
  readonly #children = new Map<string, Transcript>();
  /** Events that came before the agent or the call that they are about. */
  #early: EngineEvent[] = [];
  #session: string | undefined;

  constructor(
    run: RunHandle,
    private readonly engine: EngineName,
    private readonly links: Links,
  ) {
    this.top = new Transcript(run);
  }

  get live(): Transcript[] {
    return [...this.#children.values()].filter((child) => !child.verdict && !child.closed);
  }

  find(agent: string | undefined): Transcript | undefined {
    return agent === undefined || agent === this.#session ? this.top : this.#children.get(agent);
  }

  /** Whoever made this call, where the engine does not say. */
  findCaller(call: string): Transcript | undefined {
    return [...this.live, this.top].find(({ calls }) => calls.has(call) && !calls.get(call)?.answered);
  }

  take(event: EngineEvent): void {
    const to = this.find(event.agent);
    if (!to || (event.type === 'result' && !to.calls.has(event.id))) {
      if (this.#early.push(event) > MAX_EARLY_EVENTS)
        throw new Error('It keeps sending events that belong to no agent.');
    } else if (event.type === 'usage') {
      this.#charge(to, event);
    } else if (!to.closed) this.#apply(to, event);
  }

  #charge(to: Transcript, { tokens, model, unowned }: Extract<EngineEvent, { type: 'usage' }>): void {
    const { chat, agent } = to.run;
    const usage = this.links.price(tokens, model ?? to.model ?? agent.model.replace(/^[^/]*\//, ''));
    chat.budget.charge(to.run, usage);
    // Engines put zeros where their provider gave no count.
    if (unowned || totalTokens(usage) === 0) return;
    // The price of some tokens would pass for the price of all.
    to.usage(usage.atLeast ? { ...usage, costUsd: null } : usage);
  }

  #apply(to: Transcript, event: EngineEvent): void {
    const { agent } = to.run;
    switch (event.type) {
      case 'session':
        this.#session = event.id;
        this.#retry(({ agent }) => agent === event.id);
        break;
      case 'busy':
        if (to === this.top) this.begin();
        break;
      case 'pending':
        this.more = event.more;
        break;
      case 'delta':
      case 'block':
        to[event.type](event.kind, event.text);
        this.#keepSession();
        break;
      case 'call':
        to.call(event);
        this.#keepSession();
        this.#retry((early) => early.type === 'result' && early.id === event.id);
        break;
      case 'result':
        this.#credit(to, event.id);
        to.result(event.id, event.text, event.error, event.exit);
        if (to === this.top) this.unheard = [];
        break;
      case 'brief':
        if (to !== this.top && !to.run.state.task) {
          to.append({ kind: 'message', from: 'parent', text: event.text, brief: true });
        }
        break;
      case 'model':
        to.model = event.id;
        // The top agent keeps the name that it was asked for by, since its next run starts from that.
        if (to !== this.top) to.run.update({ model: `${this.engine}/${event.id}` });
        break;
      case 'stoppable':
        if (agent.engine?.native) to.run.update({ engine: { ...agent.engine, stoppable: event.stoppable } });
        break;
      case 'child':
        this.#spawn(to, event);
        break;
      case 'end':
        this.end(to, event);
    }
  }

  #credit({ run, calls }: Transcript, id: string): void {
    const { entry, tool = '', input = {} } = calls.get(id) ?? {};
    if (!entry || /^(read|grep|glob|delegate|web_\w+)$/.test(tool)) return;
    void this.changes?.credit(run.agent.id, entry, [input.command, input.path, input.paths].flat().join(' '));
  }

  begin(): void {
    this.busy = true;
    this.top.verdict = undefined;
    this.unheard = [];
  }

  /** An engine saves a conversation only once it has got somewhere, and cannot resume one before that. */
  #keepSession(): void {
    const { run } = this.top;
    if (!run.agent.engine || !this.#session || run.agent.engine.session === this.#session) return;
    run.update({ engine: { ...run.agent.engine, session: this.#session } });
  }

  #retry(isDue: (event: EngineEvent) => boolean): void {
    const due = this.#early.filter(isDue);
    if (due.length > 0) this.#early = this.#early.filter((event) => !isDue(event));
    for (const event of due) this.take(event);
  }

  end(to: Transcript, { state, reason, detail, result }: End): void {
    if (to.verdict) return;
    to.flush();
    if (result && !to.spoke) to.block('text', result);
    to.endReply();
    const why = state === 'failed' ? (reason ?? 'error') : undefined;
    to.verdict = { state, reason: why, detail: detail && clip(detail, 2000) };
    if (to === this.top) this.busy = false;
    else if (to.run.parent === this.top.run && to.run.agent.background) this.unheard.push(to.run.agent);
    to.run.notify();
  }

  #spawn(parent: Transcript, child: Child): void {
    const known = this.#children.get(child.id);
    if ((known && !known.verdict) || parent.run.isEnding) return;
    const { chat, agent: above, launch } = parent.run;
    const given = parent.calls.get(child.call ?? '')?.input ?? {};
    const prompt = child.prompt || String(given.prompt ?? '');
    const title = child.name || String(given.description ?? '') || prompt || 'Sub-agent';
    const name = clip(chat.store.masks.output(title), 80);
    const id = child.call ?? `start ${child.id} ${chat.store.db.change()}`;
    const call =
      parent.call({ id, tool: 'delegate', input: { description: name, prompt } }) ?? chat.store.db.nextChange();
    if (!child.call) parent.result(id, '');
    const agent: Agent = {
      ...newAgent(chat.services.models.resolve(this.engine, chat.settings())),
      chatId: above.chatId,
      parentId: above.id,
      call,
      depth: above.depth + 1,
      name,
      state: 'queued',
      role: clip(child.role || 'general', 80),
      continuable: false,
      model: child.model ? `${this.engine}/${child.model}` : this.engine,
      modelSource: 'parent',
      background: child.background ?? false,
      engine: { name: this.engine, native: true, stoppable: child.stoppable ?? ENGINES[this.engine].stopsOne === true },
    };
    const isTooDeep = agent.depth > chat.settings().get('subagents.depth');
    const overLimit = isTooDeep || catchRefusal(() => parent.run.children.admit(1));
    const { tools, only, access, role } = launch;
    const own = { engine: this.engine, source: this.engine, prefix: '', tools, only, access, role };
    let transcript!: Transcript;
    const requestStop = (): void => this.#stop(transcript);
    const setUp = (run: RunHandle): void => {
      run.setWorkspace(parent.run.workspace);
      transcript = new Transcript(run, child.id, requestStop);
      transcript.endsWithTurn = child.background === false;
      nativeTranscripts.set(run, transcript);
    };
    parent.run.children.spawn({ agent, launch: own, mail: [] }, { setUp, requestStop });
    this.#children.set(child.id, transcript);
    if (prompt) this.#apply(transcript, { type: 'brief', text: prompt });
    this.#retry((early) => early.agent === child.id || (early.type === 'result' && early.id === id));
    if (!overLimit) return;
    const limit = isTooDeep ? 'depth' : 'sub-agents';
    transcript.append({ kind: 'note', text: `It is over the limit on ${limit}, so its engine is asked to stop it.` });
    catchRefusal(() => this.#stop(transcript));
  }

  /** Asks the engine to stop a sub-agent and all beneath it. Each goes on until the engine says that it has ended. */
  #stop(child: Transcript): void {
    const { run, id = '' } = child;
    if (run.agent.engine?.stoppable === false) {
      const instead = `To stop its whole turn: coppice stop ${this.top.run.agent.id}`;
      throw new UserError(`${cannotStopOne(run.agent.engine)} ${instead}`, 'conflict');
    }
    for (const below of run.children.live) catchRefusal(() => run.children.stop(below.agent.id, 'user'));
    if (child.verdict) return;
    child.stopAsked = true;
    const note = (why: string): void => {
      patience.cancel();
      const text = `Could not stop this sub-agent: ${why} Stop the turn instead.`;
      if (!child.verdict && !child.closed) run.chat.unlessHalted(() => run.append({ kind: 'note', text }));
    };
    const patience = new AwakeTimer(STOP_PATIENCE_MS, () => note('its engine has not ended it in 15 seconds.')).unref();
    this.links.stop(id).catch((error) => {
      if (run.agent.engine && !child.verdict) run.update({ engine: { ...run.agent.engine, stoppable: false } });
      note(`its engine refused (${clip(errorMessage(error), 200)}).`);
    });
  }

  /** Nothing more will come. Keeps whatever found no place, and ends those that the engine never ended. */
  finish(end: End): void {
    for (const id of new Set(this.#early.map(({ agent }) => agent))) {
      if (id && !this.find(id) && this.#early.some((event) => event.agent === id && 'text' in event)) {
        this.#spawn(this.top, { id, name: 'Unannounced sub-agent' });
      }
    }
    for (const event of this.#early.splice(0)) {
      const to = this.find(event.agent);
      if (event.type !== 'result' || !to || to.closed) continue;
      to.call({ id: event.id, tool: 'unreported', input: {} });
      this.take(event);
    }
    for (const child of this.live) this.end(child, end);
  }
}

function catchRefusal(attempt: () => void): UserError | undefined {
  try {
    attempt();
  } catch (error) {
    if (error instanceof UserError) return error;
    throw error;
  }
}
