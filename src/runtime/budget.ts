import { isAllowed } from '../protocol/chat.ts';
import { formatTokens, formatUsd } from '../protocol/format.ts';
import { type Model, totalTokens, type Usage } from '../protocol/model.ts';
import { deferred } from './deferred.ts';
import type { Run } from './run.ts';
import type { Session } from './session.ts';

interface Spend {
  usd: number;
  tokens: number;
}

const NOTHING: Spend = { usd: 0, tokens: 0 };
const MODEST_OUTPUT = 1000;
/** The most of a budget that is kept back for closing summaries, and how far those may go past it. */
const KEPT_SHARE = 0.2;
const CLOSING_SHARE = 1.05;

const sum = (...spends: Spend[]): Spend =>
  spends.reduce((a, b) => ({ usd: a.usd + b.usd, tokens: a.tokens + b.tokens }));
const times = ({ usd, tokens }: Spend, factor: number): Spend => ({ usd: usd * factor, tokens: tokens * factor });
const least = (a: Spend, b: Spend): Spend => ({ usd: Math.min(a.usd, b.usd), tokens: Math.min(a.tokens, b.tokens) });
const fits = (spend: Spend, limit: Spend): boolean => spend.usd <= limit.usd && spend.tokens <= limit.tokens;

/** Holds one turn's whole tree to its budget. Each call reserves its cost before it is sent. */
export class Budget {
  #reserved = NOTHING;
  #inFlight = 0;
  /** What a closing summary would cost each agent that has begun, and all of them. */
  readonly #summaries = new Map<Run, Spend>();
  #allSummaries = NOTHING;
  #lastOutput = 0;
  #released = deferred();

  constructor(private readonly session: Session) {}

  /** By default the token budget covers only models with no known price. One that the user set covers all. */
  get #countsAllTokens(): boolean {
    return this.session.settings().source('budget.tokens') !== 'default';
  }

  get #spent(): Spend {
    const { usd, tokens, unpricedTokens } = this.session.chat.turn;
    return { usd, tokens: this.#countsAllTokens ? tokens : unpricedTokens };
  }

  get #allowance(): Spend {
    const settings = this.session.settings();
    return { usd: settings.get('budget.usd'), tokens: settings.get('budget.tokens') };
  }

  /**
   * Waits until the call fits, and returns a function that releases its reservation. If it never will, returns why, in a sentence.
   * A `closing` call may use what was kept back.
   */
  async reserve(run: Run, model: Model, input: number, closing: boolean): Promise<(() => void) | string> {
    for (;;) {
      run.signal.throwIfAborted();
      const cost = this.#estimate(run, model, input);
      const whole = times(this.#allowance, 1 + this.session.chat.turn.topUps);
      const limit = times(whole, closing ? CLOSING_SHARE : 1);
      const kept = closing ? NOTHING : least(this.#allSummaries, times(whole, KEPT_SHARE));
      const needed = sum(this.#spent, cost, kept);
      if (fits(sum(needed, this.#reserved), limit)) return this.#hold(run, cost);
      if (fits(needed, limit)) {
        await run.activity.waiting({ reason: 'budget' }, run.unlessCut(this.#released.promise));
        continue;
      }
      const inUsd = needed.usd > limit.usd;
      const show = (spend: Spend): string => (inUsd ? formatUsd(spend.usd) : `${formatTokens(spend.tokens)} tokens`);
      if (closing || !(await this.#topUp(run, show))) {
        return `The turn has used ${show(this.#spent)} of its ${show(whole)} (budget.${inUsd ? 'usd' : 'tokens'}), and the next call would not fit.`;
      }
    }
  }

  #estimate(run: Run, { price }: Model, input: number): Spend {
    const output = Math.max(MODEST_OUTPUT, run.tally.lastStep?.usage.outputTokens ?? this.#lastOutput);
    return {
      usd: price ? (input * price.input + output * price.output) / 1e6 : 0,
      tokens: !price || this.#countsAllTokens ? input + output : 0,
    };
  }

  #hold(run: Run, cost: Spend): () => void {
    this.forget(run);
    this.#summaries.set(run, cost);
    this.#allSummaries = sum(this.#allSummaries, cost);
    this.#reserved = sum(this.#reserved, cost);
    this.#inFlight++;
    return () => {
      // Starting afresh keeps rounding errors from piling up.
      this.#reserved = --this.#inFlight === 0 ? NOTHING : sum(this.#reserved, times(cost, -1));
      this.#released.resolve();
      this.#released = deferred();
    };
  }

  charge(usage: Usage): void {
    const { usd, tokens, unpricedTokens } = this.session.chat.turn;
    const used = totalTokens(usage);
    this.#lastOutput = usage.outputTokens;
    this.session.saveTurn({
      usd: usd + (usage.costUsd ?? 0),
      tokens: tokens + used,
      unpricedTokens: unpricedTokens + (usage.costUsd === null ? used : 0),
    });
  }

  forget(run: Run): void {
    this.#allSummaries = sum(this.#allSummaries, times(this.#summaries.get(run) ?? NOTHING, -1));
    this.#summaries.delete(run);
  }

  /** One question serves every agent that reaches the limit. */
  async #topUp(run: Run, show: (spend: Spend) => string): Promise<boolean> {
    const { session } = this;
    if (!session.services.attended) return false;
    const { topUps, startedAt } = session.chat.turn;
    const question = { kind: 'budget', spent: show(this.#spent), topUp: show(this.#allowance) } as const;
    const answer = await session.approvals.ask(run, `budget ${startedAt} ${topUps}`, question, 'The budget is used up');
    if (isAllowed(answer) && session.chat.turn.topUps === topUps) session.saveTurn({ topUps: topUps + 1 });
    return isAllowed(answer);
  }
}
