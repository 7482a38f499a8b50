import type { TraceFilters, TraceHit } from '../protocol/api/traces.ts';
import type { Found, SearchIndex } from '../store/search.ts';
import type { Store } from '../store/store.ts';
import { searchable } from './indexer.ts';

const PAGE = 50;
/** After this long a search answers with what it has, and with where to go on. */
const SEARCH_MS = 40;
const AROUND = { before: 40, after: 200 };

/** Each word, and each run of words in quotes. No character is an operator. */
const parseSearch = (search: string): string[] =>
  (search.replace(/\p{Cc}/gu, ' ').match(/"[^"]*"|[^\s"]+/g) ?? []).filter((phrase) => /[\p{L}\p{N}]/u.test(phrase));

/** The pieces around the longest match: a phrase rather than a word, and a rare word rather than "the". */
function toExcerpt(pieces: string[]): string[] {
  const lengths = pieces.map((piece, at) => (at % 2 ? piece.length : 0));
  const longest = lengths.indexOf(lengths.reduce((a, b) => Math.max(a, b)));
  const from = Math.max(0, pieces.slice(0, longest).join('').length - AROUND.before);
  const to = from + AROUND.before + AROUND.after;
  const excerpt = [from > 0 ? '…' : ''];
  let start = 0;
  for (const [at, piece] of pieces.entries()) {
    const shown = piece.slice(Math.max(0, from - start), Math.max(0, to - start)).toWellFormed();
    start += piece.length;
    if (shown && at % 2) excerpt.push(shown, '');
    else excerpt[excerpt.length - 1] += shown;
  }
  return excerpt.map((piece) => piece.replace(/\*\*|`/g, '').replace(/\s+/g, ' '));
}

function toHit(store: Store, index: SearchIndex, found: Found, phrases: string[]): TraceHit | undefined {
  const agent = store.agents.get(found.id);
  const chat = agent && store.chats.get(agent.chatId);
  if (!chat) return undefined;
  const entry = found.entry ? store.records.get(found.entry) : undefined;
  if (!entry) return { agent, chatTitle: chat.title };
  const pieces = toExcerpt(index.mark(searchable(entry, agent.id), phrases));
  return { agent, chatTitle: chat.title, match: { entry: entry.id, kind: entry.kind, pieces } };
}

/** Agents that pass the filters and have the words in one entry, newest first. */
export function explore(
  store: Store,
  index: SearchIndex,
  { search = '', before = Number.MAX_SAFE_INTEGER, ...filters }: TraceFilters & { search?: string; before?: number },
): { hits: TraceHit[]; next?: number } {
  const phrases = parseSearch(search);
  const deadline = performance.now() + SEARCH_MS;
  const hits: TraceHit[] = [];
  // The filters and the words take turns, each skipping what the other has ruled out.
  do {
    const agent = index.agentBefore(before, filters);
    const match = agent && (phrases.length > 0 ? index.matchUpTo(agent.number, phrases) : agent);
    if (!match) return { hits };
    if (match.number < agent.number) before = match.number + 1;
    else {
      const hit = toHit(store, index, { ...agent, ...match }, phrases);
      if (hit) hits.push(hit);
      before = agent.number;
    }
  } while (hits.length < PAGE && performance.now() < deadline);
  return { hits, next: before };
}
