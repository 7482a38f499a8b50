import type { EntryBody } from '../../protocol/record.ts';
import { maskKeys, maskKeysIn } from '../../tools/secrets.ts';

/** The entry with no key in it, whatever brought one: a tool, an error, a setting or the model's own words. */
export function masked(body: EntryBody, keys: string[]): EntryBody {
  switch (body.kind) {
    case 'message':
    case 'result':
    case 'text':
      return { ...body, text: maskKeys(body.text, keys) };
    case 'thought': {
      const text = maskKeys(body.text, keys);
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
