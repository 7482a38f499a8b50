// The clock that every limit goes by. It leaves out the time in which the machine slept or the process was stopped.
// No system clock does: some run on in sleep, and all do under Ctrl-Z. So a pulse beats while anything is being timed,
// and a long silence between two beats counts as one beat.

export const HOUR_MS = 3_600_000;

const PULSE_MS = 200;
const SILENCE_MS = 3 * PULSE_MS;
/** `setTimeout` fires at once beyond this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `performance` would load a dozen modules at start-up. */
export const steadyNow = (): number => process.uptime() * 1000;

const wakeListeners = new Set<() => void>();
let pulse: NodeJS.Timeout | undefined;
let armedTimers = 0;
let awakeMs = 0;
let lastSteady = steadyNow();
let lastWall = Date.now();
let hasSlept = false;

/** Milliseconds awake. Two readings can be compared if a timer, a wake listener or a poll ran between them. */
export function awakeNow(): number {
  const steady = steadyNow();
  const wall = Date.now();
  const passed = steady - lastSteady;
  awakeMs += passed > SILENCE_MS ? PULSE_MS : passed;
  // Where timers stand still in sleep, only the wall clock tells of it.
  hasSlept ||= Math.max(passed, wall - lastWall) > SILENCE_MS;
  lastSteady = steady;
  lastWall = wall;
  return awakeMs;
}

function beat(): void {
  awakeNow();
  if (hasSlept) for (const listener of wakeListeners) listener();
  hasSlept = false;
  if (armedTimers > 0 || wakeListeners.size > 0) return;
  clearInterval(pulse);
  pulse = undefined;
}

function startPulse(): void {
  if (pulse) return;
  awakeNow();
  hasSlept = false;
  pulse = setInterval(beat, PULSE_MS).unref();
}

/** Calls the listener after each sleep or suspension, until the function that it returns is called. */
export function onWake(listener: () => void): () => void {
  wakeListeners.add(listener);
  startPulse();
  return () => wakeListeners.delete(listener);
}

/** `setTimeout` on the awake clock, for any length of time. */
export class AwakeTimer {
  #dueAt = 0;
  #timeout: NodeJS.Timeout | undefined;
  #keepsAlive = true;

  constructor(
    private readonly ms: number,
    private readonly onDue: () => void,
  ) {
    this.restart();
  }

  restart(): void {
    this.cancel();
    armedTimers++;
    startPulse();
    this.#dueAt = awakeNow() + this.ms;
    this.#checkIn(this.ms);
  }

  cancel(): void {
    if (!this.#timeout) return;
    clearTimeout(this.#timeout);
    this.#timeout = undefined;
    armedTimers--;
  }

  /** Lets the process end before it is due. */
  unref(): this {
    this.#keepsAlive = false;
    this.#timeout?.unref();
    return this;
  }

  #checkIn(ms: number): void {
    this.#timeout = setTimeout(() => this.#check(), Math.min(Math.ceil(ms), LONGEST_TIMER_MS));
    if (!this.#keepsAlive) this.#timeout.unref();
  }

  #check(): void {
    const left = this.#dueAt - awakeNow();
    if (left > 0) {
      this.#checkIn(left);
      return;
    }
    this.cancel();
    this.onDue();
  }
}

/** `AbortSignal.timeout` on the awake clock. */
export function awakeTimeout(ms: number): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new DOMException('The operation timed out.', 'TimeoutError'));
  new AwakeTimer(ms, abort).unref();
  return controller.signal;
}
