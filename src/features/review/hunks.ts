// One file's change as hunks, and the file without one of them.
import { extname } from 'node:path';
import { parsePatch } from 'diff';
import { authorDescriber } from '../../history/author.ts';
import type { FileChange, Sides } from '../../history/file-change.ts';
import { textDiff } from '../../history/patch.ts';
import { type Hunk, lengthOn, type ReviewedDiff } from '../../protocol/review.ts';
import type { Services } from '../../runtime/index.ts';
import { MAX_PATCH } from '../../tools/checkout/types.ts';
import { decode, encode, type TextFile } from '../../tools/files/text.ts';
import { findWriters } from './authors.ts';

type BareHunk = Omit<Hunk, 'authors'>;

/** SVG is markup, so it is shown as text. */
const IMAGE_TYPES = new Map(
  ['png', 'jpeg', 'jpg', 'gif', 'webp', 'avif', 'bmp', 'ico'].map((name) => [
    `.${name}`,
    `image/${name.replace('jpg', 'jpeg').replace('ico', 'x-icon')}`,
  ]),
);
const EMPTY: TextFile = { text: '', bom: false, cr: false, encoding: 'utf8' };

const textOf = (content: Buffer | null): TextFile | undefined => (content ? decode(content) : EMPTY);
const isLarge = ({ before, after }: Sides): boolean => Math.max(before?.length ?? 0, after?.length ?? 0) > MAX_PATCH;

/** Nothing for a file that is binary or too large. No secret in them is masked. */
export async function exactHunks(services: Services, sides: Sides): Promise<BareHunk[] | undefined> {
  if (isLarge(sides)) return undefined;
  const [before, after] = [textOf(sides.before), textOf(sides.after)];
  if (!before || !after) return undefined;
  if (before.text === after.text) return [];
  const patch = await textDiff(services, 'a', 'b', Buffer.from(before.text), Buffer.from(after.text));
  return parsePatch(patch ?? '')[0]?.hunks.map(({ oldStart, newStart, lines }) => ({
    oldStart,
    newStart,
    lines: lines.filter((line) => line[0] !== '\\'),
  }));
}

/** Each line of a hunk with its sign, and its index in the file before and after. */
export function* numbered({
  oldStart,
  newStart,
  lines,
}: BareHunk): Generator<{ sign: string; old: number; now: number }> {
  let old = oldStart - 1;
  let now = newStart - 1;
  for (const line of lines) {
    const sign = line.charAt(0);
    yield { sign, old, now };
    if (sign !== '+') old++;
    if (sign !== '-') now++;
  }
}

function describeUnseen(file: FileChange, { before, after }: Sides, hunks: BareHunk[]): string | undefined {
  const [old, now] = [textOf(before) ?? EMPTY, textOf(after) ?? EMPTY];
  const hasBoth = old.text !== '' && now.text !== '';
  const differs = (trait: (file: TextFile) => unknown): boolean => hasBoth && trait(old) !== trait(now);
  const octal = (mode: number): string => mode.toString(8);
  const notes = [
    file.newMode && `Its mode changed from ${octal(file.newMode.before)} to ${octal(file.newMode.after)}.`,
    file.last.kinds?.after === 'link' && 'It is a symbolic link.',
    differs(({ text, cr }) => `${cr} ${text.includes('\r\n')}`) && 'Its line endings changed.',
    differs(({ text }) => text.endsWith('\n')) &&
      `Its last line break was ${now.text.endsWith('\n') ? 'added' : 'removed'}.`,
    differs(({ bom }) => bom) && `Its byte order mark was ${now.bom ? 'added' : 'removed'}.`,
  ].filter(Boolean);
  if (notes.length > 0 || hunks.length > 0) return notes.join(' ') || undefined;
  return hasBoth ? 'No line has changed.' : 'It is empty.';
}

function withoutLines(file: FileChange, sides: Sides): ReviewedDiff {
  const standing = file.edits.filter(({ undone }) => !undone);
  const authors = standing.slice(-1).map(authorDescriber(file.sources.store));
  const diff = { hunks: [], authors, length: 0 };
  if (isLarge(sides)) return { ...diff, note: `It is over ${MAX_PATCH >> 20} MiB, too large to show.` };
  const mediaType = IMAGE_TYPES.get(extname(file.path).toLowerCase());
  if (mediaType)
    return {
      ...diff,
      image: { mediaType, before: sides.before?.toString('base64'), after: sides.after?.toString('base64') },
    };
  const isText = textOf(sides.before) && textOf(sides.after);
  return { ...diff, note: isText ? 'Its diff is too large to show.' : 'It is a binary file.' };
}

export async function readDiff(file: FileChange): Promise<ReviewedDiff> {
  const { services, store } = file.sources;
  const sides = await file.sides();
  const exact = await exactHunks(services, sides);
  if (!exact) return withoutLines(file, sides);
  const [before = [], after = []] = await file.shownLines(sides.before, sides.after);
  const writers = await findWriters(file);
  const describe = authorDescriber(store);
  const authors: ReviewedDiff['authors'] = [];
  const steps: string[] = [];
  const indexOf = (edit: Parameters<typeof describe>[0]): number => {
    const author = describe(edit);
    const step = `${author.agent} ${author.step}`;
    if (steps.includes(step)) return steps.indexOf(step);
    steps.push(step);
    return authors.push(author) - 1;
  };
  const hunks = exact.map((hunk): Hunk => {
    const lines = [...numbered(hunk)];
    const edits = lines.flatMap(({ sign, now }, index) => {
      if (sign === ' ') return [];
      return (sign === '+' ? writers.ofLine(now) : writers.ofRemoved(hunk.lines[index]?.slice(1) ?? '')) ?? [];
    });
    return {
      ...hunk,
      lines: lines.map(({ sign, old, now }) => sign + ((sign === '-' ? before[old] : after[now]) ?? '')),
      authors: [...new Set([...new Set(edits)].map(indexOf))],
    };
  });
  return { hunks, authors, length: after.length, note: describeUnseen(file, sides, exact), mixed: sides.mixed };
}

/** The file with the lines of one hunk as they were before, and every other byte as it is. */
export function withoutHunk(before: Buffer, after: Buffer, hunk: BareHunk): Buffer {
  const [old, now] = [textOf(before) ?? EMPTY, textOf(after) ?? EMPTY];
  const linesOf = ({ text }: TextFile): string[] => text.split(/(?<=\n)/);
  const restored = linesOf(old).slice(hunk.oldStart - 1, hunk.oldStart - 1 + lengthOn('old', hunk));
  const text = linesOf(now)
    .toSpliced(hunk.newStart - 1, lengthOn('new', hunk), restored.join(''))
    .join('');
  // Without its only line that is not ASCII, a file in a legacy encoding reads as UTF-8.
  const isAscii = now.encoding === 'utf8' && !/\P{ASCII}/u.test(now.text);
  const encoding = isAscii && old.encoding === 'latin1' && !now.bom ? old.encoding : now.encoding;
  return encode(text, { ...now, encoding, text: old.text + now.text });
}
