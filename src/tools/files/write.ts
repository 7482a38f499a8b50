import * as z from 'zod/mini';
import { UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import type { Tool } from '../types.ts';
import { changingFile, type Target } from './change.ts';
import { firstGap } from './page.ts';
import { decode, describeEndings, encode, lineAt, lineEnding, withEnding } from './text.ts';

const input = z.object({ path: z.string(), content: z.string() });

function requireAllRead(text: string, { shown, parts, unread }: Target): void {
  if (parts?.length === 0) throw unread();
  const gap = parts && firstGap(text, parts);
  if (!gap) return;
  const { start, end } = gap;
  const [first, last] = [lineAt(text, start), lineAt(text, end - 1)];
  const column = start - text.slice(0, start).lastIndexOf('\n');
  const what = first < last ? `lines ${first}-${last}` : `all of line ${first}`;
  const where = `offset ${first}${column > 1 ? `, column ${column}` : ''}`;
  throw new UserError(
    `Nothing was written: you have not read ${what} of ${shown}, which would be lost. Use edit, or read on with ${where}.`,
    'conflict',
  );
}

export const write: Tool<z.infer<typeof input>> = {
  description:
    'Create a file (and its folders), or replace one that you have read. To change part of a file, use edit.',
  input,
  ...changingFile('write', (call, target) => {
    const { before, shown } = target;
    const file = before ? decode(before) : undefined;
    const old = target.masked(file?.text ?? '');
    if (before?.length) requireAllRead(old.text, target);
    // A model that writes CRLF means it, while LF is what it writes whatever the file has.
    const keepsEndings = !call.content.includes('\r\n');
    const content = old.restore(keepsEndings ? withEnding(call.content, lineEnding(old.text)) : call.content);
    const after = file ? encode(content, { ...file, cr: file.cr && keepsEndings }) : Buffer.from(content);
    return {
      after,
      summary: `${before ? 'Replaced' : 'Created'} ${shown} (${plural(after.length, 'byte')}).`,
      note: file && keepsEndings ? describeEndings({ ...file, text: content }) : undefined,
    };
  }),
};
