/**
 * A semaphore that bounds how many sub-agents of a chat work at once. Each run's Activity takes a slot when it has
 * work, and gives it up when it only waits, so a tree cannot deadlock at any limit.
 */
export class Slots {
  readonly #holders = new Set<object>();
  /** Those that have worked before go first, so that begun work finishes before more begins. */
  readonly #returning = new Map<object, () => void>();
  readonly #new = new Map<object, () => void>();

  constructor(private readonly limit: () => number) {}

  /** Returns a promise only if the caller must wait. It also resolves, without a slot, on `release`. */
  take(who: object, returning: boolean): Promise<void> | undefined {
    if (this.#holders.has(who)) return undefined;
    if (this.#holders.size < this.limit() && this.#returning.size + this.#new.size === 0) {
      this.#holders.add(who);
      return undefined;
    }
    return new Promise((resolve) => {
      (returning ? this.#returning : this.#new).set(who, resolve);
      this.admit();
    });
  }

  /** Gives up a slot, or a place in the queue. */
  release(who: object): void {
    this.leaveQueue(who);
    if (this.#holders.delete(who)) this.admit();
  }

  leaveQueue(who: object): void {
    for (const queue of [this.#returning, this.#new]) {
      queue.get(who)?.();
      queue.delete(who);
    }
  }

  admit(): void {
    for (const queue of [this.#returning, this.#new]) {
      for (const who of queue.keys()) {
        if (this.#holders.size >= this.limit()) return;
        this.#holders.add(who);
        this.leaveQueue(who);
      }
    }
  }
}
