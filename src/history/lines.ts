import { diffArrays } from 'diff';
import { decode } from '../tools/files/text.ts';

/** Past this many changed lines a diff takes long, so lines are matched by their text alone. */
const MOST_CHANGES = 2000;

/** A version of a file, with who wrote each of its lines. */
export interface Annotated<Author> {
  lines: string[];
  authors: (Author | undefined)[];
}

export const splitLines = (text: string): string[] => (text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/));

/** None for a file that is missing, or is not text. */
export const linesIn = (content: Buffer | null | undefined): string[] =>
  splitLines((content && decode(content)?.text) ?? '');

/** How many lines two versions share at their start, and how many more at their end. Most edits change little else. */
export function sharedEnds(before: string[], after: string[]): { head: number; tail: number } {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  return { head, tail };
}

/** The next version: lines that stay keep their authors, and `authorOf` names that of each new line. */
export function carry<Author>(
  from: Annotated<Author>,
  lines: string[],
  authorOf: (index: number) => Author | undefined = () => undefined,
): Annotated<Author> {
  const { head, tail } = sharedEnds(from.lines, lines);
  const middle = (all: string[]): string[] => all.slice(head, all.length - tail);
  const changes = diffArrays(middle(from.lines), middle(lines), { maxEditLength: MOST_CHANGES });
  if (!changes) {
    const known = new Map(from.lines.map((text, index) => [text, from.authors[index]]));
    return { lines, authors: lines.map((text, index) => (known.has(text) ? known.get(text) : authorOf(index))) };
  }
  const authors = from.authors.slice(0, head);
  let old = head;
  for (const { count, added, removed } of changes) {
    for (let line = 0; line < count && !removed; line++) {
      authors.push(added ? authorOf(authors.length) : from.authors[old + line]);
    }
    if (!added) old += count;
  }
  return { lines, authors: authors.concat(from.authors.slice(old)) };
}
