import { type Price, priceAt, type Usage } from '../protocol/model.ts';
import type { ModelInfo } from './catalogue.ts';
import type { ReplyBuilder } from './reply-builder.ts';
import type { ModelRequest } from './types.ts';

const CHARS_PER_TOKEN = 4;
/** Far above any true count or cost, and small enough that sums stay exact. */
const MAX_STATED = 1e9;

const amount = (value: unknown): number | undefined =>
  typeof value === 'number' && value >= 0 && value <= MAX_STATED ? value : undefined;

/** A count that a provider states, if it can be true. */
export const tokenCount = (value: unknown): number | undefined => (Number.isInteger(value) ? amount(value) : undefined);

/** The dollars for one call: at the catalogue's tier for a prompt of its size, or else at `usual`. */
export function computeCost(
  tokens: Omit<Usage, 'modelCalls' | 'costUsd'>,
  info?: ModelInfo,
  usual?: Price,
): number | null {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = tokens;
  const prompt = inputTokens + cacheReadTokens + cacheWriteTokens;
  const price = priceAt({ price: usual, longPrices: info?.prices }, prompt);
  if (!price) return null;
  const cached = cacheReadTokens * price.cacheRead + cacheWriteTokens * price.cacheWrite;
  return (inputTokens * price.input + outputTokens * price.output + cached) / 1e6;
}

/** What an attempt used and cost. Counts that the provider never stated are estimated from the text's length. */
export function measureUsage(
  builder: ReplyBuilder,
  requestChars: number,
  request: ModelRequest,
  info: ModelInfo | undefined,
): Usage {
  const { model, speed } = request;
  const { input, output, cacheRead, cacheWrite } = builder.tokens;
  const inputTokens = tokenCount(input) ?? Math.min(Math.ceil(requestChars / CHARS_PER_TOKEN), model.contextWindow);
  const outputTokens = tokenCount(output) ?? Math.ceil(builder.size / CHARS_PER_TOKEN);
  const tokens = {
    inputTokens,
    outputTokens,
    cacheReadTokens: tokenCount(cacheRead) ?? 0,
    cacheWriteTokens: tokenCount(cacheWrite) ?? 0,
  };
  const standard = computeCost(tokens, info, model.price);
  const factor = ((builder.fast ?? speed === 'fast') && info?.fastFactor) || 1;
  return { modelCalls: 1, ...tokens, costUsd: amount(builder.costUsd) ?? (standard && standard * factor) };
}
