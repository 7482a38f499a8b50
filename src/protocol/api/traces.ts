import * as z from 'zod/mini';
import { agent } from './agents.ts';
import { flag, maybe, number, text, whole } from './parts.ts';

const stretch = { start: number, end: number };

/** `costUsd` is null where any call had no known price, and `knownUsd` is then what the others have cost. */
const cost = { costUsd: z.nullable(number), knownUsd: maybe(number) };

const span = z.object({
  ...stretch,
  /** A `wait` is a call that only waits for other agents. */
  kind: z.enum(['model', 'tool', 'wait']),
  label: text,
  /** Its `step` or its `call`. A model call that is under way has none. */
  entry: maybe(number),
  failed: maybe(flag),
  critical: maybe(flag),
});
export type Span = z.output<typeof span>;

const lane = z.object({
  agentId: text,
  runs: z.array(z.object(stretch)),
  spans: z.array(span),
  /** These three add up to the length of its runs. A tool that runs while the model still writes adds nothing. */
  modelMs: number,
  toolMs: number,
  waitMs: number,
  ...cost,
});
export type Lane = z.output<typeof lane>;

const timeline = z.object({
  /** Each run of the chat's own agent, and which of them the lanes show. */
  turns: z.array(z.object(stretch)),
  turn: number,
  /** Each agent comes before its children. */
  lanes: z.array(lane),
});
export type Timeline = z.output<typeof timeline>;

const sentRequest = z.object({
  model: text,
  host: text,
  wire: text,
  path: text,
  body: text,
  /** False when the rebuilt body differs from the one that left, as after an upgrade that rewords requests. */
  exact: flag,
});
export type SentRequest = z.output<typeof sentRequest>;

export const OUTCOMES = ['completed', 'failed', 'stopped', 'unfinished'] as const;

const traceFilters = {
  folder: maybe(text),
  role: maybe(text),
  model: maybe(text),
  outcome: maybe(z.enum(OUTCOMES)),
};
export type TraceFilters = z.output<z.ZodMiniObject<typeof traceFilters>> & { since?: number };

const hit = z.object({
  agent,
  chatTitle: text,
  /** Its newest entry that has the words. `pieces` alternate between plain and matching text. */
  match: maybe(z.object({ entry: number, kind: text, pieces: z.array(text) })),
});
export type TraceHit = z.output<typeof hit>;

const tracePage = z.object({
  hits: z.array(hit),
  /** The `before` of the next page. */
  next: maybe(number),
  /** The index is still catching up, so the newest entries may be missing. */
  behind: flag,
});

const group = z.object({
  name: text,
  agents: number,
  completed: number,
  /** Those that completed or failed. */
  judged: number,
  ...cost,
  workedMs: number,
});
export type TraceGroup = z.output<typeof group>;

const traceStats = z.object({ roles: z.array(group), models: z.array(group) });

export const TRACE_ROUTES = {
  'GET /chats/:id/timeline': {
    about: 'A lane for each agent of one `turn`, counted from 0; by default the latest in which `agent` ran',
    query: z.strictObject({ turn: whole(), agent: maybe(text) }),
    returns: timeline,
  },
  'GET /entries/:id/request': {
    about: "What a `step` entry's model call sent, and to whom",
    returns: sentRequest,
  },
  'GET /traces': {
    about: 'Agents of all chats, newest first, that pass the filters and have the words of `search` in one entry',
    query: z.strictObject({
      ...traceFilters,
      since: whole(),
      search: maybe(text.check(z.maxLength(200))),
      before: whole(),
    }),
    returns: tracePage,
  },
  'GET /traces/stats': {
    about: 'Success, cost and working time for each definition and model',
    query: z.strictObject({ ...traceFilters, since: whole() }),
    returns: traceStats,
  },
};
