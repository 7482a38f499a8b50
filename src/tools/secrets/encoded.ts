// Finds known secrets in what encodes them: base64, as in an HTTP header or a Kubernetes manifest, hex, and the dumps of
// xxd, hexdump and od. A secret need not begin or end with its encoding, so each is decoded and then searched.
import { disjoint, type Span } from './masks.ts';
import { matchAt } from './patterns.ts';

type Finder = (text: string) => Span[];

/** A stretch of the text, such as one line of a dump, and the bytes that it stands for, as Latin-1. */
interface Piece {
  start: number;
  end: number;
  bytes: string;
}

/** Whole pieces are masked, so lines stay lines. */
function findInPieces(pieces: Piece[], find: Finder): Span[] {
  const secrets = find(pieces.map(({ bytes }) => bytes).join(''));
  let to = 0;
  return pieces.flatMap(({ start, end, bytes }) => {
    const from = to;
    to += bytes.length;
    const secret = secrets.find((each) => each.start < to && each.end > from);
    return secret ? { ...secret, start, end } : [];
  });
}

/** Most long words are names and paths. Encoded text has capitals or digits throughout. */
const DENSE = /[A-Z\d][a-z]{0,3}[A-Z\d][a-z]{0,3}[A-Z\d]/g;
const WORD_BEFORE = /(?<=([\w+/-]*))/y;
const LINE = /([\w+/-]*)(\r?\n)?/y;
/** Encoders wrap their lines at this width or more. */
const WRAP_CHARS = 60;
/** Eight bytes, the shortest secret that is masked wherever it stands. */
const MIN_CHARS = 11;
const HEX = /^[\da-f]+$/i;
const GROUPS = { base64: { chars: 4, bytes: 3 }, hex: { chars: 2, bytes: 1 } };

/** One line of an encoded text. */
interface Line {
  start: number;
  text: string;
}

/** The word that begins here, and the lines onto which it is wrapped, each after a margin of so many characters. */
function blockAt(text: string, start: number, margin: number): Line[] {
  const lines: Line[] = [];
  for (let at = start; ; at = Math.min(LINE.lastIndex + margin, text.length)) {
    const [, word = '', lineEnd] = matchAt(LINE, text, at) ?? [];
    lines.push({ start: at, text: word });
    if (!lineEnd || word.length < WRAP_CHARS) return lines;
  }
}

function findInBlock(lines: Line[], find: Finder): Span[] {
  const encoded = lines.map(({ text }) => text).join('');
  if (encoded.length < MIN_CHARS) return [];
  const encoding = HEX.test(encoded) ? 'hex' : 'base64';
  const { chars, bytes } = GROUPS[encoding];
  const spans: Span[] = [];
  let index = 0;
  let passed = 0;
  for (const secret of disjoint(find(Buffer.from(encoded, encoding).toString('latin1')))) {
    // Whole groups are masked, so that the rest can still be decoded, should it be masked again.
    const from = Math.floor(secret.start / bytes) * chars;
    const to = Math.ceil(secret.end / bytes) * chars;
    // Its own mask, so that an edit never puts one form in the other's place.
    const mask = secret.mask.replace(/^(\[redacted:[^#\]]{1,70})[^#\]]*/, `$1.${encoding}`);
    for (let line = lines[index]; line; line = lines[++index]) {
      const [start, end] = [Math.max(0, from - passed), Math.min(line.text.length, to - passed)];
      if (start < end) spans.push({ ...secret, mask, start: line.start + start, end: line.start + end });
      if (to <= passed + line.text.length) break;
      passed += line.text.length;
    }
  }
  return spans;
}

export function findEncoded(text: string, find: Finder, margin = 0): Span[] {
  const found: Span[][] = [];
  for (let hit = matchAt(DENSE, text, 0); hit; hit = matchAt(DENSE, text, LINE.lastIndex)) {
    const start = hit.index - (matchAt(WORD_BEFORE, text, hit.index)?.[1]?.length ?? 0);
    const spans = findInBlock(blockAt(text, start, margin), find);
    if (spans.length > 0) found.push(spans);
  }
  return found.flat();
}

/** The sign that begins each line of a diff is no part of the encoding, though `+` and `-` are digits of base64. */
export const findEncodedInPatch = (patch: string, find: Finder): Span[] =>
  findEncoded(patch.replace(/^[-+]/gm, ' '), find, 1);

const fromHex = (hex: string): string => Buffer.from(hex.replaceAll(' ', ''), 'hex').toString('latin1');
const CONTROLS: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/** Each pattern matches a line after its offset, and its group has the bytes. */
const DUMPS: [line: RegExp, decode: (written: string) => string][] = [
  // xxd, hexdump -C and od -t x1
  [
    /(?<=^(?:[\da-f]{6,8}:? {1,2}| ))([\da-f]{2,8}(?: {1,2}[\da-f]{2}(?= |$)| [\da-f]{4,8}(?= |$))*)(?: {2}.*| *)$/gm,
    fromHex,
  ],
  // hexdump and od -x, which swap each two bytes
  [/(?<=^[\da-f]{7} )((?:[\da-f]{4} *)+)$/gm, (words) => fromHex(words.replace(/(\w\w)(\w\w)/g, '$2$1'))],
  // od -c and hexdump -c
  [
    /(?<=^(?:[\da-f]{7})?)((?: {3}.| {2}\\.| \d{3})+) *$/gm,
    (cells) => cells.replace(/ {3}(.)| {2}\\(.)| \d{3}/g, (_, letter, control) => letter ?? CONTROLS[control] ?? '\0'),
  ],
];

/** Finds the lines of a dump that show a secret, in the output of a command that makes one. */
export function findDumped(command: string, output: string, find: Finder): Span[] {
  if (!/\b(?:xxd|hexdump|hd|od)\b/.test(command)) return [];
  return DUMPS.flatMap(([line, decode]) => {
    const pieces = Array.from(output.matchAll(line), ({ 0: { length }, 1: written = '', index }) => {
      return { start: index, end: index + length, bytes: decode(written) };
    });
    return findInPieces(pieces, find);
  });
}
