// A listing needs only each skill's front matter, and decoding their whole text would double the time that it takes.
import { closeSync, openSync, readSync } from 'node:fs';
import { cachedLoader, decode } from '../../settings/files.ts';
import { type PromptDocument, parseDocument, readDocument } from './prompt-files/document.ts';

const FENCE = Buffer.from('\n---\n');
/** What begins a command, and what only `decode` reads rightly. */
const NEEDS_BODY = ['!`', '```!', '\0', '\r'].map((text) => Buffer.from(text));
const scratch = Buffer.allocUnsafeSlow(256 * 1024);

/** Undefined where the body matters too: it may hold a command, or the description. */
function parseOpening(bytes: Buffer): PromptDocument | undefined {
  const end = bytes.indexOf(FENCE);
  if (end < 0 || NEEDS_BODY.some((mark) => bytes.includes(mark))) return undefined;
  const { fields, body } = parseDocument(bytes.toString('utf8', 0, end + FENCE.length));
  return fields.has('description') && !body ? { fields, body, isOpening: true } : undefined;
}

/** A skill's fields, with its body only where a listing or a survey needs it. */
export const readOpening = cachedLoader((path, stats) => {
  if (!stats.isFile() || stats.size > scratch.length) return readDocument(path);
  const descriptor = openSync(path, 'r');
  try {
    const bytes = scratch.subarray(0, readSync(descriptor, scratch));
    return parseOpening(bytes) ?? parseDocument(decode(bytes));
  } finally {
    closeSync(descriptor);
  }
});
