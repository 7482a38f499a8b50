// Values as JavaScript source, laid out as a person would write them.
import { isJsonObject } from '../../../settings/json.ts';
import { ITEM, wholeWords } from './items.ts';

const LINE_CHARS = 100;

export const indent = (lines: string[]): string => lines.map((line) => `  ${line},\n`).join('');

/** On one line if that fits, else with a line for each part. */
function enclose(open: string, parts: string[], close: string): string {
  if (parts.length === 0) return open + close;
  const line = open === '{' ? `{ ${parts.join(', ')} }` : `${open}${parts.join(', ')}${close}`;
  // A string keeps its line breaks as escapes, so every break here is layout.
  return line.length <= LINE_CHARS && !line.includes('\n')
    ? line
    : `${open}\n${indent(parts.map((part) => part.replaceAll('\n', '\n  ')))}${close}`;
}

export const list = (parts: string[]): string => enclose('[', parts, ']');
export const object = (fields: string[]): string => enclose('{', fields, '}');

export function literal(value: unknown): string {
  if (Array.isArray(value)) return list(value.map(literal));
  if (isJsonObject(value)) return object(fieldsOf(value));
  if (typeof value !== 'string') return JSON.stringify(value);
  return `'${JSON.stringify(value).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}

function keyOf(name: string): string {
  if (name === '__proto__') return `[${literal(name)}]`;
  return /^[a-z_]\w*$/i.test(name) ? name : literal(name);
}

export const fieldsOf = (value: object): string[] =>
  Object.entries(value).flatMap(([name, field]) => (field === undefined ? [] : `${keyOf(name)}: ${literal(field)}`));

/** Writes texts, with each argument's value replaced by that argument. */
export class Texts {
  /** The arguments that have come up. */
  readonly used = new Set<string>();

  constructor(private readonly values: Map<string, string>) {}

  /** On one line, so that it can be indented. */
  inline(text: string): string {
    return this.block(text).replaceAll('\n', '\\n');
  }

  /** With its own line breaks. In a chain, `{previous}` is the variable of that name. */
  block(text: string, inChain = false): string {
    if (text === ITEM) return 'item';
    const byValue = new Map([...this.values].map(([name, value]) => [value, name]));
    const longestFirst = [...byValue.keys()].sort((a, b) => b.length - a.length).map(wholeWords);
    const variables = [ITEM, ...(inChain ? ['\\{previous\\}'] : []), ...longestFirst];
    const pieces = text.split(new RegExp(`(${variables.join('|')})`, 'u'));
    if (pieces.length === 1 && !/['\n]/.test(text)) return literal(text);
    const parts = pieces.map((piece, index) => {
      if (index % 2 === 0) return piece.replace(/[\\`]|\$(?=\{)/g, '\\$&').replaceAll('\r', '\\r');
      const name = byValue.get(piece);
      if (!name) return `\${${piece === ITEM ? 'item' : 'previous'}}`;
      this.used.add(name);
      return `\${input.${name}}`;
    });
    return `\`${parts.join('')}\``;
  }
}
