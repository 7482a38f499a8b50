import type { Agent } from '../protocol/agent.ts';
import type { TraceFilters, TraceHit } from '../protocol/api/traces.ts';
import { argumentsOf } from '../protocol/format.ts';
import type { Entry } from '../protocol/record.ts';
import type { Found, SearchIndex } from '../store/search.ts';
import type { Store } from '../store/store.ts';

const BATCH = { entries: 500, chars: 500_000, deletedAgents: 10 };
const PAGE = 50;
/** After this long a search answers with what it has, and with where to go on. */
const SEARCH_MS = 40;
const AROUND = { before: 40, after: 200 };

const stringsIn = (value: unknown): string[] =>
  typeof value === 'object' && value ? Object.values(value).flatMap(stringsIn) : [String(value)];

/** What a search sees of an entry. A child's result is found in the child's own record. */
function searchable(entry: Entry): string {
  if (entry.removed) return '';
  if (entry.kind === 'call') return [entry.tool, ...stringsIn(argumentsOf(entry.input))].join(' ');
  if (entry.kind === 'ending') return entry.detail ?? '';
  return 'text' in entry ? entry.text : '';
}

const outcomeOf = ({ state }: Agent): string =>
  state === 'completed' || state === 'failed' || state === 'stopped' ? state : 'unfinished';

/** Brings the index one small batch nearer to the records. Returns whether more is left. */
export function indexBatch(store: Store, index: SearchIndex): boolean {
  const batch = (change: number): boolean => {
    // The database is older than the index, so a backup has taken its place.
    if (index.progress > change) index.clear();
    const { progress } = index;
    if (progress === change) return false;
    for (const chatId of store.chats.deletedSince(progress)) {
      const gone = index.agentsOf(chatId, BATCH.deletedAgents);
      for (const id of gone) index.dropAgent(id);
      if (gone.length > 0) return true;
    }

    const texts = new Map<string, { id: number; text: string }[]>();
    let [reached, chars] = [change, 0];
    for (const [at, entry] of store.records.after(progress, BATCH.entries).entries()) {
      const own = texts.get(entry.agentId) ?? [];
      const text = searchable(entry);
      if (text) own.push({ id: entry.id, text });
      texts.set(entry.agentId, own);
      chars += text.length;
      if (chars < BATCH.chars && at + 1 < BATCH.entries) continue;
      reached = entry.id;
      break;
    }
    const rows = [...texts].flatMap(([agentId, own]) => {
      const agent = store.agents.get(agentId);
      const chat = agent && !agent.untraced && agent.state !== 'not_started' && store.chats.get(agent.chatId);
      if (chat) return { number: index.saveAgent(agent, chat.folder, outcomeOf(agent)), own };
      index.dropAgent(agentId);
      return [];
    });
    // Rows that come in order go into one segment.
    for (const { number, own } of rows.sort((a, b) => a.number - b.number)) {
      for (const { id, text } of own) index.addText(number, id, text);
    }
    index.progress = reached;
    return reached < change;
  };
  return index.write(() => store.db.snapshot(batch));
}

/** Each word, and each run of words in quotes. No character is an operator. */
const phrasesOf = (search: string): string[] =>
  (search.replace(/\p{Cc}/gu, ' ').match(/"[^"]*"|[^\s"]+/g) ?? []).filter((phrase) => /[\p{L}\p{N}]/u.test(phrase));

/** The text around the first match. The index stems words, so a word is marked by how it begins. */
function piecesOf(text: string, phrases: string[]): string[] {
  const words = phrases.join(' ').match(/[\p{L}\p{N}]+/gu) ?? [];
  const starts = words.map((word) => word.replace(/(?<=\p{L}{3})(ing|ie[sd]|e[sd]|[sey])$/iu, ''));
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])((?:${starts.join('|')})[\\p{L}\\p{N}]*)`, 'iu');
  const at = Math.max(0, text.search(pattern));
  const start = Math.max(0, at - AROUND.before);
  const shown = text.slice(start, at + AROUND.after).toWellFormed();
  return `${start ? '…' : ''}${shown.replace(/\*\*|`/g, '').replace(/\s+/g, ' ')}`.split(pattern);
}

function hitOf(store: Store, found: Found, phrases: string[]): TraceHit | undefined {
  const agent = store.agents.get(found.id);
  const chat = agent && store.chats.get(agent.chatId);
  if (!chat) return undefined;
  const entry = found.entry ? store.records.get(found.entry) : undefined;
  const match = entry && { entry: entry.id, kind: entry.kind, pieces: piecesOf(searchable(entry), phrases) };
  return { agent, chatTitle: chat.title, match };
}

/** Agents that pass the filters and have the words in one entry, newest first. */
export function explore(
  store: Store,
  index: SearchIndex,
  { search = '', before = Number.MAX_SAFE_INTEGER, ...filters }: TraceFilters & { search?: string; before?: number },
): { hits: TraceHit[]; next?: number } {
  const phrases = phrasesOf(search);
  const deadline = performance.now() + SEARCH_MS;
  const hits: TraceHit[] = [];
  // The filters and the words take turns, each skipping what the other has ruled out.
  do {
    const agent = index.agentBefore(before, filters);
    const match = agent && (phrases.length > 0 ? index.matchUpTo(agent.number, phrases) : agent);
    if (!match) return { hits };
    if (match.number < agent.number) before = match.number + 1;
    else {
      const hit = hitOf(store, { ...agent, ...match }, phrases);
      if (hit) hits.push(hit);
      before = agent.number;
    }
  } while (hits.length < PAGE && performance.now() < deadline);
  return { hits, next: before };
}
