import * as z from 'zod/mini';
import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import type { Span } from '../../protocol/record.ts';
import { withCpuTimeout } from '../cpu-timeout.ts';
import type { MaskedFile } from '../secrets/masked-file.ts';
import type { Tool } from '../types.ts';
import { changingFile, type Target } from './change.ts';
import { page } from './page.ts';
import { checkSize, decode, encode, lineAt, lineEnding, type TextFile, withEnding } from './text.ts';

const input = z.object({ path: z.string(), old: z.string(), new: z.string(), all: z.optional(z.boolean()) });

/** Only a large file can take long enough to be worth a timer. */
const SMALL = 50_000;
const MATCHING_SECONDS = 10;

const LINES_AROUND = 3;
const MAX_AROUND_CHARS = 2000;
const ENDING = /^(\r\n|\n|\r)$/;

interface Replaced {
  text: string;
  /** Each stretch that was replaced, with the length of what took its place. */
  splices: (Span & { length: number })[];
}

function occurrences(text: string, part: string, step: number): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + step)) found.push(at);
  return found;
}

/** The likeliest reason that `old` is not in the text. */
function hint(text: string, old: string): string {
  if (/^\d+\t/.test(old)) return 'Leave out the line numbers that read adds.';
  if (text.normalize().includes(old.normalize())) {
    return 'It differs only in Unicode form: one has accents as separate characters. Quote text with no accent, or use write.';
  }
  const squeeze = (line: string) => line.replace(/\s+/g, '');
  const lines = text.split('\n').map(squeeze);
  const wanted = old.trim().split('\n');
  const absent = wanted.slice(0, 200).find((line) => !lines.some((each) => each.includes(squeeze(line))));
  if (absent !== undefined) return `No line has ${JSON.stringify(absent.trim().slice(0, 120))}.`;
  const at = lines.findIndex((_, start) => wanted.every((line, n) => lines[start + n]?.includes(squeeze(line))));
  return at < 0 ? 'Its lines are there, but not together.' : `It differs only in whitespace from line ${at + 1} on.`;
}

/** Turns rising offsets in the text without its CRs into offsets in the text itself. */
function offsetsInto(text: string): (offset: number) => number {
  let skipped = 0;
  let next = text.indexOf('\r\n');
  return (offset) => {
    for (; next >= 0 && next < offset + skipped; skipped++) next = text.indexOf('\r\n', next + 2);
    return offset + skipped;
  };
}

/** Matches whatever the line endings are, and leaves every byte outside the matches as it was. */
function replaceIn(file: MaskedFile, call: z.infer<typeof input>, shown: string): Replaced {
  const { text } = file;
  const plain = withEnding(text, '\n');
  const old = withEnding(call.old, '\n');
  const startInText = offsetsInto(text);
  const endInText = offsetsInto(text);
  // A mask has its secret's name in it, which is no part of the file.
  const cutsMask = (at: number) => file.isInsideMask(startInText(at)) || file.isInsideMask(endInText(at + old.length));
  const found = occurrences(plain, old, call.all ? old.length : 1).filter((at) => !cutsMask(at));
  const [first] = found;
  if (first === undefined) throw new UserError(`old is not in ${shown}. ${hint(plain, old)} Copy the text exactly.`);
  if (found.length > 1 && !call.all) {
    const lines = found.slice(0, 10).map((at) => lineAt(plain, at));
    throw new UserError(
      `old occurs ${found.length} times in ${shown} (lines ${lines.join(', ')}). Add text around it, or set all.`,
    );
  }
  checkSize(plain.length + found.length * (call.new.length - old.length));
  const usual = lineEnding(text);
  const original = offsetsInto(text);
  const splices: Replaced['splices'] = [];
  let edited = '';
  let end = 0;
  for (const at of found) {
    const start = original(at);
    edited += file.realSlice(end, start);
    end = original(at + old.length);
    const inserted = withEnding(call.new, lineEnding(text.slice(start, end)) ?? usual);
    edited += file.restore(inserted, start, end);
    splices.push({ start, end, length: inserted.length });
  }
  return { text: edited + file.realSlice(end), splices };
}

/** Where the parts that the agent has read lie after the change. */
function moveParts(parts: Span[], splices: Replaced['splices']): Span[] {
  const move = (offset: number): number =>
    splices.reduce((moved, { start, end, length }) => (end <= offset ? moved + length - (end - start) : moved), offset);
  return parts.map(({ start, end }) => ({ start: move(start), end: move(end) }));
}

/** Lets an agent that has not read the place see that it was the right one. */
function linesAround(text: string, line: number, inserted: string): string {
  const first = Math.max(1, line - LINES_AROUND);
  const shown = page(text, first, line - first + inserted.split('\n').length + LINES_AROUND).lines.join('\n');
  return `\n${shown.length > MAX_AROUND_CHARS ? `${shown.slice(0, MAX_AROUND_CHARS).toWellFormed()}…` : shown}`;
}

/** Any other edit takes one line ending for another, so this is the way to change them. */
function convertEndings(file: TextFile, ending: string, { shown, parts }: Target) {
  const name = ending.replace('\r', 'CR').replace('\n', 'LF');
  const after = encode(withEnding(file.text, ending), { ...file, cr: false });
  return { after, summary: `The lines of ${shown} now end in ${name}.`, parts: parts && [] };
}

export const edit: Tool<z.infer<typeof input>> = {
  description:
    'Replace old with new in a file. old must match exactly, without line numbers, and only once unless all is set. No read is needed first, except with all.',
  input,
  ...changingFile('edit', (call, target) => {
    const { before, shown, parts } = target;
    if (!before) throw new UserError(`${shown} does not exist. Create it with write.`, 'not_found');
    if (call.old === '') throw new UserError('old is empty. Give the text to replace, or use write.');
    const file = decode(before);
    if (!file) throw new UserError(`${shown} is a binary file, which edit cannot change.`);
    if (call.all && ENDING.test(call.old) && ENDING.test(call.new)) return convertEndings(file, call.new, target);
    const masked = target.masked(file.text);
    // A model may quote what it wrote itself, though it is now shown masked.
    const old = masked.text.includes(call.old) ? call.old : target.masked(call.old).text;
    const replace = () => replaceIn(masked, { ...call, old }, shown);
    const tooSlow = `${shown} repeats itself too much to find old in it. Use a command.`;
    const { text, splices } =
      file.text.length <= SMALL ? replace() : withCpuTimeout(replace, tooSlow, MATCHING_SECONDS);
    const change = { after: encode(text, file), parts: parts && moveParts(parts, splices) };
    if (splices.length > 1) {
      if (parts?.length === 0) throw target.unread();
      return { ...change, summary: `Edited ${shown} in ${plural(splices.length, 'place')}.` };
    }
    const at = splices[0]?.start ?? 0;
    const line = lineAt(masked.text, at);
    const isRead = parts?.some(({ start, end }) => start <= at && at < end) ?? true;
    const around = isRead ? '' : linesAround(target.masked(text).text, line, call.new);
    return { ...change, summary: `Edited ${shown} at line ${line}.${around}` };
  }),
};
