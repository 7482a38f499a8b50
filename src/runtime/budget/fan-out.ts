import { type FanOut, isAllowed } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import { reasonGiven } from '../record/prompts.ts';
import { estimateTextTokens } from '../record/render.ts';
import type { CallOrigin, ChatHandle, RunHandle } from '../seam/handles.ts';
import type { ChildPlan, PlannedBatch } from '../seam/values.ts';

/** What a sub-agent is taken to do: this many model calls, each of which adds so many tokens to its context. */
const TYPICAL = { calls: 10, growth: 3000, output: 500 };

const countAgents = (plans: PlannedBatch[]): number => plans.reduce((sum, { copies = 1 }) => sum + copies, 0);
const nothing = (): FanOut => ({ kind: 'fan-out', count: 0, started: 0, models: {}, usd: 0, unpricedTokens: 0 });

/** Each token is written to the cache once, and read from it by each later call. */
function estimate(
  { chat, agent: parent }: RunHandle,
  { agent, launch, mail, copies = 1 }: PlannedBatch,
): { usd?: number; tokens: number } {
  const { price } = chat.services.models.resolve(agent.model, chat.settings());
  const calls = Math.min(TYPICAL.calls, launch.limits?.modelCalls ?? Infinity);
  const opening = launch.fork ? parent.contextTokens : chat.prefix(launch.prefix).tokens;
  const first = opening + estimateTextTokens(mail.map(({ text }) => text).join(''));
  const last = first + (calls - 1) * TYPICAL.growth;
  const input = (calls * (first + last)) / 2;
  const output = calls * TYPICAL.output;
  const tokens = Math.min(copies * (input + output), agent.budget?.tokens ?? Infinity);
  if (!price) return { tokens };
  const write = price.cacheWrite || price.input;
  const read = price.cacheRead || price.input;
  const usd = (last * write + (input - last) * read + output * price.output) / 1e6;
  return { tokens, usd: Math.min((usd * tokens) / (input + output), agent.budget?.usd ?? Infinity) };
}

function withPlans(before: FanOut, run: RunHandle, plans: PlannedBatch[]): FanOut {
  const after = {
    ...before,
    models: { ...before.models },
    started: before.count,
    count: before.count + countAgents(plans),
  };
  for (const plan of plans) {
    const { usd, tokens } = estimate(run, plan);
    if (usd === undefined) after.unpricedTokens += tokens;
    else after.usd += usd;
    after.models[plan.agent.model] = (after.models[plan.agent.model] ?? 0) + countAgents([plan]);
  }
  return after;
}

/** Asks before a turn's sub-agents, counted since the user last agreed to some, pass the estimate that the user set. */
export class FanOuts {
  #unasked = nothing();
  #turn = 0;

  constructor(private readonly chat: ChatHandle) {}

  /** Throws if the user declines. `restOfReply` plans the reply's later calls, so that one question covers them all. */
  async confirm(
    run: RunHandle,
    { historyEnd, replyEnded }: Omit<CallOrigin, 'call'>,
    plans: PlannedBatch[],
    restOfReply: () => ChildPlan[],
  ): Promise<void> {
    const { info: chat, store, approvals } = this.chat;
    const key = `fan-out ${run.agent.id} ${historyEnd}`;
    if (!approvals.hasAnswerer(key) || !run.access().asks) return;
    if (this.#turn !== chat.turn.startedAt) this.#unasked = nothing();
    this.#turn = chat.turn.startedAt;

    const asked = store.approvals.latest(chat.id, key);
    const total = withPlans(this.#unasked, run, plans);
    if (!asked && !this.#isLarge(total)) {
      this.#unasked = total;
      return;
    }
    await replyEnded;
    const question = asked?.question ?? withPlans(this.#unasked, run, [...plans, ...restOfReply()]);
    const answer = await approvals.ask(run, key, question, 'A large fan-out');
    if (!isAllowed(answer)) {
      const why = reasonGiven(answer);
      throw new UserError(
        `The user declined the cost, so ${plural(countAgents(plans), 'sub-agent')} did not start.${why}`,
      );
    }
    this.#unasked = nothing();
  }

  #isLarge({ usd, unpricedTokens }: FanOut): boolean {
    const settings = this.chat.settings();
    return usd > settings.get('budget.askAboveUsd') || unpricedTokens > settings.get('budget.askAboveTokens');
  }
}
