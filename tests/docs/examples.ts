import { readFileSync } from 'node:fs';
import { marked } from 'marked';

/** The first block of code beneath a heading of the manual. */
export function exampleIn(page, heading) {
  const tokens = marked.lexer(readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), 'utf8'));
  const start = tokens.findIndex(({ type, text }) => type === 'heading' && text === heading);
  if (start < 0) throw new Error(`docs/${page}.md has no heading "${heading}".`);
  return tokens.slice(start).find(({ type }) => type === 'code').text;
}
