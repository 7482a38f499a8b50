import type { Layout } from './layout.ts';

/** What a row with no value can be made of. */
const NO_VALUE = /[\s",;|`]/;

/**
 * Counts the lines outside quotes, and those of them that hold a value, many times faster than the parser reads them.
 * Gives the count after each chunk.
 */
export async function* countLines(text: AsyncIterable<string>, { delimiter, ltrim }: Layout) {
  let lines = 0;
  let filled = 0;
  let isFilled = false;
  let isQuoted = false;
  let canQuote = true;
  for await (const chunk of text) {
    for (let at = 0; at < chunk.length; at++) {
      const char = chunk.charAt(at);
      if (char === '"' && (isQuoted || canQuote)) {
        // Two quotes in a quoted cell close it and open it again.
        isQuoted = !isQuoted;
        canQuote = true;
      } else if (!isQuoted && (char === '\n' || char === '\r')) {
        if (char === '\n') lines++;
        isFilled = false;
        canQuote = true;
      } else {
        if (!isFilled && char !== delimiter && !NO_VALUE.test(char)) {
          isFilled = true;
          filled++;
        }
        canQuote = char === delimiter || (canQuote && (char === '\uFEFF' || (ltrim && char === ' ')));
      }
    }
    yield { lines, filled };
  }
}
