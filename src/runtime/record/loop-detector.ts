import type { EntryOf } from '../../protocol/record.ts';

const REMEMBERED_CALLS = 64;
/** Replies in a row that only repeat earlier calls: with the same results, and with any. */
const NUDGE_AT = { same: 3, any: 12 };
const END_AT = { same: 8, any: 22 };

/** Notices an agent that keeps repeating one call, or a cycle of several. */
export class LoopDetector {
  readonly #results = new Map<string, string>();
  readonly #streak = { same: 0, any: 0 };
  #reply = -1;

  /** `reply` tells the calls of one reply from those of the next. */
  add(call: EntryOf<'call'>, result: EntryOf<'result'>, reply: number): void {
    if (reply !== this.#reply) {
      this.#reply = reply;
      this.#streak.same++;
      this.#streak.any++;
    }
    const key = `${call.tool} ${call.input}`;
    const earlier = this.#results.get(key);
    // Waiting again is progress as long as each wait brings a result.
    const isNew = earlier === undefined || (call.tool === 'wait_agents' && result.reports?.length);
    if (isNew) this.#streak.any = 0;
    if (isNew || earlier !== result.text) this.#streak.same = 0;
    this.#results.set(key, result.text);
    for (const oldest of this.#results.keys()) {
      if (this.#results.size <= REMEMBERED_CALLS) break;
      this.#results.delete(oldest);
    }
  }

  get verdict(): 'nudge' | 'end' | undefined {
    const { same, any } = this.#streak;
    if (same >= END_AT.same || any >= END_AT.any) return 'end';
    return same === NUDGE_AT.same || any === NUDGE_AT.any ? 'nudge' : undefined;
  }
}
