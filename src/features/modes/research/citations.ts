import { unescape as decoded } from 'node:querystring';
import { Lexer, type Token, walkTokens } from 'marked';
import { clip } from '../../../protocol/format.ts';
import { BARE_CITATION, type Source } from '../../../protocol/modes.ts';

/** What raw HTML links to or spells out. */
const HTML_TARGETS = /(?<=\bhref=["'])[^"'#][^"']*|https?:\/\/[^\s"'<>)]*[^\s"'<>).,;:]/gi;

/** A citation may point at a part of its source, and spell its address another way. */
function normaliseSource(target: string): string {
  if (/^https?:/i.test(target) && URL.canParse(target)) return decoded(new URL(target).href.replace(/\/?(#.*)?$/, ''));
  return decoded(target).replace(/^\.\/|#[^/]*$|:\d+(?:[-:]\d+)?$/g, '');
}

/** The strings of a JSON value, at any depth. */
export function textsIn(json: string): string[] {
  const texts: string[] = [];
  JSON.parse(json, (_, value: unknown) => typeof value === 'string' && texts.push(value));
  return texts;
}

/**
 * Holds each link and each number in brackets, outside code, against the ledger. The texts of a JSON report need cite
 * nothing, since its schema may leave no room for that.
 */
export function checkCitations(report: string | string[], ledger: Source[]): { sources: Source[]; problems: string[] } {
  const known = ledger.map(({ target }) => normaliseSource(target));
  const cited = new Set<number>();
  const problems = new Set<string>();
  const inLinks = new Set<Token>();
  const tokens = [report].flat().flatMap((text) => new Lexer({ gfm: true }).lex(text));
  walkTokens(tokens, (token) => {
    if (token.type === 'link' && !token.href.startsWith('mailto:') && !token.href.startsWith('#')) {
      for (const part of token.tokens ?? []) inLinks.add(part);
      const target = normaliseSource(token.href);
      const number = /^\[?\^?(\d{1,3})\]?$/.exec(token.text)?.[1];
      const index = number ? Number(number) - 1 : known.indexOf(target);
      if (known[index] === target) cited.add(index);
      else
        problems.add(
          `${clip(token.raw, 200)} ${known.includes(target) ? 'has the wrong number' : 'was never opened'}.`,
        );
    } else if (token.type === 'html' || (token.type === 'text' && !token.tokens && !inLinks.has(token))) {
      for (const [target] of token.type === 'html' ? token.raw.matchAll(HTML_TARGETS) : []) {
        const index = known.indexOf(normaliseSource(target));
        if (index >= 0) cited.add(index);
        else problems.add(`${clip(target, 200)} was never opened.`);
      }
      for (const [, numbers = ''] of token.raw.matchAll(BARE_CITATION)) {
        for (const number of numbers.split(/\D+/).map(Number)) {
          if (known[number - 1]) cited.add(number - 1);
          else problems.add(`[${number}] is not in the ledger.`);
        }
      }
    }
  });
  const mustCite = typeof report === 'string' && ledger.length > 0;
  if (mustCite && cited.size + problems.size === 0) problems.add('It cites no source.');
  const sources = ledger.map((source, index): Source => (cited.has(index) ? { ...source, cited: true } : source));
  return { sources, problems: [...problems] };
}
