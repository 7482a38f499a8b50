import { type Deferred, deferred } from '../protocol/deferred.ts';
import { type Endpoint, identityOf } from './endpoints.ts';
import { causeOf, type Fault, type FaultKind } from './faults.ts';
import type { ReplyListener } from './types.ts';
import { wait } from './waits.ts';

const MINUTE = 60_000;
/** The longest that a quota's reset is waited for. */
const MAX_COOLDOWN_MS = 6 * 60 * MINUTE;
/** An endpoint that has refused this often and this long, with no success between, is given up on. */
const HOPELESS = { strikes: 10, ms: 15 * MINUTE };
/** After this long without a rate limit, the endpoint is trusted afresh. */
const FORGIVE_MS = 5 * MINUTE;
/** How long a place is kept for an agent that is running its tools, and for how many steps in a row. */
const WARM = { ms: 500, steps: 8 };

/** The seconds before each further attempt. */
const BACKOFF: Partial<Record<FaultKind, number[]>> = {
  broken: [0.25, 1, 2, 4, 8],
  overload: [0.5, 2, 4, 8, 16, 16],
  unreachable: [0.25, 1, 4],
  stalled: [0.25, 1],
};

export interface Caller {
  agent: string;
  /** The user's limit on open requests, read afresh each time. */
  limit(): number | undefined;
  listener: Pick<ReplyListener, 'pause'>;
  signal: AbortSignal;
}

export interface Place {
  /** The cooldown under which it was given. A refusal of an older place tells nothing new. */
  round: number;
  /** How many steps in a row its agent has had it. */
  steps: number;
}

interface Waiter extends Deferred {
  caller: Caller;
  place?: Place;
}

/** Decides when each request to one endpoint is sent, and whether a failed one is sent again. */
export class Scheduler {
  private open = 0;
  /** The concurrency that rate limits have left. */
  private window = Number.POSITIVE_INFINITY;
  private readonly waiters = new Set<Waiter>();
  private readonly kept = new Map<string, { place: Place; timer: NodeJS.Timeout }>();
  private cooldown = { round: 0, until: 0, detail: '' };
  private refusals = { strikes: 0, since: 0 };

  /** Waits for a place. There is none after an abort. */
  async enter(caller: Caller): Promise<Place | undefined> {
    const { listener, signal } = caller;
    while (!signal.aborted) {
      const { until, detail } = this.cooldown;
      if (until > Date.now()) {
        await listener.pause({ reason: 'rate_limit', until, detail }, wait(until - Date.now(), signal));
        continue;
      }
      const place = this.reclaim(caller.agent) ?? this.takeFree(caller) ?? (await this.queue(caller));
      if (place && !signal.aborted && place.round === this.cooldown.round) return place;
      if (place) this.release();
    }
    return undefined;
  }

  /** A server with few places has few cached prompts too, so an agent that is about to ask again keeps its place. */
  leave(caller: Caller, place: Place, returning: boolean): void {
    const { agent } = caller;
    const wanted = this.waiters.size > 0 && caller.limit() !== undefined && this.open <= this.capacity(caller);
    if (returning && wanted && place.steps < WARM.steps && !this.kept.has(agent)) {
      const timer = setTimeout(() => this.reclaim(agent) && this.release(), WARM.ms);
      this.kept.set(agent, { place, timer });
    } else this.release();
  }

  succeeded(): void {
    this.refusals.strikes = 0;
    this.window += 1 / Math.min(this.window, 8);
  }

  /**
   * For one request: says after each failed attempt how long to wait before the next, or undefined if that was the
   * last. Neither a rate limit nor a connection that had gone stale uses up a retry.
   */
  retries(endpoint: Endpoint): (place: Place, fault: Fault) => number | undefined {
    let used = 0;
    return (place, fault) => {
      if (fault.kind === 'rate_limit') return this.throttle(place, fault, causeOf(fault, endpoint)) ? 0 : undefined;
      if (fault.kind === 'stale_socket') return 0;
      const seconds = BACKOFF[fault.kind]?.[used++];
      if (seconds === undefined) return undefined;
      return Math.min(Math.max(fault.waitMs ?? seconds * (750 + Math.random() * 250), 0), 5 * MINUTE);
    };
  }

  /** Starts or extends the shared cooldown. False when waiting is pointless. */
  private throttle(place: Place, fault: Fault, detail: string): boolean {
    const now = Date.now();
    const news = place.round === this.cooldown.round;
    if (!this.refusals.strikes || now > this.cooldown.until + FORGIVE_MS) this.refusals = { strikes: 0, since: now };
    if (news) this.refusals.strikes++;
    const { strikes, since } = this.refusals;
    const guess = news ? Math.min(500 * 2 ** strikes, MINUTE) : 0;
    const until = now + Math.max(fault.waitMs ?? guess, Math.min(20 * strikes, 5000));
    if (until - since > MAX_COOLDOWN_MS || (strikes > HOPELESS.strikes && now - since > HOPELESS.ms)) return false;
    if (news) this.window = Math.max(1, Math.floor(Math.min(this.window, this.open) / 2));
    this.cooldown = { round: this.cooldown.round + Number(news), until: Math.max(until, this.cooldown.until), detail };
    // Those in the queue now wait for another reason, and say so.
    for (const waiter of this.waiters) waiter.resolve();
    this.waiters.clear();
    return true;
  }

  private capacity(caller: Caller): number {
    if (Date.now() > this.cooldown.until + FORGIVE_MS) this.window = Number.POSITIVE_INFINITY;
    return Math.min(Math.floor(this.window), caller.limit() ?? Number.POSITIVE_INFINITY);
  }

  private take(caller: Caller): Place | undefined {
    if (this.open >= this.capacity(caller)) return undefined;
    this.open++;
    return { round: this.cooldown.round, steps: 1 };
  }

  private takeFree(caller: Caller): Place | undefined {
    this.admit();
    return this.take(caller);
  }

  private reclaim(agent: string): Place | undefined {
    const kept = this.kept.get(agent);
    if (!kept) return undefined;
    clearTimeout(kept.timer);
    this.kept.delete(agent);
    return { round: kept.place.round, steps: kept.place.steps + 1 };
  }

  private async queue(caller: Caller): Promise<Place | undefined> {
    const waiter: Waiter = { caller, ...deferred() };
    this.waiters.add(waiter);
    try {
      await caller.listener.pause({ reason: 'queue' }, wait(Number.POSITIVE_INFINITY, caller.signal, waiter.promise));
      return waiter.place;
    } catch (error) {
      if (waiter.place) this.release();
      throw error;
    } finally {
      this.waiters.delete(waiter);
    }
  }

  private release(): void {
    this.open--;
    this.admit();
  }

  private admit(): void {
    for (const waiter of this.waiters) {
      waiter.place = this.take(waiter.caller);
      if (!waiter.place) return;
      this.waiters.delete(waiter);
      waiter.resolve();
    }
  }
}

/** One scheduler for each endpoint, whatever is asked of it. */
export class Schedulers {
  private readonly byAddress = new Map<string, Scheduler>();

  at(endpoint: Endpoint): Scheduler {
    const address = identityOf(endpoint);
    const scheduler = this.byAddress.get(address) ?? new Scheduler();
    this.byAddress.set(address, scheduler);
    return scheduler;
  }
}
