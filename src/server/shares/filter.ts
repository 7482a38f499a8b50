import { readdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { loadConfigs } from '../../features/mcp/config.ts';
import type { PathMode } from '../../protocol/api/shares.ts';
import type { Chat } from '../../protocol/chat.ts';
import type { Site } from '../context.ts';
import { pathFilter } from './paths.ts';
import { secretFilter, secretsInEnvironment } from './secrets.ts';

type Filter = (text: string) => string;

const SHORT_CHARS = 40;
/** A field that holds one path, whose spaces therefore belong to it. */
const PATH_FIELDS = new Set(['path', 'changed', 'merged', 'filesChanged']);
const KEPT_SPACE = '\ue000';

/** Masks every secret that the server knows for this chat, then shortens the host's paths. */
export function filterFor({ app, credentials }: Site, chat: Chat, paths: PathMode): Filter {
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
export function filtered(value: unknown, filter: Filter, field = ''): unknown {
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
