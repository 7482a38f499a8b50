import type { Agent, LiveState, WaitReason } from '../../protocol/agent.ts';
import type { Slots } from '../chat/slots.ts';

export interface Wait {
  reason: WaitReason;
  detail?: string;
  until?: number;
}

interface Owner {
  agent: Agent;
  signal: AbortSignal;
  save(): void;
  /** Its working time has run out. */
  expire(): void;
}

/** `setTimeout` fires at once beyond this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const afterHours = (hours: number, act: () => void): NodeJS.Timeout =>
  setTimeout(act, Math.min(hours * 3.6e6, LONGEST_TIMER_MS));

/**
 * Derives a run's state, slot and clock from what it is doing. A run keeps its slot from step to step, and gives it
 * up only when all that it has under way is a wait.
 */
export class Activity {
  #busy = 0;
  #begun = false;
  readonly #waits = new Set<Wait>();
  #admission: Promise<void> | undefined;
  #deadline: NodeJS.Timeout | undefined;

  /** A chat's own agent needs no slot. `allowedMs` is the working time that it may reach. */
  constructor(
    private readonly owner: Owner,
    private readonly slots: Slots | undefined,
    private allowedMs: number,
  ) {}

  async working<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    this.#busy++;
    try {
      await this.#admitted();
      return await work();
    } finally {
      this.#busy--;
      this.#review();
    }
  }

  async waiting<Value>(wait: Wait, over: Promise<Value>): Promise<Value> {
    this.#waits.add(wait);
    this.#review();
    try {
      return await over;
    } finally {
      this.#waits.delete(wait);
      this.#review();
    }
  }

  /** A wait in the middle of work. With no `wait` it is a queue, which keeps the slot but stops the clock. */
  async pausing(wait: Wait | undefined, over: Promise<void>): Promise<void> {
    if (!wait) this.#enter('queued');
    this.#busy--;
    await (wait ? this.waiting(wait, over) : over).finally(() => this.#busy++);
    if (!this.owner.signal.aborted) await this.#admitted().catch(() => {});
  }

  async #admitted(): Promise<void> {
    this.owner.signal.throwIfAborted();
    this.#admission ??= this.slots?.take(this, this.#begun);
    if (this.#admission) {
      this.#enter('queued');
      await this.#admission;
      this.#admission = undefined;
      this.owner.signal.throwIfAborted();
    }
    this.#begun = true;
    this.#enter('running');
  }

  #review(): void {
    if (this.#busy > 0 || this.#waits.size === 0 || this.owner.signal.aborted) return;
    this.slots?.release(this);
    // A question to the user matters more than any other wait.
    let shown: Wait | undefined;
    for (const wait of this.#waits) if (!shown || wait.reason === 'approval') shown = wait;
    this.#enter('waiting', shown);
  }

  #enter(state: LiveState, wait?: Wait): void {
    const { agent } = this.owner;
    if (agent.state === state && agent.reason === wait?.reason && agent.until === wait?.until) return;
    if (state === 'running') this.#startClock();
    else this.#stopClock();
    Object.assign(agent, { state, reason: wait?.reason, detail: wait?.detail, until: wait?.until });
    this.owner.save();
  }

  #startClock(): void {
    const { agent } = this.owner;
    agent.workingSince = Date.now();
    const left = this.allowedMs - agent.workedMs;
    if (left > LONGEST_TIMER_MS) return;
    this.#deadline = setTimeout(() => {
      this.allowedMs = Infinity; // The closing summary has the model's own deadlines.
      this.owner.expire();
    }, left);
  }

  #stopClock(): void {
    const { agent } = this.owner;
    clearTimeout(this.#deadline);
    agent.workedMs += Date.now() - (agent.workingSince ?? Date.now());
    agent.workingSince = undefined;
  }

  /** Ends a wait for a slot. One that is held stays held until `close`, while commands wind down. */
  cancel(): void {
    this.slots?.leaveQueue(this);
  }

  close(): void {
    this.#stopClock();
    this.slots?.release(this);
  }
}
