import type { Spend } from '../../protocol/agent.ts';
import { type BudgetQuestion, isAllowed } from '../../protocol/chat.ts';
import { formatTokens, formatUsd } from '../../protocol/format.ts';
import type { ChatHandle, RunHandle } from '../seam/handles.ts';
import { type BudgetScope, KEPT_SHARE, NOTHING } from './scopes.ts';

/** How often an open question is held against the settings, which anyone may edit meanwhile. */
const RECHECK_MS = 1000;

/** A call that a budget has no room for. */
interface Shortfall {
  scope: BudgetScope;
  cost: Spend;
  /** With what is spent and kept back. */
  needed: Spend;
}

const shortUnit = ({ scope, needed }: Shortfall): keyof Spend =>
  needed.tokens > scope.limit.tokens ? 'tokens' : 'usd';

const format = (amount: number, unit: keyof Spend): string =>
  unit === 'usd' ? formatUsd(amount) : `${formatTokens(amount)} tokens`;

/** A question is about one budget at one size, so an answer never applies to a budget that has changed since. */
const questionKey = ({ key, topUps, limit }: BudgetScope): string =>
  `budget ${key} ${topUps.topUps} ${limit.usd} ${limit.tokens}`;

export function explainShortfall(shortfall: Shortfall, unit = shortUnit(shortfall)): string {
  const { owner, spent, limit } = shortfall.scope;
  const source = owner ? "its task's budget" : `budget.${unit}`;
  return `${owner ?? 'The turn'} has used ${format(spent[unit], unit)} of its ${format(limit[unit], unit)} (${source}), and the next call would not fit.`;
}

/** A top-up adds the budget once more, or as many times as the call needs. */
function newQuestion(shortfall: Shortfall): BudgetQuestion {
  const unit = shortUnit(shortfall);
  const { owner, spent, limit, allowance, summaries } = shortfall.scope;
  const afterCall = spent[unit] + shortfall.cost[unit];
  const wanted = Math.min(afterCall + summaries[unit], afterCall / (1 - KEPT_SHARE));
  const amount = allowance[unit] * Math.max(1, Math.ceil((wanted - limit[unit]) / allowance[unit]));
  return {
    kind: 'budget',
    owner,
    spent: format(spent[unit], unit),
    topUp: format(amount, unit),
    raise: {
      from: format(limit[unit], unit),
      to: format(limit[unit] + amount, unit),
      by: { ...NOTHING, [unit]: amount },
    },
  };
}

/** Asks the user to raise a budget. One question serves every agent that draws on it. */
export class TopUpQuestions {
  #waiters = 0;
  #recheck: NodeJS.Timeout | undefined;
  #hasChecked = false;

  constructor(
    private readonly chat: ChatHandle,
    private readonly turn: BudgetScope,
  ) {}

  /** Whether the user has yet to answer. It is read from the store, so the pause outlasts a restart. */
  isOpen(scope: BudgetScope): boolean {
    if (!this.#hasChecked) this.#withdrawOutdated();
    const asked = this.chat.attended ? this.#latest(scope) : undefined;
    return asked !== undefined && !asked.answer;
  }

  /** Returns why the call cannot be made, or nothing if it is to be tried against the budget again. */
  async ask(run: RunHandle, shortfall: Shortfall): Promise<string | undefined> {
    const { scope } = shortfall;
    const { approvals } = this.chat;
    const key = questionKey(scope);
    if (!approvals.hasAnswerer(key)) return explainShortfall(shortfall);
    const answer = await this.#whileRechecking(
      approvals.ask(run, key, newQuestion(shortfall), 'The budget is used up'),
    );
    if (key !== questionKey(scope) || answer.verdict === 'withdrawn') return undefined;

    // The user answered the question on record, which another agent may have put.
    const { question } = this.#latest(scope) ?? {};
    const by = (question?.kind === 'budget' && question.raise?.by) || scope.allowance;
    if (!isAllowed(answer)) return explainShortfall(shortfall, by.usd > 0 ? 'usd' : 'tokens');
    scope.topUp(by);
    return undefined;
  }

  #latest(scope: BudgetScope) {
    return this.chat.store.approvals.latest(this.chat.id, questionKey(scope));
  }

  async #whileRechecking<Value>(waiting: Promise<Value>): Promise<Value> {
    const recheck = (): void => {
      this.chat.store.db.begin(); // Settings are read once a transaction.
      this.#withdrawOutdated();
    };
    if (this.#waiters++ === 0) this.#recheck = setInterval(() => this.chat.unlessHalted(recheck), RECHECK_MS).unref();
    try {
      return await waiting;
    } finally {
      if (--this.#waiters === 0) clearInterval(this.#recheck);
    }
  }

  /** Takes back a question about the turn's budget once that has changed, or a new turn has begun. */
  #withdrawOutdated(): void {
    const { chat } = this;
    this.#hasChecked = true;
    for (const { id, question } of chat.store.approvals.pending(chat.id)) {
      const isOutdated = question.kind === 'budget' && !question.owner && id !== this.#latest(this.turn)?.id;
      if (isOutdated) chat.approvals.answer(id, { verdict: 'withdrawn' });
    }
  }
}
