import { type Deferred, deferred } from '../protocol/deferred.ts';
import { plural } from '../protocol/format.ts';
import { type Endpoint, endpointKey } from './endpoints.ts';
import { describeCause, type ErrorKind, type ProviderError } from './errors.ts';
import type { ReplyListener } from './types.ts';

const MINUTE = 60_000;
/** The longest that a quota's reset is waited for. */
const MAX_COOLDOWN_MS = 6 * 60 * MINUTE;
/** An endpoint that has refused this often and this long, with no success between, is given up on. */
const GIVE_UP_AFTER = { strikes: 10, ms: 15 * MINUTE };
/** After this long without a rate limit, the endpoint is trusted afresh. */
const RESET_AFTER_MS = 5 * MINUTE;
/** How long a permit is kept for an agent that is running its tools, and for how many steps in a row. */
const RESERVATION = { ms: 500, steps: 8 };

/** The seconds before each further attempt. */
const BACKOFF: Partial<Record<ErrorKind, number[]>> = {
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

/** Lets its holder have one request open. */
export interface Permit {
  /** The cooldown under which it was given. A refusal of an older permit tells nothing new. */
  round: number;
  /** How many steps in a row its agent has had it. */
  steps: number;
}

interface Waiter extends Deferred {
  caller: Caller;
  permit?: Permit;
}

/**
 * Decides when each request to one endpoint is sent, and whether a failed one is sent again. A caller acquires a
 * permit for each attempt and releases it afterwards. A rate limit starts a cooldown that all callers share, and halves
 * the number of permits, which grows back slowly with each success.
 */
export class Scheduler {
  private open = 0;
  /** The concurrency that rate limits have left. */
  private window = Number.POSITIVE_INFINITY;
  private readonly waiters = new Set<Waiter>();
  private readonly reserved = new Map<string, { permit: Permit; timer: NodeJS.Timeout }>();
  private cooldown = { round: 0, until: 0, detail: '' };
  private refusals = { strikes: 0, since: 0 };

  /** Waits for a permit. There is none after an abort. */
  async acquire(caller: Caller): Promise<Permit | undefined> {
    const { listener, signal } = caller;
    while (!signal.aborted) {
      const { until, detail } = this.cooldown;
      if (until > Date.now()) {
        await listener.pause({ reason: 'rate_limit', until, detail }, wait(until - Date.now(), signal));
        continue;
      }
      const permit = this.reclaim(caller.agent) ?? this.takeFree(caller) ?? (await this.queue(caller));
      if (permit && !signal.aborted && permit.round === this.cooldown.round) return permit;
      if (permit) this.free();
    }
    return undefined;
  }

  /** A server with few permits has few cached prompts too, so an agent that is about to ask again keeps its permit. */
  release(caller: Caller, permit: Permit, returning: boolean): void {
    const { agent } = caller;
    const wanted = this.waiters.size > 0 && caller.limit() !== undefined && this.open <= this.capacity(caller);
    if (returning && wanted && permit.steps < RESERVATION.steps && !this.reserved.has(agent)) {
      const timer = setTimeout(() => this.reclaim(agent) && this.free(), RESERVATION.ms);
      this.reserved.set(agent, { permit, timer });
    } else this.free();
  }

  succeeded(): void {
    this.refusals.strikes = 0;
    this.window += 1 / Math.min(this.window, 8);
  }

  /**
   * For one request: says after each failed attempt how long to wait before the next, or undefined if that was the
   * last. Neither a rate limit nor a connection that had gone stale uses up a retry.
   */
  retries(endpoint: Endpoint): (permit: Permit, error: ProviderError) => number | undefined {
    let used = 0;
    return (permit, error) => {
      if (error.kind === 'rate_limit')
        return this.throttle(permit, error, describeCause(error, endpoint)) ? 0 : undefined;
      if (error.kind === 'stale_socket') return 0;
      const seconds = BACKOFF[error.kind]?.[used++];
      if (seconds === undefined) return undefined;
      return Math.min(Math.max(error.waitMs ?? seconds * (750 + Math.random() * 250), 0), 5 * MINUTE);
    };
  }

  /** Starts or extends the shared cooldown. False when waiting is pointless. */
  private throttle(permit: Permit, error: ProviderError, detail: string): boolean {
    const now = Date.now();
    const isNewRefusal = permit.round === this.cooldown.round;
    if (!this.refusals.strikes || now > this.cooldown.until + RESET_AFTER_MS)
      this.refusals = { strikes: 0, since: now };
    if (isNewRefusal) this.refusals.strikes++;
    const { strikes, since } = this.refusals;
    const guess = isNewRefusal ? Math.min(500 * 2 ** strikes, MINUTE) : 0;
    const until = now + Math.max(error.waitMs ?? guess, Math.min(20 * strikes, 5000));
    if (until - since > MAX_COOLDOWN_MS || (strikes > GIVE_UP_AFTER.strikes && now - since > GIVE_UP_AFTER.ms))
      return false;
    if (isNewRefusal) this.window = Math.max(1, Math.floor(Math.min(this.window, this.open) / 2));
    this.cooldown = {
      round: this.cooldown.round + Number(isNewRefusal),
      until: Math.max(until, this.cooldown.until),
      detail,
    };
    // Those in the queue now wait for another reason, and say so.
    for (const waiter of this.waiters) waiter.resolve();
    this.waiters.clear();
    return true;
  }

  private capacity(caller: Caller): number {
    if (Date.now() > this.cooldown.until + RESET_AFTER_MS) this.window = Number.POSITIVE_INFINITY;
    return Math.min(Math.floor(this.window), caller.limit() ?? Number.POSITIVE_INFINITY);
  }

  private take(caller: Caller): Permit | undefined {
    if (this.open >= this.capacity(caller)) return undefined;
    this.open++;
    return { round: this.cooldown.round, steps: 1 };
  }

  private takeFree(caller: Caller): Permit | undefined {
    this.admit();
    return this.take(caller);
  }

  private reclaim(agent: string): Permit | undefined {
    const reservation = this.reserved.get(agent);
    if (!reservation) return undefined;
    clearTimeout(reservation.timer);
    this.reserved.delete(agent);
    return { round: reservation.permit.round, steps: reservation.permit.steps + 1 };
  }

  private async queue(caller: Caller): Promise<Permit | undefined> {
    const waiter: Waiter = { caller, ...deferred() };
    const capacity = this.capacity(caller);
    const cause = capacity === caller.limit() ? 'Waiting for the provider' : 'Slowed by a rate limit';
    const detail = `${cause}: ${plural(capacity, 'request')} at a time`;
    this.waiters.add(waiter);
    try {
      await caller.listener.pause(
        { reason: 'queue', detail },
        wait(Number.POSITIVE_INFINITY, caller.signal, waiter.promise),
      );
      return waiter.permit;
    } catch (error) {
      if (waiter.permit) this.free();
      throw error;
    } finally {
      this.waiters.delete(waiter);
    }
  }

  private free(): void {
    this.open--;
    this.admit();
  }

  private admit(): void {
    for (const waiter of this.waiters) {
      waiter.permit = this.take(waiter.caller);
      if (!waiter.permit) return;
      this.waiters.delete(waiter);
      waiter.resolve();
    }
  }
}

/** One scheduler for each endpoint, whatever is asked of it. */
export class Schedulers {
  private readonly byAddress = new Map<string, Scheduler>();

  at(endpoint: Endpoint): Scheduler {
    const address = endpointKey(endpoint);
    const scheduler = this.byAddress.get(address) ?? new Scheduler();
    this.byAddress.set(address, scheduler);
    return scheduler;
  }
}

/** Resolves after `ms`, on an abort, or when `early` does, whichever is first. */
export function wait(ms: number, signal: AbortSignal, early?: Promise<unknown>): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const timer = Number.isFinite(ms) ? setTimeout(done, ms) : undefined;
    function done(): void {
      clearTimeout(timer);
      signal.removeEventListener('abort', done);
      resolve();
    }
    signal.addEventListener('abort', done);
    early?.then(done);
  });
}
