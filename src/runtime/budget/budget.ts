import type { AgentBudget } from '../../protocol/agent.ts';
import { isAllowed } from '../../protocol/chat.ts';
import { deferred } from '../../protocol/deferred.ts';
import { formatTokens, formatUsd } from '../../protocol/format.ts';
import { type Model, totalTokens, type Usage } from '../../protocol/model.ts';
import type { Session } from '../chat/session.ts';
import type { Run } from '../run/run.ts';
import { NOTHING, type Pot, type Spend, SubtreePot, sum, TurnPot, times } from './pots.ts';

const MODEST_OUTPUT = 1000;
/** The most of a budget that is kept back for closing summaries. */
const KEPT_SHARE = 1 / 3;

const least = (a: Spend, b: Spend): Spend => ({ usd: Math.min(a.usd, b.usd), tokens: Math.min(a.tokens, b.tokens) });
const fits = (spend: Spend, limit: Spend): boolean => spend.usd <= limit.usd && spend.tokens <= limit.tokens;

/** A task's budget at the start of a run. */
export const unspent = ({ usd, tokens }: Partial<Spend>): AgentBudget | undefined =>
  usd || tokens ? { usd: usd || undefined, tokens: tokens || undefined, spent: NOTHING, topUps: 0 } : undefined;

interface Call {
  input: number;
  /** The most that it could write. */
  maxOutput: number;
  /** It may use what was kept back, but for its ancestors' summaries. */
  closing?: boolean;
  /** It must not be cut short, so it may write all that is left while others wait. */
  takesAll?: boolean;
}

interface Reservation {
  /** The request must ask for no more. */
  maxOutput: number;
  release(): void;
}

function costOf({ agent }: Run, { price, fastFactor = 1 }: Model, input: number, output: number): Spend {
  const usd = price ? (input * price.input + output * price.output) / 1e6 : 0;
  return { usd: agent.speed === 'fast' ? usd * fastFactor : usd, tokens: input + output };
}

function claimOn(pot: Pot, run: Run, cost: Spend, closing: boolean) {
  const limit = times(pot.allowance, 1 + pot.topUps);
  const kept = least(closing ? pot.summariesAbove(run) : pot.summaries, times(limit, KEPT_SHARE));
  return { pot, cost, limit, needed: sum(pot.spent, cost, kept) };
}

/** How many times `each` fits between the two. */
const roomFor = (each: Spend, needed: Spend, limit: Spend): number =>
  Math.min(
    ...(['usd', 'tokens'] as const).map((unit) => (each[unit] ? (limit[unit] - needed[unit]) / each[unit] : Infinity)),
  );

/** Holds a tree to its budgets. Each call reserves its cost, in the turn's and in each ancestor's, before it is sent. */
export class Budget {
  readonly #turn: Pot;
  readonly #subtrees = new WeakMap<Run, Pot[]>();
  #lastOutput = 0;
  #released = deferred();

  constructor(private readonly session: Session) {
    this.#turn = new TurnPot(session);
  }

  /** The budgets that a run draws on, the innermost first. */
  #potsOf(run: Run): Pot[] {
    const outer = run.parent ? this.#potsOf(run.parent) : [this.#turn];
    if (!run.agent.budget) return outer;
    const pots = this.#subtrees.get(run) ?? [new SubtreePot(run, run.agent.budget), ...outer];
    this.#subtrees.set(run, pots);
    return pots;
  }

  /** Waits until the call fits, with all that it may write. If it never will, returns why, in a sentence. */
  async reserve(run: Run, model: Model, call: Call): Promise<Reservation | string> {
    const { input, closing = false } = call;
    const counted = (pot: Pot, read: number, written: number) =>
      pot.counted(costOf(run, model, read, written), Boolean(model.price));
    for (;;) {
      run.signal.throwIfAborted();
      const last = closing ? 0 : (run.tally.lastStep?.usage.outputTokens ?? this.#lastOutput);
      const modest = Math.min(Math.max(MODEST_OUTPUT, last), call.maxOutput);
      const claims = this.#potsOf(run).map((pot) => claimOn(pot, run, counted(pot, input, modest), closing));
      const short = claims.find(({ needed, limit }) => !fits(needed, limit));
      if (!short) {
        const bounds = claims.map(({ pot, needed, limit }) => {
          const spare = Math.max(0, Math.floor(roomFor(counted(pot, 0, 1), needed, limit)) - 1);
          return call.takesAll ? modest + spare : this.#share(run, pot, modest, spare);
        });
        const maxOutput = Math.min(call.maxOutput, ...bounds);
        const extra = (pot: Pot) => counted(pot, 0, maxOutput - modest);
        if (claims.every(({ pot, needed, limit }) => fits(sum(needed, extra(pot), pot.reserved), limit))) {
          const holds = claims.map(({ pot, cost }) => pot.hold(run, cost, extra(pot)));
          return { maxOutput, release: this.#releasing(holds) };
        }
        await run.activity.waiting({ reason: 'budget' }, run.unlessCut(this.#released.promise));
        continue;
      }
      const { pot, needed, limit } = short;
      const inUsd = needed.usd > limit.usd;
      const show = (spend: Spend): string => (inUsd ? formatUsd(spend.usd) : `${formatTokens(spend.tokens)} tokens`);
      if (closing || !(await this.#topUp(run, pot, show))) {
        const source = pot.owner ? "its task's budget" : `budget.${inUsd ? 'usd' : 'tokens'}`;
        return `${pot.owner ?? 'The turn'} has used ${show(pot.spent)} of its ${show(limit)} (${source}), and the next call would not fit.`;
      }
    }
  }

  /**
   * The output that leaves room for all who may work beside it. It is a power of two, and so seldom changes: a thinking
   * budget follows it, and a new one empties the provider's cache.
   */
  #share(run: Run, pot: Pot, modest: number, spare: number): number {
    const isOwn = !run.parent || !this.#potsOf(run.parent).includes(pot);
    const share = spare / (isOwn ? 2 : 2 * this.session.settings().get('subagents.parallel'));
    const output = 2 ** Math.floor(Math.log2(modest + Math.max(share, 3 * modest)));
    return Math.min(output, modest + spare);
  }

  #releasing(holds: (() => void)[]): () => void {
    return () => {
      for (const release of holds) release();
      this.#released.resolve();
      this.#released = deferred();
    };
  }

  charge(run: Run, usage: Usage): void {
    this.#lastOutput = usage.outputTokens;
    const spend = { usd: usage.costUsd ?? 0, tokens: totalTokens(usage) };
    for (const pot of this.#potsOf(run)) pot.charge(spend, usage.costUsd !== null);
  }

  /** Why an engine that reports its usage only afterwards must stop, once it must. */
  overrun(run: Run): string | undefined {
    const pot = this.#potsOf(run).find(({ spent, allowance, topUps }) => !fits(spent, times(allowance, 1 + topUps)));
    return pot && `${pot.owner ?? 'The turn'} has used up its budget.`;
  }

  forget(run: Run): void {
    for (const pot of this.#potsOf(run)) pot.forget(run);
  }

  /** One question serves every agent that reaches the limit. */
  async #topUp(run: Run, pot: Pot, show: (spend: Spend) => string): Promise<boolean> {
    const { session } = this;
    if (!session.attended) return false;
    const { key, topUps, owner } = pot;
    const question = { kind: 'budget', spent: show(pot.spent), topUp: show(pot.allowance), owner } as const;
    const answer = await session.approvals.ask(run, `budget ${key} ${topUps}`, question, 'The budget is used up');
    if (isAllowed(answer) && pot.topUps === topUps) pot.topUp();
    return isAllowed(answer);
  }
}
