// The value of one field of front matter. Lists, maps and quoted or block text are YAML. Anything else is loose text,
// which people seldom write as YAML wants it: `Use when: a build fails`, `Fixes #12`, `*`.
import { checkDepth, type Value } from './fields.ts';

export const BLOCK_HEADER = /^[|>][-+\d]{0,2}\s*(#.*)?$/;
export const isContent = (line: string): boolean => /^\s*[^\s#]/.test(line);

/** YAML takes `*` and `*.env` for aliases, where people mean patterns. This stands in for `*` while it parses. */
const STAR = '\uE000';

/** The two commonest shapes: a quoted line and a list of names. For 200 agents the library would double start-up. */
function readSimple(head: string, rest: string[]): Value | undefined {
  const lines = rest.map((line) => line.trim()).filter(Boolean);
  if (lines.length === 0 && /^("[^"\\]*"|'[^']*')$/.test(head)) return head.slice(1, -1).trim();
  if (head === '' && lines.every((line) => /^- [\w./-]+$/.test(line))) return lines.map((line) => line.slice(2));
  return undefined;
}

/** Undefined where the lines are not valid YAML. The library loads only for a field that needs it. */
async function parseYaml(head: string, rest: string[]): Promise<Value | undefined> {
  const { isMap, isScalar, isSeq, parseDocument } = await import('yaml');
  const isBlock = BLOCK_HEADER.test(head);
  // Indenting every line forgives members that were written at the margin.
  const indented = rest.map((line) => ` ${line.replace(/^\s+/, (indent) => indent.replaceAll('\t', '  '))}`);
  const source = [head, ...(isBlock ? rest : indented)].join('\n');
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false };
  const { contents, errors } = parseDocument(`value: ${source.replaceAll('*', STAR)}`, options);
  if (errors.length > 0 || !isMap(contents) || contents.items.length > 1) return undefined;

  const text = (node: unknown): string => (isScalar(node) ? String(node.value).replaceAll(STAR, '*').trim() : '');
  function toValue(node: unknown, depth: number): Value {
    checkDepth(depth);
    if (isSeq(node)) return node.items.map((item) => toValue(item, depth + 1));
    if (isMap(node)) return { entries: node.items.map(({ key, value }) => [text(key), toValue(value, depth + 1)]) };
    return text(node);
  }
  return toValue(contents.items[0]?.value, 0);
}

/** A name or a description. It may run over unindented lines, and `[`, `: ` and `#12` are words in it. */
export async function readProse(head: string, rest: string[]): Promise<string> {
  const first = [head, ...rest].find(isContent)?.trim() ?? '';
  const parsed = /^["'|>]/.test(first) ? (readSimple(head, rest) ?? (await parseYaml(head, rest))) : undefined;
  if (typeof parsed === 'string') return parsed;
  const lines = (BLOCK_HEADER.test(head) ? rest : [head, ...rest]).filter((line) => !line.startsWith('#'));
  const text = lines.map((line) => line.replace(/\s#\s.*/, '').trim()).join('\n');
  // As in YAML, a line break is a space and a blank line is a line break.
  const folded = text.trim().replace(/\n+/g, (breaks) => breaks.slice(1) || ' ');
  return folded.replace(/^"([^"]*)"$/, '$1').replaceAll('\\n', '\n');
}

/** Any other field. What YAML cannot read stays text, line by line, so that one slip does not fail the file. */
export async function readValue(head: string, rest: string[]): Promise<Value> {
  const isYaml = isContent(head) ? /^[[{"'|>&!]/.test(head) : rest.some(isContent);
  const parsed = isYaml ? (readSimple(head, rest) ?? (await parseYaml(head, rest))) : undefined;
  if (parsed !== undefined) return parsed;
  const lines = [head, ...rest].filter(isContent).map((line) => line.replace(/\s#.*/, '').trim());
  return lines.join('\n').replace(/^(~|null)$/, '');
}
