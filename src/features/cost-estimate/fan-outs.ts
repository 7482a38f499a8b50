import { type FanOut, isAllowed } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import type { Settings } from '../../protocol/settings.ts';
import {
  type ChatHandle,
  estimateTextTokens,
  type PlannedBatch,
  type PlannedChildren,
  type RunHandle,
  reasonGiven,
} from '../../runtime/index.ts';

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

/** For each chat, the sub-agents of a turn that have started since the user last agreed to some. */
const unasked = new WeakMap<ChatHandle, { turn: number; fanOut: FanOut }>();

function isLarge({ usd, unpricedTokens }: FanOut, settings: Settings): boolean {
  return usd > settings.get('budget.askAboveUsd') || unpricedTokens > settings.get('budget.askAboveTokens');
}

/** Throws if the user declines. One question covers the reply's later calls too. */
export async function confirmCost(run: RunHandle, key: string, batch: PlannedChildren): Promise<void> {
  const { chat } = run;
  const { plans, rest, replyEnded } = batch;
  const turn = chat.info.turn.startedAt;
  const soFar = (): FanOut => {
    const known = unasked.get(chat);
    return known?.turn === turn ? known.fanOut : nothing();
  };
  const asked = chat.store.approvals.latest(chat.id, key);
  const fanOut = withPlans(soFar(), run, plans);
  if (!asked && !isLarge(fanOut, chat.settings())) {
    unasked.set(chat, { turn, fanOut });
    return;
  }
  await replyEnded;
  const question = asked?.question ?? withPlans(soFar(), run, [...plans, ...(rest?.() ?? [])]);
  const answer = await chat.approvals.ask(run, key, question, 'A large fan-out');
  if (!isAllowed(answer)) {
    const count = plural(countAgents(plans), 'sub-agent');
    throw new UserError(`The user declined the cost, so ${count} did not start.${reasonGiven(answer)}`);
  }
  unasked.delete(chat);
}
