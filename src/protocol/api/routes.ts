// Every JSON route under /api. The server's checks, its OpenAPI document and the browser's types all come from here.
import * as z from 'zod/mini';
import { CSV_ROUTES } from './csv.ts';
import { ROUTINE_ROUTES } from './routines.ts';
import * as returns from './schemas.ts';
import * as traces from './traces.ts';
import { PAGE_CHATS, PAGE_ENTRIES } from './views.ts';

export interface Route {
  about: string;
  query?: z.ZodMiniObject;
  body?: z.ZodMiniType;
  /** Without this, the answer is 204. */
  returns?: z.ZodMiniType;
}

const maybe = z.optional;
const text = z.string();
const words = z.string().check(z.trim(), z.minLength(1, 'must not be blank'));
const whole = (least = 0, most = Number.MAX_SAFE_INTEGER) =>
  maybe(z.pipe(z.coerce.number<number>(), z.int().check(z.gte(least), z.lte(most))));
const overrides = z.record(text, z.unknown());
const attachments = maybe(z.array(text).check(z.maxLength(20)));
const inFolder = z.strictObject({ folder: maybe(text) });
/** With `chat`, that chat's scope; else with `folder`, that project's; else the global one. */
const scope = z.strictObject({ folder: maybe(text), chat: maybe(text) });
const change = { set: maybe(overrides), unset: maybe(z.array(text)) };

const answer = z.strictObject({
  // `unanswered` and `withdrawn` are the runtime's to say.
  verdict: z.enum(['once', 'chat', 'project', 'deny']),
  rules: maybe(z.array(text)),
  reason: maybe(text),
  reply: maybe(text),
});

const command = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('message'), agent: text, text, attachments }),
  z.strictObject({ type: z.literal('resume'), agent: text, model: maybe(text) }),
  z.strictObject({ type: z.literal('interrupt'), agent: text }),
  z.strictObject({ type: z.literal('stop'), agent: text }),
  z.strictObject({ type: z.literal('kill') }),
  z.strictObject({ type: z.literal('end_job'), job: z.int() }),
  z.strictObject({ type: z.literal('answer'), approval: text, answer }),
  z.strictObject({ type: z.literal('configure'), ...change }),
]);

export const ROUTES = {
  'GET /session': { about: 'Where the server runs, and who is asking', returns: returns.session },

  'GET /projects': { about: "The server's folder, then each folder with a chat", returns: z.array(returns.project) },
  'PUT /projects/trust': {
    about: "Say whether a folder's own files may widen access or pick a provider",
    body: z.strictObject({ folder: text, trusted: z.boolean() }),
  },
  'GET /projects/files': {
    about: 'The paths in a folder that best match a search',
    query: z.strictObject({ folder: maybe(text), search: maybe(text.check(z.maxLength(200))) }),
    returns: z.array(text),
  },

  'GET /chats': {
    about: 'Chats, newest first. `before` is the `updatedAt` of the last one on the page before',
    query: z.strictObject({ folder: maybe(text), before: whole(), limit: whole(1, PAGE_CHATS) }),
    returns: z.array(returns.chat),
  },
  'POST /chats': {
    about: "Start a chat with its first message, by default in the server's folder",
    body: z.strictObject({ folder: maybe(text), text, attachments, settings: maybe(overrides) }),
    returns: returns.chat,
  },
  'GET /chats/:id': { about: 'One chat', returns: returns.chat },
  'PATCH /chats/:id': { about: 'Rename a chat', body: z.strictObject({ title: words.check(z.maxLength(200)) }) },
  'DELETE /chats/:id': { about: 'Stop a chat and delete it' },
  'POST /chats/:id/fork': { about: "A new chat with this one's history and settings", returns: returns.chat },
  'POST /chats/:id/commands': { about: 'Message, resume, interrupt, stop, kill, answer or configure', body: command },
  'GET /chats/:id/agents': { about: "The chat's agents, parents first", returns: z.array(returns.agent) },
  'GET /chats/:id/jobs': { about: "The chat's background commands", returns: z.array(returns.job) },
  'GET /chats/:id/jobs/:job/log': { about: "The end of a background command's output", returns: returns.jobLog },
  'GET /approvals': { about: 'What waits for an answer in any chat, oldest first', returns: z.array(returns.approval) },

  'GET /agents/:id': { about: 'One agent, with its task and its result', returns: returns.agentDetails },
  'GET /agents/:id/record': {
    about: 'The entries that follow `after`, else the last ones ahead of `before`, else the newest',
    query: z.strictObject({ after: whole(), before: whole(), limit: whole(1, PAGE_ENTRIES) }),
    returns: returns.recordPage,
  },
  'GET /agents/:id/changes': { about: 'What an agent and those beneath it have changed', returns: returns.changes },
  'POST /agents/:id/merge': {
    about: "Merge its private checkout into its parent's files",
    returns: returns.changeOutcome,
  },
  'POST /agents/:id/undo': { about: 'Take back its edits, or its merge', returns: returns.changeOutcome },
  'GET /entries/:id': { about: 'One entry, whole', returns: returns.entry },

  'GET /chats/:id/timeline': {
    about: 'A lane for each agent of one `turn`, counted from 0; by default the latest in which `agent` ran',
    query: z.strictObject({ turn: whole(), agent: maybe(text) }),
    returns: traces.timeline,
  },
  'GET /entries/:id/request': {
    about: "What a `step` entry's model call sent, and to whom",
    returns: traces.sentRequest,
  },
  'GET /traces': {
    about: 'Agents of all chats, newest first, that pass the filters and have the words of `search` in one entry',
    query: z.strictObject({
      ...traces.traceFilters,
      since: whole(),
      search: maybe(text.check(z.maxLength(200))),
      before: whole(),
    }),
    returns: traces.tracePage,
  },
  'GET /traces/stats': {
    about: 'Success, cost and working time for each definition and model',
    query: z.strictObject({ ...traces.traceFilters, since: whole() }),
    returns: traces.traceStats,
  },

  'GET /chats/:id/share': { about: "The chat's read-only link, if it has one", returns: traces.sharing },
  'PUT /chats/:id/share': {
    about: 'Make the link, or change how much of a path it shows',
    body: z.strictObject({ paths: maybe(z.enum(traces.PATH_MODES)) }),
    returns: traces.sharing,
  },
  'DELETE /chats/:id/share': { about: 'Revoke the link' },

  ...CSV_ROUTES,
  ...ROUTINE_ROUTES,

  'GET /settings': { about: 'Settings at one scope, with their sources', query: scope, returns: returns.settings },
  'PATCH /settings': { about: 'Set or reset keys at one scope', query: scope, body: z.strictObject(change) },
  'POST /settings/webhook-test': { about: 'Post a sample notification to `notify.webhook`', query: scope },
  'GET /definitions': {
    about: 'The agent definitions that apply in a folder, and their problems',
    query: inFolder,
    returns: returns.definitions,
  },

  'GET /models': { about: 'The models of connected providers', query: inFolder, returns: returns.modelList },
  'GET /providers': {
    about: 'Providers. Keys are never returned',
    query: inFolder,
    returns: z.array(returns.provider),
  },
  'PUT /providers/:name/key': { about: "Save a provider's key", body: z.strictObject({ key: words }) },
  'DELETE /providers/:name/key': { about: "Forget a provider's saved key" },
  'POST /providers/:name/test': { about: 'Ask a provider for its models', returns: z.array(returns.model) },
  'POST /providers/:name/trial': {
    about: 'The same with another address, wire or key, none of which is saved',
    body: z.strictObject({ baseUrl: maybe(text), wire: maybe(text), key: maybe(words) }),
    returns: z.array(returns.model),
  },

  'GET /workers': {
    about: 'The workers that answer now, and the version that they need',
    returns: z.object({ version: z.string(), workers: z.array(returns.worker) }),
  },

  'GET /devices': { about: 'Paired devices', returns: z.array(returns.device) },
  'POST /devices/pairings': { about: 'A link that signs in one device', returns: returns.pairing },
  'DELETE /devices/:id': { about: "Revoke a device's access" },
} satisfies Record<string, Route>;

type Routes = typeof ROUTES;
export type RouteName = keyof Routes;

type ParamNames<Path> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | ParamNames<Rest>
  : Path extends `${string}:${infer Name}`
    ? Name
    : never;

/** A route's path parameters, `query` and `body`. */
export type Input<Name extends RouteName> = Record<ParamNames<Name>, string> &
  (Routes[Name] extends { query: infer Query } ? { query: z.output<Query> } : unknown) &
  (Routes[Name] extends { body: infer Body } ? { body: z.output<Body> } : unknown);

export type Output<Name extends RouteName> = Routes[Name] extends { returns: infer Returns }
  ? z.output<Returns>
  : undefined;
