import type { Usage } from '../protocol/model.ts';
import type { Facts } from './catalogue.ts';
import type { Draft } from './draft.ts';
import type { ModelRequest } from './types.ts';

const CHARS_PER_TOKEN = 4;

const counted = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : undefined;

/** What an attempt used and cost. Counts that the provider never stated are estimated from the text's length. */
export function usageOf(draft: Draft, requestChars: number, request: ModelRequest, facts: Facts | undefined): Usage {
  const { model, speed } = request;
  const { input, output, cacheRead, cacheWrite } = draft.tokens;
  const inputTokens = counted(input) ?? Math.min(Math.ceil(requestChars / CHARS_PER_TOKEN), model.contextWindow);
  const outputTokens = counted(output) ?? Math.ceil(draft.size / CHARS_PER_TOKEN);
  const cacheReadTokens = counted(cacheRead) ?? 0;
  const cacheWriteTokens = counted(cacheWrite) ?? 0;
  const prompt = inputTokens + cacheReadTokens + cacheWriteTokens;
  const price = facts?.prices.findLast(({ above }) => prompt > above)?.price ?? model.price;
  const perMillion =
    price &&
    inputTokens * price.input +
      outputTokens * price.output +
      cacheReadTokens * price.cacheRead +
      cacheWriteTokens * price.cacheWrite;
  const factor = ((draft.fast ?? speed === 'fast') && facts?.fastFactor) || 1;
  const costUsd = counted(draft.costUsd) ?? (perMillion === undefined ? null : (perMillion * factor) / 1e6);
  return { modelCalls: 1, inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, costUsd };
}
