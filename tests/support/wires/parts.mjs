// What the wires of the scripted server share. A reply is a list of parts: { kind: 'thinking' | 'text' | 'tool', text }.
import { CHARS_PER_TOKEN } from '../prompt-cache.mjs';

export const json = JSON.stringify;

export function partsOf({ thinking, text, toolCalls = [], sign }, requestId) {
  const calls = toolCalls.map(({ name, namespace, freeform, input = {}, id }, i) => ({
    kind: 'tool',
    name,
    namespace,
    freeform,
    id: id ?? `toolu_${requestId}_${i}`,
    text: typeof input === 'string' ? input : json(input),
  }));
  return [
    ...(thinking ? [{ kind: 'thinking', text: thinking, signature: sign(thinking) }] : []),
    ...(text ? [{ kind: 'text', text }] : []),
    ...calls,
  ];
}

const TOKEN = new RegExp(`.{1,${CHARS_PER_TOKEN}}`, 'gsu');
export const tokensOf = (text) => text.match(TOKEN) ?? [];
export const hasCalls = (parts) => parts.some((part) => part.kind === 'tool');

export const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
export const textOf = (content) =>
  blocksOf(content)
    .filter((block) => block.type.endsWith('text'))
    .map((block) => block.text)
    .join('\n');

export function parseOrKeep(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
