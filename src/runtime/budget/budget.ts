import type { AgentBudget, Spend } from '../../protocol/agent.ts';
import { type Model, priceAt, totalTokens, type Usage } from '../../protocol/model.ts';
import { Notifier } from '../record/notifier.ts';
import type { ChatHandle, RunHandle } from '../seam/handles.ts';
import type { PlannedModelCall, Reservation } from '../seam/values.ts';
import { type BudgetScope, KEPT_SHARE, NOTHING, SubtreeBudget, sum, TurnBudget, times } from './scopes.ts';
import { explainShortfall, TopUpQuestions } from './top-ups.ts';

const MODEST_OUTPUT = 1000;

const least = (a: Spend, b: Spend): Spend => ({ usd: Math.min(a.usd, b.usd), tokens: Math.min(a.tokens, b.tokens) });
const fits = (spend: Spend, limit: Spend): boolean => spend.usd <= limit.usd && spend.tokens <= limit.tokens;

/** A task's budget at the start of a run. */
export const unspent = ({ usd, tokens }: Partial<Spend>): AgentBudget | undefined =>
  usd || tokens ? { usd: usd || undefined, tokens: tokens || undefined, spent: NOTHING, topUps: 0 } : undefined;

/** What each token that a call reads and writes may cost. Its whole prompt may be written to the cache. */
function tokenRates({ agent }: RunHandle, model: Model, input: number): Record<'read' | 'written', Spend> {
  const price = priceAt(model, input);
  const factor = ((agent.speed === 'fast' && model.fastFactor) || 1) / 1e6;
  return {
    read: { usd: price ? Math.max(price.input, price.cacheWrite) * factor : 0, tokens: 1 },
    written: { usd: (price?.output ?? 0) * factor, tokens: 1 },
  };
}

/** A call with a modest output, as one budget counts it. */
interface Claim {
  scope: BudgetScope;
  cost: Spend;
  /** Of each further token that it writes. */
  perToken: Spend;
  /** With what is spent and kept back. */
  needed: Spend;
}

const keptBack = (scope: BudgetScope, run: RunHandle, closing: boolean): Spend =>
  least(closing ? scope.summariesAbove(run) : scope.summaries, times(scope.limit, KEPT_SHARE));

/** How many more tokens the call could write. */
function spareOutput({ scope: { limit }, perToken, needed }: Claim): number {
  const room = (unit: keyof Spend): number =>
    perToken[unit] ? (limit[unit] - needed[unit]) / perToken[unit] : Infinity;
  return Math.max(0, Math.floor(Math.min(room('usd'), room('tokens'))) - 1);
}

/** Holds a tree to its budgets. Each call reserves its cost, in the turn's and in each ancestor's, before it is sent. */
export class Budget {
  readonly #turn: BudgetScope;
  readonly #subtrees = new WeakMap<RunHandle, BudgetScope[]>();
  readonly #questions: TopUpQuestions;
  #lastOutput = 0;
  readonly #released = new Notifier();

  constructor(private readonly chat: ChatHandle) {
    this.#turn = new TurnBudget(chat);
    this.#questions = new TopUpQuestions(chat, this.#turn);
  }

  /** The budgets that a run draws on, the innermost first. */
  #scopesFor(run: RunHandle): BudgetScope[] {
    const outer = run.parent ? this.#scopesFor(run.parent) : [this.#turn];
    if (!run.agent.budget) return outer;
    const scopes = this.#subtrees.get(run) ?? [new SubtreeBudget(run), ...outer];
    this.#subtrees.set(run, scopes);
    return scopes;
  }

  async reserve(run: RunHandle, model: Model, call: PlannedModelCall): Promise<Reservation | string> {
    const { input, closing = false } = call;
    const { read, written } = tokenRates(run, model, input);
    for (;;) {
      run.signal.throwIfAborted();
      const last = closing ? 0 : (run.state.lastStep?.usage.outputTokens ?? this.#lastOutput);
      const modest = Math.min(Math.max(MODEST_OUTPUT, last), call.maxOutput);
      const cost = sum(times(read, input), times(written, modest));
      const claims = this.#scopesFor(run).map((scope) => {
        const counted = (spend: Spend): Spend => scope.counted(spend, Boolean(model.price));
        const needed = sum(scope.spent, counted(cost), keptBack(scope, run, closing));
        return { scope, needed, cost: counted(cost), perToken: counted(written) };
      });
      const paused = !closing && claims.find(({ scope }) => this.#questions.isOpen(scope));
      const short = paused || claims.find(({ scope, needed }) => !fits(needed, scope.limit));
      if (short) {
        const refusal = closing ? explainShortfall(short) : await this.#questions.ask(run, short);
        if (refusal) return refusal;
      } else {
        const reservation = this.#hold(run, claims, call, modest);
        if (reservation) return reservation;
        await run.waiting({ reason: 'budget' }, run.raceWithAbort(this.#released.next()));
      }
    }
  }

  /** Settles how much the call may write, and holds its cost. Returns nothing if other calls' holds are in the way. */
  #hold(run: RunHandle, claims: Claim[], call: PlannedModelCall, modest: number): Reservation | undefined {
    const bounds = claims.map((claim) =>
      call.takesAll ? modest + spareOutput(claim) : this.#share(run, claim.scope, modest, spareOutput(claim)),
    );
    const maxOutput = Math.min(call.maxOutput, ...bounds);
    const extra = ({ perToken }: Claim): Spend => times(perToken, maxOutput - modest);
    const hasRoom = (claim: Claim): boolean =>
      fits(sum(claim.needed, extra(claim), claim.scope.reserved), claim.scope.limit);
    if (!claims.every(hasRoom)) return undefined;
    const holds = claims.map((claim) => claim.scope.hold(run, claim.cost, extra(claim)));
    const release = (): void => {
      for (const each of holds) each();
      this.#released.notify();
    };
    const stands = (): boolean =>
      claims.every(({ scope }) =>
        fits(sum(scope.spent, scope.reserved, keptBack(scope, run, Boolean(call.closing))), scope.limit),
      );
    return { maxOutput, stands, release };
  }

  /**
   * The output that leaves room for all who may work beside it. It is a power of two, and so seldom changes: a thinking
   * budget follows it, and a new one empties the provider's cache.
   */
  #share(run: RunHandle, scope: BudgetScope, modest: number, spare: number): number {
    const isOwn = !run.parent || !this.#scopesFor(run.parent).includes(scope);
    const share = spare / (isOwn ? 2 : 2 * this.chat.settings().get('subagents.parallel'));
    const output = 2 ** Math.floor(Math.log2(modest + Math.max(share, 3 * modest)));
    return Math.min(output, modest + spare);
  }

  charge(run: RunHandle, usage: Usage): void {
    this.#lastOutput = usage.outputTokens;
    const spend = { usd: usage.costUsd ?? 0, tokens: totalTokens(usage) };
    for (const scope of this.#scopesFor(run)) scope.charge(spend, usage.costUsd !== null);
  }

  overrun(run: RunHandle): string | undefined {
    const scope = this.#scopesFor(run).find(({ spent, limit }) => !fits(spent, limit));
    return scope && `${scope.owner ?? 'The turn'} has used up its budget.`;
  }

  forget(run: RunHandle): void {
    for (const scope of this.#scopesFor(run)) scope.forget(run);
  }
}
