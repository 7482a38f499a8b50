import * as z from 'zod/mini';
import { plural } from '../../protocol/format.ts';
import { MaskedFile } from '../secrets/masked-file.ts';
import type { Tool } from '../types.ts';
import { changingFile } from './change.ts';
import { decode, encode, lineEnding, withEnding } from './text.ts';

const input = z.object({ path: z.string(), content: z.string() });

export const write: Tool<z.infer<typeof input>> = {
  description:
    'Create a file (and its folders), or replace one that you have read. To change part of a file, use edit.',
  input,
  ...changingFile('write', (call, before, shown, redactor) => {
    const file = before && decode(before);
    const old = file?.text ?? '';
    const content = new MaskedFile(shown, old, redactor).restore(withEnding(call.content, lineEnding(old)));
    const after = file ? encode(content, file) : Buffer.from(content);
    return { after, text: `${before ? 'Replaced' : 'Created'} ${shown} (${plural(after.length, 'byte')}).` };
  }),
};
