import type { Draft, EntryBody } from '../../protocol/record.ts';
import { maskAnswer, maskKeys, maskKeysIn, openKeyLength, realKeys } from '../../tools/secrets.ts';

/** So much of what could begin a key is shown at once, or ordinary words would lose their last letter. */
const SHOWN_CHARS = 3;

/** A draft as it may be shown: an end that could become a key is held back until more has come. */
export function maskedDraft(draft: Draft, keys: string[]): Draft {
  const text = maskKeys(draft.text, keys);
  const held = Math.max(0, openKeyLength(text, realKeys(keys)) - SHOWN_CHARS);
  return { kind: draft.kind, text: text.slice(0, text.length - held) };
}

/** The entry with no key in it, whatever brought one: a tool, an error, a setting or the model's own words. */
export function masked(body: EntryBody, keys: string[]): EntryBody {
  switch (body.kind) {
    case 'message':
      return { ...body, text: maskKeys(body.text, keys) };
    case 'result':
      return { ...body, text: maskKeys(body.text, keys), ...(body.diff && { diff: maskKeysIn(body.diff, keys) }) };
    case 'text':
      // A stop or a broken stream may have cut it in the middle of a key.
      return { ...body, text: maskAnswer(body.text, keys) };
    case 'thought': {
      const text = maskAnswer(body.text, keys);
      // Changed reasoning no longer matches its signature, and the provider's own copy may hold the key too.
      return text === body.text ? body : { kind: 'thought', text };
    }
    case 'call':
      return { ...body, input: maskKeys(body.input, keys) };
    case 'note':
    case 'epoch':
      return maskKeysIn(body, keys);
    default:
      return body;
  }
}
