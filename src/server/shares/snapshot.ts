import { setImmediate as breathe } from 'node:timers/promises';
import { lineage, whole } from '../../app/watch/pages.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { PathMode, SharedChat } from '../../protocol/api/shares.ts';
import type { ShownEntry } from '../../protocol/api/views.ts';
import type { Chat } from '../../protocol/chat.ts';
import type { Entry } from '../../protocol/record.ts';
import type { Site } from '../context.ts';
import { HttpError } from '../errors.ts';
import { filtered, filterFor } from './filter.ts';

const LIMIT_MB = 100;
const BATCH = 100;
/** Of use only to the runtime. */
const PRIVATE_FIELDS = { sent: undefined, saw: undefined };

/** An attached file is only named: a picture cannot be filtered. */
function shown(entry: Entry): ShownEntry {
  if (entry.kind !== 'message' || !entry.attachments?.length) return { ...whole(entry), ...PRIVATE_FIELDS };
  const names = entry.attachments.map(({ name }) => `[Attached: ${name}]`);
  return { ...entry, attachments: undefined, text: [...names, entry.text].join('\n').trim() };
}

/** All of a chat that may leave the host. Nothing reaches a share's reader but through here. */
export async function snapshotOf(site: Site, chat: Chat, paths: PathMode): Promise<SharedChat> {
  const { app } = site;
  const { store } = app;
  const filter = filterFor(site, chat, paths);
  const records: SharedChat['records'] = [];
  let chars = 0;

  async function read(agentId: string, until: number): Promise<ShownEntry[]> {
    const entries: ShownEntry[] = [];
    for (;;) {
      const page = store.records
        .page(agentId, { after: entries.at(-1)?.id, before: until + 1, limit: BATCH })
        .map(shown);
      chars += JSON.stringify(page).length;
      if (chars > LIMIT_MB * 1e6)
        throw new HttpError(`This chat is past the limit of ${LIMIT_MB} MB for a share.`, 'too_large');
      entries.push(...(filtered(page, filter) as ShownEntry[]));
      await breathe();
      if (page.length < BATCH) return entries;
    }
  }

  /** A forked chat carries another's sub-agents only as far as they had come at the fork. */
  async function add(agent: Agent, parentId: string | null, limit: number): Promise<void> {
    const parts = [];
    for (const { agent: source, until } of lineage(store, agent, limit).reverse()) {
      parts.push({ until, entries: await read(source.id, until) });
    }
    const entries = parts.flatMap((part) => part.entries);
    const ending = entries.findLast((entry) => entry.kind === 'ending');
    const task = entries.find((entry) => entry.kind === 'message')?.text ?? '';
    const carried = limit < Infinity;
    const then = {
      state: ending?.state ?? 'unknown',
      reason: ending?.reason,
      detail: ending?.detail,
      ending: ending?.id,
    };
    const engine = agent.engine && { ...agent.engine, session: undefined };
    // `latest` is cut at its start, where a path can no longer be told for one.
    const summary = { ...agent, ...(carried && then), chatId: chat.id, parentId, engine, latest: '' };
    const writing = carried ? undefined : app.draft(agent.id);
    // The last word may be the start of a path or a key.
    const draft = writing && { ...writing, text: writing.text.slice(0, writing.text.search(/(?<!\S)\S*$/)) };
    const details = {
      task,
      result: ending?.result,
      engine: store.agents.launch(agent.id).engine,
      source: '',
      tools: [],
    };
    records.push({ ...(filtered({ agent: summary, draft }, filter) as { agent: Agent }), details, entries });
    for (const { until, entries } of parts) {
      for (const entry of entries) {
        const child = entry.kind === 'child' && store.agents.get(entry.agent);
        if (child) await add(child, agent.id, until);
      }
    }
  }

  const takenAt = Date.now();
  const root = store.agents.get(chat.id);
  if (root) await add(root, null, Infinity);
  return { id: chat.id, title: filter(chat.title), takenAt, records };
}
