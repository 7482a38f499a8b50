// Vendors' calls, counts and content, in Coppice's terms.
import type { EngineCall, Tokens } from './types.ts';

/** A vendor's tool as Coppice's: its name, and the vendor's name for each argument that differs. */
export type ToolNames = Record<string, [tool: string, names?: Record<string, string>]>;

export function translate(tools: ToolNames, id: string, name: string, given: unknown): EngineCall {
  const isObject = typeof given === 'object' && given !== null && !Array.isArray(given);
  const input: EngineCall['input'] = isObject ? { ...given } : { input: given };
  const [tool, names = {}] = (Object.hasOwn(tools, name) && tools[name]) || [name];
  // A sub-agent in a folder of its own has effects that `delegate` never has.
  if (tool === 'delegate' && (input.cwd || (input.isolation ?? 'none') !== 'none')) return { id, tool: name, input };
  for (const [ours, theirs] of Object.entries(names)) {
    // The gate must judge the argument that the engine will use, and not a stray one under Coppice's name.
    input[ours] = input[theirs];
    delete input[theirs];
  }
  return { id, tool, input };
}

export interface MessagesUsage {
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
}

export const toTokens = (usage: MessagesUsage): Tokens => ({
  inputTokens: usage.input_tokens ?? 0,
  outputTokens: usage.output_tokens ?? 0,
  cacheReadTokens: usage.cache_read_input_tokens ?? 0,
  cacheWriteTokens: usage.cache_creation_input_tokens ?? 0,
});

/** For engines whose input count includes what was cached. */
export const tokensWithin = (input = 0, output = 0, cacheRead = 0, cacheWrite = 0): Tokens => ({
  inputTokens: Math.max(0, input - cacheRead - cacheWrite),
  outputTokens: output,
  cacheReadTokens: cacheRead,
  cacheWriteTokens: cacheWrite,
});

export type Content = string | { type: string; text?: string }[] | null | undefined;

export const contentText = (content: Content): string =>
  typeof content === 'string' ? content : (content ?? []).map(({ type, text }) => text ?? `[${type}]`).join('\n');
