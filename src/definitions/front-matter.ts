// Many real files are not strict YAML, and loading a YAML library costs a fifth of a run's start-up,
// so this one reader serves for all of them.
import { plainSpaces } from '../settings/files.ts';
import { type Field, isLimit, MAX_CHARACTERS, type Meaning, meaningOf, Unreadable } from './fields.ts';
import { toolsNamed } from './tool-names.ts';
import { BLOCK_HEADER, ITEM, indentOf, isContent, readProse, readValue } from './yaml-values.ts';

const OPENING = /^\s*---+[ \t]*(?:#.*)?\n/;
const FENCE = /^(---+|\.\.\.)\s*$/;
const KEY = /^\s*(["']?)(?<key>[\w.$<-]+)\1\s*:(?<tail>.*)$/s;
/** `- tools: Read`, `**tools**: Read`, `tools = Read` and `tools Read`. Passing over one would hand out every tool. */
const MANGLED_KEY = /^[^\w#]*(?<key>(dis)?allowed[-_]?[tT]ools|tools)([^\w:]{0,2}[:=：]| (?=[A-Z[]))(?<tail>.*)$/s;
/** How the examples in a description begin their lines. */
const EXAMPLE_LINE = /^([A-Z]|user$|assistant$|context$|commentary$|examples?$)/;

interface Draft {
  key: string;
  meaning: Meaning | undefined;
  head: string;
  line: number;
  lines: string[];
}

function keyLine(text: string, line: number): Draft | undefined {
  const { key, tail = '' } = (KEY.exec(text) ?? MANGLED_KEY.exec(text))?.groups ?? {};
  if (!key) return undefined;
  const meaning = meaningOf(key);
  return meaning || /^(\s|$)/.test(tail) ? { key, meaning, head: tail.trim(), line, lines: [text] } : undefined;
}

/** Whether an indented line that looks like a key is rightly part of the field above it. */
function nests(found: Draft, text: string, { head, meaning, lines }: Draft): boolean {
  const member = lines.slice(1).find(isContent) ?? text;
  if (BLOCK_HEADER.test(head)) return indentOf(text) >= indentOf(member);
  if (/^[[{]/.test(head) && meaning !== 'description') return !/[\]}]\s*$/.test(lines.findLast(isContent) ?? '');
  if ((isContent(head) && head[0] !== '&') || (meaning && !isLimit(meaning))) return !isLimit(found.meaning);
  return !ITEM.test(member) || ITEM.test(text) || indentOf(text) > indentOf(member);
}

function beginsField(found: Draft, text: string, above: Draft, margin: number): boolean {
  if (isCommonWord(found, above)) return false;
  if (indentOf(text) > margin || ITEM.test(text)) return !!found.meaning && !nests(found, text, above);
  if (found.meaning) return true;
  // Members that lost their indent still belong to the limit above them.
  if (isLimit(above.meaning) && !above.head && toolsNamed(found.key)) return false;
  return above.meaning !== 'description' || !EXAMPLE_LINE.test(found.key);
}

/** `Features: fast, small` inside a description is a sentence. */
const isCommonWord = ({ key }: Draft, above: Draft): boolean =>
  above.meaning === 'description' && /^(Features|Agents|Steps|Kind|Mode)$/.test(key);

/** Whether a `---` is only a rule inside a description that has spilt over, with limits still to come. */
function isRuleInDescription(above: Draft | undefined, rest: string): boolean {
  if (above?.meaning !== 'description') return false;
  const spilt = above.lines.slice(1).some((line) => /^[^\s#]/.test(line)) || above.head.includes('<example>');
  if (!spilt) return false;
  const after = rest.split('\n', 99).map(plainSpaces);
  const fence = after.findLastIndex((line) => FENCE.test(line));
  const isToolList = (line: string) => !indentOf(line) && keyLine(line, 0)?.meaning?.match(/tools|without/);
  return fence > 0 && after.slice(0, fence).some(isToolList);
}

/** Text that belongs to no field, or that would silently become part of the name. */
const isStray = (text: string, above: Draft | undefined): boolean =>
  above ? above.meaning === 'name' && /^[^\s#]/.test(text) : isContent(text);

function finish({ head, ...field }: Draft): Field {
  const { key, meaning, line, lines } = field;
  if (key === '<<') throw new Unreadable('YAML merge keys are not supported. Write the fields out.', line);
  try {
    if (meaning === 'name' || meaning === 'description') return { ...field, value: readProse(head, lines.slice(1)) };
    return { ...field, value: meaning ? readValue(head, lines.slice(1)) : '' };
  } catch (error) {
    throw error instanceof Unreadable ? new Unreadable(error.message, line) : error;
  }
}

/** Undefined for text that does not start with front matter. */
export function readFrontMatter(text: string): { fields: Field[]; body: string } | undefined {
  const opening = OPENING.exec(text)?.[0];
  if (!opening) return undefined;
  const start = text.slice(0, MAX_CHARACTERS);
  const before = opening.split('\n');
  const first = before.length - 1;
  const fenceMargin = indentOf(before.at(-2) ?? '');
  const drafts: Draft[] = [];
  // Line by line, since the body is most of the file and needs no cutting up.
  for (let offset = opening.length, number = first + 1; offset < start.length; number++) {
    const end = start.indexOf('\n', offset);
    const line = plainSpaces(start.slice(offset, end < 0 ? undefined : end));
    const above = drafts.at(-1);
    offset += line.length + 1;
    const isFence = indentOf(line) <= fenceMargin && FENCE.test(line.trim());
    if (isFence && !isRuleInDescription(above, start.slice(offset))) {
      return { fields: drafts.map(finish), body: text.slice(offset).trim() };
    }
    const found = keyLine(line, number);
    if (found && (!above || beginsField(found, line, above, indentOf(drafts[0]?.lines[0] ?? '')))) drafts.push(found);
    else if (isStray(line, above)) throw new Unreadable('This line is not of the form "key: value".', number);
    else above?.lines.push(line);
  }
  const within = text.length > MAX_CHARACTERS ? ` within ${MAX_CHARACTERS} characters` : '';
  throw new Unreadable(`The front matter has no closing "---" line${within}.`, first);
}
