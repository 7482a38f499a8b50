import { AwakeTimer, awakeNow } from './awake.ts';

/** A time limit that leaves out waits for a person. */
export class PausableTimer {
  #timer: AwakeTimer;
  #since: number;
  #waits = 0;
  #isOver = false;

  constructor(
    private leftMs: number,
    private readonly onDue: () => void,
  ) {
    this.#timer = new AwakeTimer(leftMs, onDue);
    this.#since = awakeNow();
  }

  /** Stands still until this, and any other such wait, is over. */
  async during<Value>(wait: Promise<Value>): Promise<Value> {
    if (this.#waits++ === 0) {
      this.leftMs -= awakeNow() - this.#since;
      this.#timer.cancel();
    }
    try {
      return await wait;
    } finally {
      if (--this.#waits === 0 && !this.#isOver) {
        this.#timer = new AwakeTimer(Math.max(this.leftMs, 0), this.onDue);
        this.#since = awakeNow();
      }
    }
  }

  cancel(): void {
    this.#isOver = true;
    this.#timer.cancel();
  }
}
