import type { Agent, LiveState } from '../../protocol/agent.ts';
import { AwakeTimer, awakeNow } from '../../time/awake.ts';
import type { Slots } from '../chat/slots.ts';
import type { Queue, Wait } from '../seam/values.ts';

interface Owner {
  agent: Readonly<Agent>;
  signal: AbortSignal;
  update(changes: Partial<Agent>): void;
  /** Its working time has run out. */
  timeOut(): void;
}

/**
 * Derives a run's state, slot and clock from what it is doing. A run keeps its slot from step to step, and gives it
 * up only when all that it has under way is a wait. So it is `queued` for a slot, `running` with the clock on, or
 * `waiting`. Its Run is the only caller.
 */
export class Activity {
  #busy = 0;
  #begun = false;
  readonly #waits = new Set<Wait>();
  #admission: Promise<void> | undefined;
  #deadline: AwakeTimer | undefined;
  /** When the present stretch of work began, on the awake clock. */
  #workingSince: number | undefined;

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
      this.#releaseIfOnlyWaiting();
    }
  }

  async waiting<Value>(wait: Wait, over: Promise<Value>): Promise<Value> {
    this.#waits.add(wait);
    this.#releaseIfOnlyWaiting();
    try {
      return await over;
    } finally {
      this.#waits.delete(wait);
      this.#releaseIfOnlyWaiting();
    }
  }

  /** A wait in the middle of work. */
  async pausing(wait: Wait | Queue, over: Promise<void>): Promise<void> {
    if (wait.reason === 'queue') this.#enter('queued', { detail: wait.detail });
    this.#busy--;
    await (wait.reason === 'queue' ? over : this.waiting(wait, over)).finally(() => this.#busy++);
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

  #releaseIfOnlyWaiting(): void {
    if (this.#busy > 0 || this.#waits.size === 0 || this.owner.signal.aborted) return;
    this.slots?.release(this);
    // A question to the user matters more than any other wait.
    let shown: Wait | undefined;
    for (const wait of this.#waits) if (!shown || wait.reason === 'approval') shown = wait;
    this.#enter('waiting', shown);
  }

  #enter(state: LiveState, wait?: Partial<Wait>): void {
    const { agent } = this.owner;
    if (agent.state === state && agent.reason === wait?.reason && agent.until === wait?.until) return;
    if (state === 'running') this.#startClock();
    else this.#stopClock();
    this.owner.update({ state, reason: wait?.reason, detail: wait?.detail, until: wait?.until });
  }

  #startClock(): void {
    const { agent } = this.owner;
    this.#workingSince = awakeNow();
    this.owner.update({ workingSince: Date.now() });
    const left = this.allowedMs - agent.workedMs;
    if (left === Infinity) return;
    this.#deadline = new AwakeTimer(left, () => {
      this.allowedMs = Infinity; // The closing summary has the model's own deadlines.
      this.owner.timeOut();
    });
  }

  #stopClock(): void {
    this.#deadline?.cancel();
    if (this.#workingSince === undefined) return;
    const workedMs = this.owner.agent.workedMs + Math.round(awakeNow() - this.#workingSince);
    this.#workingSince = undefined;
    this.owner.update({ workedMs, workingSince: undefined });
  }

  /** Views, and recovery after a crash, measure the present stretch by the wall clock. So a sleep must end it. */
  afterSleep(): void {
    if (this.#workingSince === undefined) return;
    this.#stopClock();
    this.#startClock();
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
