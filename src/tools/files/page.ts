import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import type { Span } from '../../protocol/record.ts';
import { MAX_TEXT } from './text.ts';

const MAX_LINES = 2000;
/** Any paragraph fits, while minified code does not fill the page. A line that is asked for alone may. */
const MAX_LINE = 8000;

interface Page {
  /** Numbered. */
  lines: string[];
  /** The stretches of the text that they show. */
  parts: Span[];
  /** The number of lines in the whole text. */
  count: number;
}

/** Lines and columns count from 1. `column` is where the first line begins. */
export function page(text: string, first: number, limit = MAX_LINES, column = 1): Page {
  const lines: string[] = [];
  const parts: Span[] = [];
  let size = 0;
  let count = 0;
  for (let start = 0; start < text.length; ) {
    const newline = text.indexOf('\n', start);
    const next = newline < 0 ? text.length : newline + 1;
    if (++count >= first && lines.length < Math.min(limit, MAX_LINES) && size < MAX_TEXT) {
      const end = newline < 0 ? next : newline - Number(newline > start && text[newline - 1] === '\r');
      const from = count === first ? start + column - 1 : start;
      if (from > end) {
        throw new UserError(`column ${column} is past the end: line ${count} has ${plural(end - start, 'character')}.`);
      }
      const room = count === first && (limit === 1 || column > 1) ? MAX_TEXT : MAX_LINE;
      const to = end - from <= room ? end : from + room - Number(/[\ud800-\udbff]/.test(text.charAt(from + room - 1)));
      const rest = to < end ? `[${end - to} more characters: offset ${count}, column ${to - start + 1}]` : '';
      lines.push(`${count}\t${text.slice(from, to).toWellFormed()}${rest}`);
      size += to - from + 6;
      const earlier = parts.at(-1);
      if (earlier?.end === from) earlier.end = rest ? to : next;
      else parts.push({ start: from, end: rest ? to : next });
    }
    start = next;
  }
  return { lines, parts, count };
}

/** The first stretch of the text that none of the parts covers. */
export function firstGap(text: string, parts: Span[]): Span | undefined {
  let covered = 0;
  for (const { start, end } of parts) {
    if (start > covered) return { start: covered, end: start };
    covered = Math.max(covered, end);
  }
  return covered < text.length ? { start: covered, end: text.length } : undefined;
}
