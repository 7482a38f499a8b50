// The feed for those who follow one chat from start to end: `--json`, the library and the terminal.
import type { Agent } from '../../protocol/agent.ts';
import type { Approval } from '../../protocol/chat.ts';
import type { ChatUpdate, Delta } from '../../protocol/events.ts';
import type { Draft, Entry } from '../../protocol/record.ts';
import type { Commit, Store } from '../../store/store.ts';
import type { App } from '../types.ts';
import type { Feed } from './watch.ts';

const ENTRIES_PER_READ = 200;

type Stored = Pick<Commit, 'entries' | 'approvals'> & { agents: Agent[] };

/** What a chat's reader has been told of each block that is still being written. */
class Deltas {
  readonly #told = { text: new Map<string, string>(), thought: new Map<string, string>() };

  /** What takes the reader from the draft that it has to this one. A masked key can change text that was told. */
  upTo(agentId: string, { kind, text }: Draft): Delta[] {
    const told = this.#told[kind].get(agentId) ?? '';
    this.#told[kind].set(agentId, text);
    if (text === told) return [];
    let offset = text.startsWith(told) ? told.length : 0;
    while (offset < told.length && told[offset] === text[offset]) offset++;
    return [{ kind: 'delta', agentId, block: kind, offset, text: text.slice(offset) }];
  }

  /** A finished block comes after the rest of its deltas, so that they add up to it. */
  before(entry: Entry): Delta[] {
    if (entry.kind === 'step' || entry.kind === 'ending') {
      for (const told of Object.values(this.#told)) told.delete(entry.agentId);
    }
    if (entry.kind !== 'text' && entry.kind !== 'thought') return [];
    const rest = this.upTo(entry.agentId, entry);
    this.#told[entry.kind].delete(entry.agentId);
    return rest;
  }
}

/**
 * A chat's agents, entries and approvals after the change number `cursor`. Unlisted agents are left out, since their
 * parent speaks for them. The approvals include those of the chats that this one has started, which nobody else follows.
 *
 * A reader that keeps up is served from each commit, with no query. Otherwise the same comes from the store.
 */
export class ChatFeed implements Feed<ChatUpdate> {
  behind = false;
  readonly draftGrew?: (agentId: string) => boolean;
  readonly #store: Store;
  readonly #listed: Set<string>;
  /** Questions that were open at the start, by id. Each is told once its agent waits for it. */
  readonly #leftOpen: Map<string, Approval>;
  readonly #deltas: Deltas | undefined;
  /** The agents whose drafts may have grown since the last read. */
  readonly #grown: Set<string>;
  /** While the reader is behind, its entries lag its agents and approvals. */
  #entryCursor: number;
  #rowCursor: number;

  constructor(
    private readonly app: Pick<App, 'store' | 'draft'>,
    private readonly chatId: string,
    cursor: number,
    { deltas = false } = {},
  ) {
    this.#store = app.store;
    this.#entryCursor = cursor;
    this.#rowCursor = cursor;
    this.#listed = new Set(app.store.agents.inChat(chatId).map(({ id }) => id));
    this.#leftOpen = new Map(app.store.approvals.pending(chatId).map((approval) => [approval.id, approval]));
    this.#grown = new Set(deltas ? this.#listed : []);
    if (!deltas) return;
    this.#deltas = new Deltas();
    this.draftGrew = (agentId) => {
      if (this.#listed.has(agentId)) this.#grown.add(agentId);
      return this.#listed.has(agentId);
    };
  }

  read(commit?: Commit): ChatUpdate | undefined {
    const isNext = commit && !this.behind && commit.after === this.#rowCursor;
    const stored = isNext ? this.#fromCommit(commit) : this.#store.db.snapshot((change) => this.#fromStore(change));
    const update: ChatUpdate = {
      agents: stored.agents,
      entries: this.#withDeltas(stored.entries),
      approvals: this.#withLeftOpen(stored.approvals.filter(({ chatId }) => this.#isOwnOrStarted(chatId))),
      behind: this.behind,
    };
    return update.agents.length || update.entries.length || update.approvals.length ? update : undefined;
  }

  #fromCommit(commit: Commit): Stored {
    const agents = [...commit.agents].filter(({ chatId, unlisted }) => chatId === this.chatId && !unlisted);
    for (const { id } of agents) this.#listed.add(id);
    this.#entryCursor = commit.change;
    this.#rowCursor = commit.change;
    const entries = commit.entries.filter(({ agentId }) => this.#listed.has(agentId));
    return { agents, entries, approvals: commit.approvals };
  }

  #fromStore(change: number): Stored {
    if (change === this.#entryCursor) return { agents: [], entries: [], approvals: [] };
    const agents = this.#store.agents.inChat(this.chatId, this.#rowCursor);
    for (const { id } of agents) this.#listed.add(id);
    const entries = this.#store.records.inChat(this.chatId, this.#entryCursor, ENTRIES_PER_READ + 1);
    const approvals = this.#store.approvals.changedSince(this.#rowCursor);
    const [unread] = entries.splice(ENTRIES_PER_READ);
    this.behind = unread !== undefined;
    this.#entryCursor = unread ? unread.id - 1 : change;
    this.#rowCursor = change;
    return { agents, entries, approvals };
  }

  #withDeltas(entries: Entry[]): (Entry | Delta)[] {
    const deltas = this.#deltas;
    if (!deltas) return entries;
    const all = entries.flatMap((entry) => [...deltas.before(entry), entry]);
    // A draft follows the last entry, so it waits until the reader has that.
    if (this.behind) return all;
    for (const agentId of this.#grown) {
      const draft = this.app.draft(agentId);
      if (draft) all.push(...deltas.upTo(agentId, draft));
    }
    this.#grown.clear();
    return all;
  }

  #isOwnOrStarted(chatId: string): boolean {
    return chatId === this.chatId || this.#store.chats.get(chatId)?.starter?.id === this.chatId;
  }

  #withLeftOpen(changed: Approval[]): Approval[] {
    for (const { id } of changed) this.#leftOpen.delete(id);
    const waits = ({ agentId }: Approval): boolean => this.#store.agents.get(agentId)?.reason === 'approval';
    const askedAgain = [...this.#leftOpen.values()].filter(waits);
    for (const { id } of askedAgain) this.#leftOpen.delete(id);
    return [...askedAgain, ...changed];
  }
}
