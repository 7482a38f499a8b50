import { type Deferred, deferred } from '../../protocol/deferred.ts';

/** Something that happens again and again, and can be awaited each time. */
export class Notifier {
  #next: Deferred | undefined;

  next(): Promise<void> {
    this.#next ??= deferred();
    return this.#next.promise;
  }

  notify(): void {
    this.#next?.resolve();
    this.#next = undefined;
  }
}
