// A feed reads one topic from its cursor on. Nothing is queued for a reader, so it can never miss a change.
import type { App } from '../../app/types.ts';
import type { HomeUpdate, RecordUpdate, Topic, TreeUpdate, Update } from '../../protocol/api/stream.ts';
import { PAGE_CHATS } from '../../protocol/api/views.ts';
import type { Draft } from '../../protocol/record.ts';
import { readPage } from '../entries.ts';

/** Call it inside a snapshot. It gives what has changed since its last call, if anything; its first call always gives. */
export type Feed = (change: number) => Update | undefined;

/** Tells whether a value differs from the last one under its key, for what changes without a change number. */
function noveltyCheck(): (key: string, value: unknown) => boolean {
  const sent = new Map<string, string>();
  return (key, value) => {
    const json = JSON.stringify(value);
    if (sent.get(key) === json) return false;
    sent.set(key, json);
    return true;
  };
}

function homeFeed({ store }: App, cursor: number): Feed {
  const isNew = noveltyCheck();
  return (change): HomeUpdate | undefined => {
    const changed = cursor ? store.chats.changedSince(cursor) : store.chats.list({ limit: PAGE_CHATS });
    const chats = [...changed, ...store.chats.held()].filter((chat) => isNew(chat.id, chat));
    const approvals = cursor ? store.approvals.changedSince(cursor) : store.approvals.pending();
    cursor = change;
    const first = isNew('', true);
    return first || chats.length || approvals.length ? { topic: 'home', chats, approvals } : undefined;
  };
}

function treeFeed({ store }: App, id: string, cursor: number): Feed {
  const isNew = noveltyCheck();
  return (change): TreeUpdate | undefined => {
    const chat = store.chats.get(id) ?? null;
    // Live agents read as interrupted when their holder goes, and as live when one comes, with no change of their own.
    const turned = isNew('held', Boolean(chat?.holder))
      ? store.agents.unfinished(id).filter(({ unlisted }) => !unlisted)
      : [];
    const agents = [...new Map([...store.agents.inChat(id, cursor), ...turned].map((one) => [one.id, one])).values()];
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

function recordFeed(app: App, id: string, cursor: number, onBehind: () => void): Feed {
  const isNew = noveltyCheck();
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

/** `onBehind` is called when a feed has more than one update could hold. */
export function openFeed(app: App, topic: Topic, cursor: number, onBehind: () => void): Feed {
  if (topic === 'home') return homeFeed(app, cursor);
  const id = topic.slice(topic.indexOf(':') + 1);
  return topic.startsWith('tree:') ? treeFeed(app, id, cursor) : recordFeed(app, id, cursor, onBehind);
}
