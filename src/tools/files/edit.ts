import * as z from 'zod/mini';
import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import { withCpuTimeout } from '../cpu-timeout.ts';
import { MaskedFile } from '../secrets/masked-file.ts';
import type { Tool } from '../types.ts';
import { changingFile } from './change.ts';
import { checkSize, decode, encode, lineEnding, withEnding } from './text.ts';

const input = z.object({ path: z.string(), old: z.string(), new: z.string(), all: z.optional(z.boolean()) });

/** Only a large file can take long enough to be worth a timer. */
const SMALL = 50_000;
const MATCHING_SECONDS = 10;

const lineAt = (text: string, index: number): number => text.slice(0, index).split('\n').length;

function occurrences(text: string, part: string, step: number): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + step)) found.push(at);
  return found;
}

/** The likeliest reason that `old` is not in the text. */
function hint(text: string, old: string): string {
  if (/^\d+\t/.test(old)) return 'Leave out the line numbers that read adds.';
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
function replaceIn(file: MaskedFile, call: z.infer<typeof input>, shown: string): { text: string; summary: string } {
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
  let edited = '';
  let end = 0;
  for (const at of found) {
    const start = original(at);
    edited += file.realSlice(end, start);
    end = original(at + old.length);
    edited += file.restore(withEnding(call.new, lineEnding(text.slice(start, end)) ?? usual), start, end);
  }
  const summary = found.length > 1 ? `in ${plural(found.length, 'place')}` : `at line ${lineAt(plain, first)}`;
  return { text: edited + file.realSlice(end), summary };
}

export const edit: Tool<z.infer<typeof input>> = {
  description:
    'Replace old with new in a file that you have read. old must match exactly, without line numbers, and only once unless all is set.',
  input,
  ...changingFile('edit', (call, before, shown, redactor) => {
    if (!before) throw new UserError(`${shown} does not exist. Create it with write.`, 'not_found');
    if (call.old === '') throw new UserError('old is empty. Give the text to replace, or use write.');
    const file = decode(before);
    if (!file) throw new UserError(`${shown} is a binary file, which edit cannot change.`);
    const masked = new MaskedFile(shown, file.text, redactor);
    // A model may quote what it wrote itself, though it is now shown masked.
    const old = masked.text.includes(call.old) ? call.old : redactor.mask(call.old);
    const replace = () => replaceIn(masked, { ...call, old }, shown);
    const tooSlow = `${shown} repeats itself too much to find old in it. Use a command.`;
    const { text, summary } =
      file.text.length <= SMALL ? replace() : withCpuTimeout(replace, tooSlow, MATCHING_SECONDS);
    return { after: encode(text, file), text: `Edited ${shown} ${summary}.`, isShownByInput: !call.all };
  }),
};
