import type { AgentBudget } from '../../protocol/agent.ts';
import { isAllowed } from '../../protocol/chat.ts';
import { formatTokens, formatUsd } from '../../protocol/format.ts';
import { type Model, priceAt, totalTokens, type Usage } from '../../protocol/model.ts';
import type { Session } from '../chat/session.ts';
import { Bell } from '../run/bell.ts';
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
  /** Whether there is still room for it, now that an attempt that broke has been charged. */
  stands(): boolean;
  release(): void;
}

/** What each token that a call reads and writes may cost. Its whole prompt may be written to the cache. */
function ratesOf({ agent }: Run, model: Model, input: number): Record<'read' | 'written', Spend> {
  const price = priceAt(model, input);
  const factor = ((agent.speed === 'fast' && model.fastFactor) || 1) / 1e6;
  return {
    read: { usd: price ? Math.max(price.input, price.cacheWrite) * factor : 0, tokens: 1 },
    written: { usd: (price?.output ?? 0) * factor, tokens: 1 },
  };
}

/** A call with a modest output, as one budget counts it. */
interface Claim {
  pot: Pot;
  cost: Spend;
  /** Of each further token that it writes. */
  perToken: Spend;
  /** With what is spent and kept back. */
  needed: Spend;
}

const keptBack = (pot: Pot, run: Run, closing: boolean): Spend =>
  least(closing ? pot.summariesAbove(run) : pot.summaries, times(pot.limit, KEPT_SHARE));

/** How many more tokens the call could write. */
function spareOutput({ pot: { limit }, perToken, needed }: Claim): number {
  const room = (unit: keyof Spend): number =>
    perToken[unit] ? (limit[unit] - needed[unit]) / perToken[unit] : Infinity;
  return Math.max(0, Math.floor(Math.min(room('usd'), room('tokens'))) - 1);
}

/** Holds a tree to its budgets. Each call reserves its cost, in the turn's and in each ancestor's, before it is sent. */
export class Budget {
  readonly #turn: Pot;
  readonly #subtrees = new WeakMap<Run, Pot[]>();
  #lastOutput = 0;
  readonly #released = new Bell();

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
    const { read, written } = ratesOf(run, model, input);
    for (;;) {
      run.signal.throwIfAborted();
      const last = closing ? 0 : (run.tally.lastStep?.usage.outputTokens ?? this.#lastOutput);
      const modest = Math.min(Math.max(MODEST_OUTPUT, last), call.maxOutput);
      const cost = sum(times(read, input), times(written, modest));
      const claims = this.#potsOf(run).map((pot) => {
        const counted = (spend: Spend): Spend => pot.counted(spend, Boolean(model.price));
        const needed = sum(pot.spent, counted(cost), keptBack(pot, run, closing));
        return { pot, needed, cost: counted(cost), perToken: counted(written) };
      });
      const short = claims.find(({ pot, needed }) => !fits(needed, pot.limit));
      if (short) {
        const refusal = await this.#topUp(run, short, closing);
        if (refusal) return refusal;
      } else {
        const reservation = this.#hold(run, claims, call, modest);
        if (reservation) return reservation;
        await run.activity.waiting({ reason: 'budget' }, run.unlessCut(this.#released.next()));
      }
    }
  }

  /** Settles how much the call may write, and holds its cost. Returns nothing if other calls' holds are in the way. */
  #hold(run: Run, claims: Claim[], call: Call, modest: number): Reservation | undefined {
    const bounds = claims.map((claim) =>
      call.takesAll ? modest + spareOutput(claim) : this.#share(run, claim.pot, modest, spareOutput(claim)),
    );
    const maxOutput = Math.min(call.maxOutput, ...bounds);
    const extra = ({ perToken }: Claim): Spend => times(perToken, maxOutput - modest);
    const hasRoom = (claim: Claim): boolean =>
      fits(sum(claim.needed, extra(claim), claim.pot.reserved), claim.pot.limit);
    if (!claims.every(hasRoom)) return undefined;
    const holds = claims.map((claim) => claim.pot.hold(run, claim.cost, extra(claim)));
    const release = (): void => {
      for (const each of holds) each();
      this.#released.ring();
    };
    const stands = (): boolean =>
      claims.every(({ pot }) =>
        fits(sum(pot.spent, pot.reserved, keptBack(pot, run, Boolean(call.closing))), pot.limit),
      );
    return { maxOutput, stands, release };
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

  charge(run: Run, usage: Usage): void {
    this.#lastOutput = usage.outputTokens;
    const spend = { usd: usage.costUsd ?? 0, tokens: totalTokens(usage) };
    for (const pot of this.#potsOf(run)) pot.charge(spend, usage.costUsd !== null);
  }

  /** Why an engine that reports its usage only afterwards must stop, once it must. */
  overrun(run: Run): string | undefined {
    const pot = this.#potsOf(run).find(({ spent, limit }) => !fits(spent, limit));
    return pot && `${pot.owner ?? 'The turn'} has used up its budget.`;
  }

  forget(run: Run): void {
    for (const pot of this.#potsOf(run)) pot.forget(run);
  }

  /** One question serves every agent that reaches the limit. Without a yes, returns why the call cannot be made. */
  async #topUp(run: Run, { pot, needed }: Claim, closing: boolean): Promise<string | undefined> {
    const { session } = this;
    const { key, topUps, owner, limit } = pot;
    const unit = needed.usd > limit.usd ? 'usd' : 'tokens';
    const show = (spend: Spend): string =>
      unit === 'usd' ? formatUsd(spend.usd) : `${formatTokens(spend.tokens)} tokens`;
    const asking = `budget ${key} ${topUps}`;
    if (!closing && session.approvals.hasAnswerer(asking)) {
      const question = { kind: 'budget', spent: show(pot.spent), topUp: show(pot.allowance), owner } as const;
      const answer = await session.approvals.ask(run, asking, question, 'The budget is used up');
      if (isAllowed(answer) && pot.topUps === topUps) pot.topUp();
      if (isAllowed(answer)) return undefined;
    }
    const source = owner ? "its task's budget" : `budget.${unit}`;
    return `${owner ?? 'The turn'} has used ${show(pot.spent)} of its ${show(limit)} (${source}), and the next call would not fit.`;
  }
}
