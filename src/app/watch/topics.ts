// The feed for a page, which watches many topics at once and changes them as it goes.

import type { Frame, HomeUpdate, RecordUpdate, Topic, TreeUpdate, Update } from '../../protocol/api/stream.ts';
import { PAGE_CHATS } from '../../protocol/api/views.ts';
import type { Draft } from '../../protocol/record.ts';
import type { App } from '../types.ts';
import { readPage } from './pages.ts';
import type { Feed } from './watch.ts';

/** Call it inside a snapshot. It gives what has changed since its last call, if anything; its first call always gives. */
type TopicReader = (change: number) => Update | undefined;

/** Tells whether a value differs from the last one under its key, for what changes without a change number. */
function changeDetector(): (key: string, value: unknown) => boolean {
  const sent = new Map<string, string>();
  return (key, value) => {
    const json = JSON.stringify(value);
    if (sent.get(key) === json) return false;
    sent.set(key, json);
    return true;
  };
}

function homeReader({ store }: App, cursor: number): TopicReader {
  const isNew = changeDetector();
  return (change): HomeUpdate | undefined => {
    const changed = cursor ? store.chats.changedSince(cursor) : store.chats.list({ limit: PAGE_CHATS });
    const chats = [...changed, ...store.chats.held()].filter((chat) => isNew(chat.id, chat));
    const approvals = cursor ? store.approvals.changedSince(cursor) : store.approvals.pending();
    cursor = change;
    const first = isNew('', true);
    return first || chats.length || approvals.length ? { topic: 'home', chats, approvals } : undefined;
  };
}

function treeReader({ store }: App, id: string, cursor: number): TopicReader {
  const isNew = changeDetector();
  return (change): TreeUpdate | undefined => {
    const chat = store.chats.get(id) ?? null;
    // Live agents read as interrupted when their holder goes, and as live when one comes, with no change of their own.
    const affected = isNew('held', Boolean(chat?.holder))
      ? store.agents.unfinished(id).filter(({ unlisted }) => !unlisted)
      : [];
    const agents = [...new Map([...store.agents.inChat(id, cursor), ...affected].map((one) => [one.id, one])).values()];
    const jobs = store.processes.jobs(id, cursor);
    cursor = change;
    if (isNew('chat', chat)) return { topic: `tree:${id}`, chat, agents, jobs };
    return agents.length || jobs.length ? { topic: `tree:${id}`, agents, jobs } : undefined;
  };
}

function draftChange(sent: Draft | null | undefined, now: Draft | null): Pick<RecordUpdate, 'draft' | 'delta'> {
  if (!sent || sent.kind !== now?.kind || !now.text.startsWith(sent.text)) return sent === now ? {} : { draft: now };
  return now.text === sent.text ? {} : { delta: now.text.slice(sent.text.length) };
}

function recordReader(app: App, id: string, cursor: number, onBehind: () => void): TopicReader {
  const isNew = changeDetector();
  let sent: Draft | null | undefined;
  /** The change number at which there was nothing more to read. */
  let drained: number | undefined;
  return (change): RecordUpdate | undefined => {
    const after = cursor;
    const agent = drained === change ? undefined : app.store.agents.get(id);
    const { entries = [], more = false } = agent ? readPage(app.store, agent, { after }) : {};
    cursor = entries.at(-1)?.id ?? cursor;
    if (more) onBehind();
    else drained = change;

    const mail = app.store.records.letters(id);
    const draft = more ? null : (app.draft(id) ?? null);
    const rest = { ...draftChange(sent, draft), ...(isNew('mail', mail) && { mail }) };
    sent = draft;
    return entries.length || Object.keys(rest).length ? { topic: `record:${id}`, after, entries, ...rest } : undefined;
  };
}

/** Each read gives a frame, even an empty one, that shows all its topics as of one moment. */
export class TopicsFeed implements Feed<Frame> {
  behind = false;
  readonly #readers = new Map<Topic, TopicReader>();

  constructor(private readonly app: App) {}

  get size(): number {
    return this.#readers.size;
  }

  /** `cursor` is the change number up to which the reader has the topic. */
  add(topic: Topic, cursor: number): void {
    this.#readers.set(topic, this.#readerFor(topic, cursor));
  }

  remove(topic: Topic): void {
    this.#readers.delete(topic);
  }

  read(): Frame {
    this.behind = false;
    return this.app.store.db.snapshot((change) => {
      return { change, updates: [...this.#readers.values()].flatMap((read) => read(change) ?? []) };
    });
  }

  draftGrew(agentId: string): boolean {
    return this.#readers.has(`record:${agentId}`);
  }

  #readerFor(topic: Topic, cursor: number): TopicReader {
    if (topic === 'home') return homeReader(this.app, cursor);
    const id = topic.slice(topic.indexOf(':') + 1);
    if (topic.startsWith('tree:')) return treeReader(this.app, id, cursor);
    return recordReader(this.app, id, cursor, () => {
      this.behind = true;
    });
  }
}
