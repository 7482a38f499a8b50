import { type AgentBudget, type Spend, type TopUps, toppedUp } from '../../protocol/agent.ts';
import { countsAllTokens } from '../../protocol/settings.ts';
import type { ChatHandle, RunHandle } from '../seam/handles.ts';

export const NOTHING: Spend = { usd: 0, tokens: 0 };

export const sum = (...spends: Spend[]): Spend =>
  spends.reduce((a, b) => ({ usd: a.usd + b.usd, tokens: a.tokens + b.tokens }));
export const times = ({ usd, tokens }: Spend, factor: number): Spend => ({
  usd: usd * factor,
  tokens: tokens * factor,
});

/** The most of a budget that is kept back for closing summaries. */
export const KEPT_SHARE = 1 / 3;

/** One budget, and what the calls that draw on it have claimed. */
export abstract class BudgetScope {
  reserved = NOTHING;
  /** What a closing summary would cost all the agents that have begun. */
  summaries = NOTHING;
  readonly #summaryCosts = new Map<RunHandle, Spend>();
  #inFlight = 0;

  /** Whose it is, for the user; the turn's has no owner. */
  abstract readonly owner: string | undefined;
  /** Tells it from other budgets, and from its own earlier runs. */
  abstract readonly key: string;
  abstract readonly spent: Spend;
  /** The budget without its top-ups. */
  abstract readonly allowance: Spend;
  abstract readonly topUps: TopUps;
  protected abstract saveTopUps(topUps: TopUps): void;
  abstract charge(spend: Spend, priced: boolean): void;

  get limit(): Spend {
    const { allowance, topUps } = this;
    return { usd: toppedUp(allowance.usd, 'usd', topUps), tokens: toppedUp(allowance.tokens, 'tokens', topUps) };
  }

  topUp(by: Spend): void {
    const { allowance, limit } = this;
    const added = (unit: keyof Spend): number =>
      Number.isFinite(limit[unit]) ? limit[unit] - allowance[unit] + by[unit] : 0;
    this.saveTopUps({ topUps: this.topUps.topUps + 1, added: { usd: added('usd'), tokens: added('tokens') } });
  }

  /** The part of a call's cost that this budget counts. */
  counted(spend: Spend, _priced: boolean): Spend {
    return spend;
  }

  /** Reserves a call's likely cost and the `extra` that it may come to. Returns a function that releases both. */
  hold(run: RunHandle, cost: Spend, extra: Spend): () => void {
    this.forget(run);
    this.#summaryCosts.set(run, cost);
    this.summaries = sum(this.summaries, cost);
    this.reserved = sum(this.reserved, cost, extra);
    this.#inFlight++;
    return () => {
      // Starting afresh keeps rounding errors from piling up.
      this.reserved = --this.#inFlight === 0 ? NOTHING : sum(this.reserved, times(sum(cost, extra), -1));
    };
  }

  /** The part of `summaries` that is for the run's ancestors. */
  summariesAbove({ parent }: RunHandle): Spend {
    return parent ? sum(this.#summaryCosts.get(parent) ?? NOTHING, this.summariesAbove(parent)) : NOTHING;
  }

  forget(run: RunHandle): void {
    this.summaries = sum(this.summaries, times(this.#summaryCosts.get(run) ?? NOTHING, -1));
    this.#summaryCosts.delete(run);
  }
}

/** For all that a chat's tree does from one user message to the next. */
export class TurnBudget extends BudgetScope {
  readonly owner = undefined;

  constructor(private readonly chat: ChatHandle) {
    super();
  }

  get #countsAllTokens(): boolean {
    return countsAllTokens(this.chat.settings().source('budget.tokens'));
  }

  get key(): string {
    return String(this.chat.info.turn.startedAt);
  }

  get spent(): Spend {
    const { usd, tokens, unpricedTokens } = this.chat.info.turn;
    return { usd, tokens: this.#countsAllTokens ? tokens : unpricedTokens };
  }

  get allowance(): Spend {
    const settings = this.chat.settings();
    return { usd: settings.get('budget.usd'), tokens: settings.get('budget.tokens') };
  }

  get topUps(): TopUps {
    return this.chat.info.turn;
  }

  protected saveTopUps(topUps: TopUps): void {
    this.chat.saveTurn(topUps);
  }

  override counted(spend: Spend, priced: boolean): Spend {
    return priced && !this.#countsAllTokens ? { ...spend, tokens: 0 } : spend;
  }

  charge(spend: Spend, priced: boolean): void {
    const { turn } = this.chat.info;
    this.chat.saveTurn({ ...sum(turn, spend), unpricedTokens: turn.unpricedTokens + (priced ? 0 : spend.tokens) });
  }
}

/** For one run of a sub-agent whose task has a budget, with all beneath it. */
export class SubtreeBudget extends BudgetScope {
  readonly owner: string;
  readonly key: string;
  readonly allowance: Spend;

  constructor(private readonly run: RunHandle) {
    super();
    const { id, name, nickname, ending = 0 } = run.agent;
    this.owner = `${name} (${nickname})`;
    this.key = `${id} ${ending}`;
    this.allowance = { usd: this.#budget.usd ?? Infinity, tokens: this.#budget.tokens ?? Infinity };
  }

  get #budget(): AgentBudget {
    return this.run.agent.budget as AgentBudget;
  }

  get spent(): Spend {
    return this.#budget.spent;
  }

  get topUps(): TopUps {
    return this.#budget;
  }

  protected saveTopUps(topUps: TopUps): void {
    this.run.update({ budget: { ...this.#budget, ...topUps } });
  }

  charge(spend: Spend): void {
    this.run.update({ budget: { ...this.#budget, spent: sum(this.spent, spend) } });
  }
}
