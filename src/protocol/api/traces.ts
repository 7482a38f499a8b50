import * as z from 'zod/mini';
import type { Agent } from '../agent.ts';
import type { Cost } from '../model.ts';
import { json, queryInteger } from './parts.ts';

export interface Interval {
  start: number;
  end: number;
}

export interface Span extends Interval {
  /** A `wait` is a call that only waits for other agents. */
  kind: 'model' | 'tool' | 'wait';
  label: string;
  /** Its `step` or its `call`. A model call that is under way has none. */
  entry?: number;
  failed?: boolean;
  critical?: boolean;
}

export interface Lane extends Cost {
  agentId: string;
  runs: Interval[];
  spans: Span[];
  /** These three add up to the length of its runs. A tool that runs while the model still writes adds nothing. */
  modelMs: number;
  toolMs: number;
  waitMs: number;
}

export interface Timeline {
  /** Each run of the chat's own agent. */
  turns: Interval[];
  /** Which of them the lanes show. */
  turn: number;
  /** Each agent comes before its children. */
  lanes: Lane[];
}

export interface SentRequest {
  model: string;
  host: string;
  wire: string;
  path: string;
  body: string;
  /** False when the rebuilt body differs from the one that left, as after an upgrade that rewords requests. */
  exact: boolean;
}

export const OUTCOMES = ['completed', 'failed', 'stopped', 'unfinished'] as const;

const traceFilters = z.strictObject({
  folder: z.optional(z.string()),
  role: z.optional(z.string()),
  model: z.optional(z.string()),
  outcome: z.optional(z.enum(OUTCOMES)),
  since: queryInteger(),
});
export type TraceFilters = z.output<typeof traceFilters>;

export interface TraceHit {
  agent: Agent;
  chatTitle: string;
  /** Its newest entry that has the words. `pieces` alternate between plain and matching text. */
  match?: { entry: number; kind: string; pieces: string[] };
}

interface TracePage {
  hits: TraceHit[];
  /** The `before` of the next page. */
  next?: number;
  /** The index is still catching up, so the newest entries may be missing. */
  behind: boolean;
}

export interface TraceGroup extends Cost {
  name: string;
  agents: number;
  completed: number;
  /** Those that completed or failed. */
  judged: number;
  workedMs: number;
}

export const TRACE_ROUTES = {
  'GET /chats/:id/timeline': {
    about: 'A lane for each agent of one `turn`, counted from 0; by default the latest in which `agent` ran',
    query: z.strictObject({ turn: queryInteger(), agent: z.optional(z.string()) }),
    returns: json<Timeline>(),
  },
  'GET /entries/:id/request': {
    about: "What a `step` entry's model call sent, and to whom",
    returns: json<SentRequest>(),
  },
  'GET /traces': {
    about: 'Agents of all chats, newest first, that pass the filters and have the words of `search` in one entry',
    query: z.extend(traceFilters, {
      search: z.optional(z.string().check(z.maxLength(200))),
      before: queryInteger(),
    }),
    returns: json<TracePage>(),
  },
  'GET /traces/stats': {
    about: 'Success, cost and working time for each definition and model',
    query: traceFilters,
    returns: json<{ roles: TraceGroup[]; models: TraceGroup[] }>(),
  },
};
