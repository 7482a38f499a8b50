import { readdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Agent } from '../../protocol/agent.ts';
import type { PathMode, SharedChat } from '../../protocol/api/shares.ts';
import type { ShownEntry } from '../../protocol/api/views.ts';
import type { Chat } from '../../protocol/chat.ts';
import type { Entry } from '../../protocol/record.ts';
import { loadConfigs } from '../../tools/mcp/config.ts';
import type { Site } from '../context.ts';
import { lineage, whole } from '../entries.ts';
import { Refusal } from '../errors.ts';
import { pathFilter } from './paths.ts';
import { secretFilter, secretsInEnvironment } from './secrets.ts';

type Filter = (text: string) => string;

const LIMIT_MB = 100;
const BATCH = 100;
const SHORT_CHARS = 40;
/** Of use only to the runtime. */
const PRIVATE_FIELDS = { sent: undefined, saw: undefined };
/** A field that holds one path, whose spaces therefore belong to it. */
const PATH_FIELDS = new Set(['path', 'changed', 'merged', 'filesChanged']);
const KEPT_SPACE = '\ue000';

function filterFor({ app, credentials }: Site, chat: Chat, paths: PathMode): Filter {
  const settings = app.settings(chat.folder, chat.settings);
  app.models.providers(settings); // The keys of providers that only this chat's settings name become known.
  const webhook = settings.get('notify.webhook');
  const mask = secretFilter([
    ...app.secrets(),
    ...loadConfigs({ home: app.home, folder: chat.folder, env: process.env }).secrets,
    ...secretsInEnvironment(process.env),
    credentials.token,
    ...(webhook?.match(/[\w-]{20,}/g) ?? []),
  ]);
  const folders = [app.home, tmpdir(), ...app.store.chats.folders()];
  const shorten = pathFilter(paths, { workspace: chat.folder, userHome: homedir(), folders, tops: readdirSync('/') });
  // Most strings are keys, ids and kinds, which come again and again.
  const short = new Map<string, string>();
  return (text) => {
    if (text.length > SHORT_CHARS) return shorten(mask(text));
    const shown = short.get(text) ?? shorten(mask(text));
    short.set(text, shown);
    return shown;
  };
}

/** Filters every string and key, at any depth, so that a new kind of entry is covered from the start. */
function filtered(value: unknown, filter: Filter, field = ''): unknown {
  if (typeof value === 'string') {
    // Input is JSON, whose escapes could hide a match.
    if (field === 'input' && /^\s*\{/.test(value)) {
      try {
        return JSON.stringify(filtered(JSON.parse(value), filter));
      } catch {
        return filter(value);
      }
    }
    const text = filter(value);
    const spaced = PATH_FIELDS.has(field) && /^[~/].* /.test(value) && text.includes('/');
    return spaced && text !== value ? filter(value.replaceAll(' ', KEPT_SPACE)).replaceAll(KEPT_SPACE, ' ') : text;
  }
  if (Array.isArray(value)) return value.map((item) => filtered(item, filter, field));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [filter(key), filtered(item, filter, key)]));
}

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
        throw new Refusal(`This chat is past the limit of ${LIMIT_MB} MB for a share.`, 'too_large');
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
