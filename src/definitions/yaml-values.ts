// The part of YAML that definitions use, read so that a slip changes one value and never fails the file.
import { checkDepth, Unreadable, type Value } from './fields.ts';

const QUOTED = /"(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*'/.source;
const WHOLLY_QUOTED = new RegExp(`^(${QUOTED})(?:\\s+#.*(?!.))*$`);
const PAIR = new RegExp(`^(${QUOTED}|[^\\s"'[{#](?:(?!\\s#).)*?) ?:(?:\\s+|$)(.*)$`);
export const ITEM = /^\s*-(\s|$)/;
/** Punctuation, a comment, a quoted scalar or a plain one, in which parentheses may hold commas. */
const FLOW_TOKEN = new RegExp(
  `[[\\]{},]|:(?![^\\s,[\\]{}])|(?<=["']):|#.*|${QUOTED}|(?=\\S)(?:\\([^()]*\\)|:(?=\\S)|(?!\\s#)[^[\\]{},:\\n])+`,
  'g',
);
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', '"': '"', '\\': '\\', '/': '/', ' ': ' ' };

export const BLOCK_HEADER = /^[|>][-+\d]{0,2}\s*(#.*)?$/;
export const indentOf = (line: string): number => line.length - line.trimStart().length;
export const isContent = (line: string): boolean => /^\s*[^\s#]/.test(line);

/** A line break is a space, and a blank line is a line break. */
const fold = (lines: string[]): string =>
  lines
    .map((line) => line.trim())
    .join('\n')
    .trim()
    .replace(/\n+/g, (breaks) => breaks.slice(1) || ' ');

function unquote(text: string): string | undefined {
  const quoted = WHOLLY_QUOTED.exec(text)?.[1];
  if (!quoted) return undefined;
  if (quoted[0] === "'") return fold(quoted.split('\n')).slice(1, -1).replaceAll("''", "'");
  return fold(quoted.replace(/\\\n\s*/g, '').split('\n'))
    .slice(1, -1)
    .replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|.)/g, (written, code: string) =>
      code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? written),
    );
}

function blockScalar(header: string, lines: string[]): string {
  const margin = indentOf(lines.find((line) => line.trim()) ?? '');
  const kept = lines.filter((line) => isContent(line) || !line.trim() || indentOf(line) >= Math.max(margin, 1));
  if (header[0] === '>') return fold(kept);
  return kept
    .map((line) => line.slice(Math.min(margin, indentOf(line))))
    .join('\n')
    .trim();
}

/** Text for people, where `[`, `: ` and `#12` are words rather than syntax. */
export function readProse(head: string, rest: string[]): string {
  if (BLOCK_HEADER.test(head)) return blockScalar(head, rest);
  const lines = [head, ...rest].filter((line) => !line.startsWith('#'));
  const plain = (): string => fold(lines.map((line) => line.replace(/\s#\s.*/, ''))).replaceAll('\\n', '\n');
  return unquote(lines.join('\n').trim()) ?? plain();
}

/** `[a, b]` and `{a: b}`. A missing comma or closing bracket loses nothing. */
function readFlow(text: string): Value {
  const tokens = (text.match(FLOW_TOKEN) ?? []).filter((token) => token[0] !== '#').reverse();
  const next = (depth: number): Value => {
    checkDepth(depth);
    const token = tokens.pop() ?? '';
    if (token !== '[' && token !== '{') return unquote(token) ?? token.trim();
    const items: Value[] = [];
    const entries: [string, Value][] = [];
    while (tokens.length && !/^[\]}]$/.test(tokens.at(-1) ?? '')) {
      if (tokens.at(-1) === ',' && tokens.pop()) continue;
      const item = next(depth + 1);
      const paired = tokens.at(-1) === ':' && tokens.pop();
      const entry: [string, Value] = [String(item), paired ? next(depth + 1) : ''];
      entries.push(entry);
      items.push(paired ? { entries: [entry] } : item);
    }
    tokens.pop();
    return token === '[' ? items : { entries };
  };
  const value = next(0);
  if (tokens.some((token) => /[\w*]/.test(token))) throw new Unreadable('There is text after the closing bracket.');
  return value;
}

/** Splits lines at each one that `starts` a member, however unevenly the members are indented. */
function members(lines: string[], starts: (line: string, previous: string) => boolean): [string, ...string[]][] {
  const groups: [string, ...string[]][] = [];
  for (const line of lines) {
    const group = groups.at(-1);
    if (!group || (isContent(line) && starts(line, group[0]))) groups.push([line]);
    else group.push(line);
  }
  return groups;
}

function readBlock(lines: string[], depth: number): Value {
  const first = lines[0] ?? '';
  if (ITEM.test(first)) {
    const starts = (line: string, item: string): boolean =>
      indentOf(line) <= indentOf(item) || (ITEM.test(line) && !/:(\s|$)/.test(item));
    return members(lines, starts).map(([item, ...rest]) =>
      readValue('', [item.replace(ITEM, (dash) => ' '.repeat(dash.length)), ...rest], depth + 1),
    );
  }
  if (!PAIR.test(first.trim())) return readValue(first.trim(), lines.slice(1), depth + 1);
  const starts = (line: string, pair: string): boolean =>
    !ITEM.test(line) && (indentOf(line) <= indentOf(pair) || /:\s+\w+\s*$/.test(pair));
  const entries = members(lines, starts).map(([pair, ...rest]): [string, Value] => {
    const [, key = pair.trim(), head = ''] = PAIR.exec(pair.trim()) ?? /^(\w+):(.*)/.exec(pair.trim()) ?? [];
    return [unquote(key) ?? key, readValue(head, rest, depth + 1)];
  });
  return { entries };
}

/** The value whose first line, after its key, is `written`. Plain text keeps its line breaks. */
export function readValue(written: string, rest: string[], depth = 0): Value {
  checkDepth(depth);
  const head = written.replace(/^(&[\w-]+|!!\w+)(\s+|$)/, '');
  if (BLOCK_HEADER.test(head)) return blockScalar(head, rest);
  if (!isContent(head)) {
    const start = rest.findIndex(isContent);
    return start < 0 ? '' : readBlock(rest.slice(start), depth);
  }
  const lines = [head, ...rest];
  const text = lines.join('\n').trim();
  if (/^[[{]/.test(text)) return readFlow(text);
  const plain = lines.filter(isContent).map((line) => line.replace(/\s#.*/, '').trim());
  return unquote(text) ?? plain.join('\n').replace(/^(~|null)$/, '');
}
