import * as z from 'zod/mini';
import { EFFORTS } from '../model.ts';
import { SCOPES } from '../settings.ts';
import { flag, inFolder, maybe, named, number, text, texts } from './parts.ts';
import type * as View from './views.ts';

export const overrides = z.record(text, z.unknown());

/** With `chat`, that chat's scope; else with `folder`, that project's; else the global one. */
const scope = z.strictObject({ folder: maybe(text), chat: maybe(text) });

export const change = { set: maybe(overrides), unset: maybe(z.array(text)) };

const listEdit = z.strictObject({ add: maybe(z.array(text)), remove: maybe(z.array(text)) });

const sourced = { value: maybe(z.unknown()), source: z.enum(SCOPES) };

const settings = named<View.SettingsView>(
  'Settings',
  z.object({
    scope: z.enum(['global', 'project', 'chat']),
    folder: maybe(text),
    trusted: flag,
    ignored: texts,
    values: z.record(text, z.object({ ...sourced, own: maybe(z.unknown()), inherited: z.object(sourced) })),
  }),
);

const project = named<View.Project>('Project', z.object({ folder: text, name: text, trusted: flag }));

const definitions = named<View.DefinitionList>(
  'Definitions',
  z.object({
    agents: z.array(
      z.object({
        name: text,
        description: text,
        prompt: text,
        source: text,
        scope: z.enum(['built-in', 'global', 'project']),
        tools: texts,
        inherits: maybe(texts),
        only: texts,
        deny: texts,
        readOnly: flag,
        model: maybe(text),
        fallbackModels: maybe(texts),
        usableModel: maybe(text),
        thinking: maybe(z.enum([...EFFORTS, 'inherit'])),
        modelCalls: maybe(number),
        delegable: flag,
      }),
    ),
    problems: z.array(z.object({ source: text, line: maybe(number), message: text })),
  }),
);

export const SETTINGS_ROUTES = {
  'GET /projects': { about: "The server's folder, then each folder with a chat", returns: z.array(project) },
  'PUT /projects/trust': {
    about: "Say whether a folder's own files may widen access or pick a provider",
    body: z.strictObject({ folder: text, trusted: z.boolean() }),
  },
  'GET /projects/files': {
    about: 'The paths in a folder that best match a search',
    query: z.strictObject({ folder: maybe(text), search: maybe(text.check(z.maxLength(200))) }),
    returns: z.array(text),
  },
  'GET /settings': { about: 'Settings at one scope, with their sources', query: scope, returns: settings },
  'PATCH /settings': {
    about: 'Set or reset keys at one scope. `lists` adds and removes items, and keeps the others',
    query: scope,
    body: z.strictObject({ ...change, lists: maybe(z.record(text, listEdit)) }),
  },
  'POST /settings/webhook-test': { about: 'Post a sample notification to `notify.webhook`', query: scope },
  'GET /definitions': {
    about: 'The agent definitions that apply in a folder, and their problems',
    query: inFolder,
    returns: definitions,
  },
};
