// Finds secrets that Coppice has not met, such as those in git's history or in another folder, by how they are
// written. Source code passes through here, so each shape asks for a value that a machine made up.
import { isSecret, looksGenerated, mayNameSecret } from './classify.ts';
import { maskFor, type Span, spanAt } from './masks.ts';

const KEY_START = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----/g;
/** It begins neither with a diff's plus sign nor with the `n` of an escaped line break. */
const KEY_LINE = /(?<!\\)[A-Za-z\d][A-Za-z\d+/]{39,}={0,2}/g;
/** The last line may be short. Only line numbers, quotes and escapes stand between it and the lines on either side. */
const LAST_KEY_LINE =
  /((?:\\[rn]|[^A-Za-z]){0,20}?(?:\\n|[\s"'`:+-]))([A-Za-z\d][A-Za-z\d+/]{7,38}={0,2})(?:\\[rn]|[^A-Za-z]){0,20}-----END/y;
const MAX_KEY_CHARS = 16_000;

/** Code that parses keys has their heading too, and then long names and paths. Those lack a digit or a capital. */
const isBase64 = (line: string): boolean => /[\d+=]/.test(line) && /[A-Z]/.test(line);

/** The lines of each private key in the text, also where line numbers or escapes stand between them. */
export function privateKeyLines(text: string): { start: number; end: number; line: number }[] {
  if (!text.includes('PRIVATE KEY')) return [];
  return [...text.matchAll(KEY_START)].flatMap(({ 0: heading, index }) => {
    const from = index + heading.length;
    const [body = ''] = text.slice(from, from + MAX_KEY_CHARS).split('-----', 1);
    const lines = [...body.matchAll(KEY_LINE)].filter(([line]) => isBase64(line));
    const whole = lines.map(({ 0: line, index: at }) => ({ start: from + at, end: from + at + line.length }));
    return [...whole, ...shortLastLine(text, whole.at(-1)?.end)].map((span, count) => ({ ...span, line: count + 1 }));
  });
}

function shortLastLine(text: string, after: number | undefined): { start: number; end: number }[] {
  if (after === undefined) return [];
  LAST_KEY_LINE.lastIndex = after;
  const [, gap = '', line] = LAST_KEY_LINE.exec(text) ?? [];
  return line ? [{ start: after + gap.length, end: after + gap.length + line.length }] : [];
}

function variables(text: string): Span[] {
  const names = /\b([A-Z][A-Z\d_]{2,80})=(?:\\?["'])?/g;
  const values = /[\w+/=.:~@!#%^*-]*/y;
  const spans: Span[] = [];
  for (let match = names.exec(text); match; match = names.exec(text)) {
    const [, name = ''] = match;
    if (!mayNameSecret(name)) continue;
    const start = names.lastIndex;
    values.lastIndex = start;
    const [value = ''] = values.exec(text) ?? [];
    names.lastIndex += value.length;
    const isCode = text[names.lastIndex] === '(';
    if (!isCode && looksGenerated(value) && isSecret(name, value)) spans.push(spanAt(start, value, name));
  }
  return spans;
}

/** A token may also stand alone before the @. */
const URL_PASSWORD = /(:\/\/(?:[^\s:/@]{0,100}:)?)([^\s/@"'`$<{[]{12,500})@/g;

const urlPasswords = (text: string): Span[] =>
  [...text.matchAll(URL_PASSWORD)].flatMap(({ 1: before = '', 2: password = '', index }) =>
    looksGenerated(password) ? spanAt(index + before.length, password, 'password') : [],
  );

const privateKeys = (text: string): Span[] =>
  privateKeyLines(text).map(({ start, end, line }) => {
    return { start, end, mask: maskFor('private_key', line), names: ['private_key'] };
  });

/** Base64 alone on a line of a diff: as wide as keys are wrapped, or the last before a key's end. */
const BODY_LINE =
  /^([-+ ][ \t]*["'`]?)([A-Za-z\d+/]{64,76}|[A-Za-z\d+/]{1,76}={0,2}(?=.{0,8}\r?\n.{0,80}-----END [A-Z ]{0,20}PRIVATE))(?:\\n)?["'`]?[ +,]{0,4}\r?$/gm;

/** A hunk may begin below the heading by which a private key is known. */
export const findKeyBodies = (patch: string): Span[] =>
  [...patch.matchAll(BODY_LINE)].flatMap(({ 1: before = '', 2: line = '', index }) =>
    isBase64(line) && /[a-z]/.test(line) ? spanAt(index + before.length, line, 'key') : [],
  );

export const findByShape = (text: string): Span[] => [
  ...(text.includes('=') ? variables(text) : []),
  ...(text.includes('://') ? urlPasswords(text) : []),
  ...privateKeys(text),
];

const MAX_OPEN_CHARS = 1000;

/** The length of the text's last word, if that has begun to define a secret and more of it may follow. */
export function openShapeLength(text: string): number {
  const word = text.slice(-MAX_OPEN_CHARS).split(/\s/).at(-1) ?? '';
  const names = word.split('=').slice(0, -1);
  const isOpen = names.some(mayNameSecret) || /:\/\/[^/:]*:(?!\d+$)[^/]*$/.test(word);
  return isOpen ? word.length : 0;
}

const PROVIDER_TOKEN = /(?<!\w)(?:[sr]k[-_]|xai-|gsk_|AIza)[\w-]{20,}/g;

/** What looks like a provider's key, for a view of old files in a process that may never have had that key. */
export const findProviderTokens = (text: string): Span[] =>
  [...text.matchAll(PROVIDER_TOKEN)].flatMap(({ 0: token, index }) =>
    looksGenerated(token) ? spanAt(index, token, 'key') : [],
  );
