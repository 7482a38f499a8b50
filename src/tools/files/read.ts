import * as z from 'zod/mini';
import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import type { Outcome, Tool, ToolContext } from '../types.ts';
import type { ResolvedPath } from '../workspace.ts';
import { prepareFileAccess } from './place.ts';
import { contentHash, decode, MAX_TEXT } from './text.ts';

const MAX_LINES = 2000;
const MAX_LINE = 2000;

const input = z.object({
  path: z.string(),
  offset: z.optional(z.int().check(z.minimum(0))),
  limit: z.optional(z.int().check(z.minimum(0))),
});
type Input = z.infer<typeof input>;

function page(text: string, first: number, limit: number): string {
  if (text === '') return '[Empty file.]';
  const shown: string[] = [];
  let size = 0;
  let count = 0;
  for (let start = 0; start < text.length; ) {
    const newline = text.indexOf('\n', start);
    const end = newline < 0 ? text.length : newline;
    if (++count >= first && shown.length < limit && size < MAX_TEXT) {
      let line = text.slice(start, text[end - 1] === '\r' ? end - 1 : end);
      if (line.length > MAX_LINE) {
        line = `${line.slice(0, MAX_LINE).toWellFormed()}[${line.length - MAX_LINE} more characters]`;
      }
      shown.push(`${count}\t${line}`);
      size += line.length + 6;
    }
    start = end + 1;
  }
  if (first > count) throw new UserError(`offset ${first} is past the end: the file has ${plural(count, 'line')}.`);
  const last = first + shown.length - 1;
  if (last < count) shown.push(`[Lines ${first}-${last} of ${count}. Go on with offset ${last + 1}.]`);
  return shown.join('\n');
}

async function readFile(
  { path, shown }: ResolvedPath,
  call: Input,
  { workspace, redactor }: ToolContext,
): Promise<Outcome> {
  const bytes = await workspace.read(path);
  if (!bytes) throw new UserError(`${shown} does not exist. Find files with glob.`, 'not_found');
  const saw = { path, stamp: contentHash(bytes) };
  const file = decode(bytes);
  if (!file) return { text: `[${shown} is a binary file of ${plural(bytes.length, 'byte')}.]`, saw };
  const limit = Math.min(call.limit || MAX_LINES, MAX_LINES);
  redactor.learn(path, bytes);
  const text = page(redactor.mask(file.text), call.offset || 1, limit);
  return { text: file.encoding === 'latin1' ? `${text}\n[Not UTF-8: shown as Latin-1.]` : text, saw };
}

export const read: Tool<Input> = {
  name: 'read',
  description: 'Read a text file as numbered lines. For part of it, give offset (first line) and limit (lines).',
  input,
  changes: false,
  async prepare(call, context) {
    const { intent, confirm } = await prepareFileAccess('read', call.path, 'read', context);
    return { intent, execute: async () => readFile(await confirm(), call, context) };
  },
};
