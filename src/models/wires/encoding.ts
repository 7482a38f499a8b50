import type { Block, Effort } from '../../protocol/model.ts';
import { isJsonObject } from '../../settings/json.ts';
import type { Message, ModelRequest, Part, Prefix, ToolResult } from '../types.ts';
import type { Body } from './wire.ts';

/** JSON without lone surrogates, which providers refuse. */
export function json(value: unknown): string {
  const text = JSON.stringify(value);
  if (!text.includes('\\ud')) return text;
  return JSON.stringify(value, (_, each) => (typeof each === 'string' ? each.toWellFormed() : each));
}

/** Keeps each result for as long as its argument lives. */
export function memoize<Key extends object>(encode: (key: Key) => string): (key: Key) => string {
  const encoded = new WeakMap<Key, string>();
  return (key) => {
    const known = encoded.get(key);
    if (known !== undefined) return known;
    const text = encode(key);
    encoded.set(key, text);
    return text;
  };
}

/** Maps a conversation. It only grows, so a request converts only what is new in it. The result grows along with it. */
export function memoizeEach<Value>(convert: (message: Message) => Value): (messages: Message[]) => Value[] {
  const converted = new WeakMap<Message[], Value[]>();
  return (messages) => {
    const values = converted.get(messages) ?? [];
    for (const message of messages.slice(values.length)) values.push(convert(message));
    converted.set(messages, values);
    return values;
  };
}

/** The members of an object or the items of an array, without the brackets. */
export const inner = (value: object): string => json(value).slice(1, -1);

/** A request body: `options`, the encoded `members`, and a list of the encoded `items`. Empty pieces are left out. */
export function requestBody(options: object, members: string, list: string, items: string[]): Body {
  const pieces = items.includes('') ? items.filter(Boolean) : [...items];
  pieces[0] = `"${list}":[${pieces[0] ?? ''}`;
  pieces.unshift(...[inner(options), members].filter(Boolean));
  pieces[0] = `{${pieces[0]}`;
  pieces[pieces.length - 1] += ']}';
  return pieces;
}

/** The options without the named fields, at any depth. */
export const omit = (options: object, fields: readonly string[]): object =>
  fields.length
    ? JSON.parse(JSON.stringify(options, (key, value) => (fields.includes(key) ? undefined : value)))
    : options;

export const bearer = (key: string | undefined): Record<string, string> =>
  key ? { authorization: `Bearer ${key}` } : {};

export function parseObject(text: string): object | undefined {
  try {
    const value = JSON.parse(text);
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Providers refuse a history with malformed arguments, so those are shown back to the model as text. */
export const parseArguments = (input: string): object => parseObject(input) ?? { malformed_arguments: input };
export const argumentText = (input: string): string => (parseObject(input) ? input : json(parseArguments(input)));

/** A model may invent a name that its provider then refuses in the history. */
export const toolName = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';

export const isBlank = (text: string): boolean => !/\S/.test(text);
export const orEmpty = (text: string): string => (isBlank(text) ? '(empty)' : text);

export function nonBlankParts(parts: Part[]): Part[] {
  const kept = parts.filter((part) => part.kind === 'image' || !isBlank(part.text));
  return kept.length ? kept : [{ kind: 'text', text: orEmpty('') }];
}

export const joinText = (pieces: (Part | Block)[], kind: 'text' | 'thought', separator = ''): string =>
  pieces.flatMap((piece) => (piece.kind === kind ? [piece.text] : [])).join(separator);

/** A tool result's text, for the wires and the results that have no place for parts. */
export const resultText = ({ parts }: ToolResult): string => orEmpty(joinText(parts, 'text', '\n'));

export const imagesIn = (results: ToolResult[]) =>
  results.flatMap(({ parts }) => parts.filter((part) => part.kind === 'image'));

/** Where a wire's tool results hold only text, their images follow in a user message of these parts. */
export function imagesAfterResults(results: ToolResult[]): Part[] | undefined {
  const images = imagesIn(results);
  return images.length > 0 ? [{ kind: 'text', text: 'The images of the results above:' }, ...images] : undefined;
}

export const dataUrl = ({ mediaType, base64 }: Part & { kind: 'image' }): string =>
  `data:${mediaType};base64,${base64}`;

/** Leaves out blank text, and reasoning that is unsigned or that led to nothing. */
export function replayable(blocks: Block[]): Block[] {
  const kept = blocks.filter((block) =>
    block.kind === 'thought' ? block.opaque : block.kind === 'call' || !isBlank(block.text),
  );
  return kept.slice(0, kept.findLastIndex(({ kind }) => kind !== 'thought') + 1);
}

export const supportedEffort = ({ effort, model }: ModelRequest): Effort | undefined =>
  effort && model.efforts.includes(effort) ? effort : undefined;

export const wantsFast = ({ speed, model }: ModelRequest): boolean => speed === 'fast' && model.fast;

/** For models that take a number of thinking tokens in place of a level. Half of the output is left for the answer. */
export const thinkingBudget = (effort: Effort, maxOutput: number): number =>
  Math.min(effort === 'high' ? 24_576 : effort === 'medium' ? 8_192 : 2_048, Math.floor(maxOutput / 2));

/** The `tools` member as Chat Completions and Ollama take it. */
export const functionTools = memoize(({ tools }: Prefix) => {
  const functions = tools.map(({ name, description, schema }) => ({ name, description, parameters: schema }));
  return tools.length ? inner({ tools: functions.map((each) => ({ type: 'function', function: each })) }) : '';
});

/** The system prompt as Chat Completions and Ollama take it. */
export const systemMessage = memoize(({ system: content }: Prefix) =>
  isBlank(content) ? '' : json({ role: 'system', content }),
);
