import * as z from 'zod/mini';
import { type Access, PERMISSION_MODES } from '../access.ts';
import type { Agent, Reason } from '../agent.ts';
import type { AgentChanges, ChangeOutcome } from '../changes.ts';
import { ENGINE_NAMES } from '../engines.ts';
import { EFFORTS, type Usage } from '../model.ts';
import { flag, maybe, named, number, outline, text, texts, whole } from './parts.ts';
import type * as View from './views.ts';
import { PAGE_ENTRIES } from './views.ts';

export const effort = z.enum(EFFORTS);

export const state = z.enum([
  ...['queued', 'running', 'waiting', 'interrupted'],
  ...['completed', 'failed', 'stopped', 'not_started', 'unknown'],
] as const);

const usage = named<Usage>(
  'Usage',
  z.object({
    modelCalls: number,
    inputTokens: number,
    outputTokens: number,
    cacheReadTokens: number,
    cacheWriteTokens: number,
    costUsd: z.nullable(number),
    knownUsd: maybe(number),
    atLeast: maybe(z.literal(true)),
  }),
);

const checkout = maybe(z.object({ ref: text, base: text }));

const spent = z.object({ usd: number, tokens: number });

export const agent = named<Agent>(
  'Agent',
  z.object({
    id: text,
    chatId: text,
    parentId: z.nullable(text),
    call: z.nullable(number),
    depth: number,
    name: text,
    nickname: text,
    role: text,
    background: flag,
    continuable: flag,
    model: text,
    modelSource: z.enum(['task', 'call', 'chat', 'project', 'global', 'definition', 'parent', 'default']),
    effort: maybe(effort),
    speed: z.enum(['standard', 'fast']),
    state,
    reason: maybe(outline<Reason>(text)),
    detail: maybe(text),
    until: maybe(number),
    usage,
    toolCalls: number,
    latest: text,
    contextTokens: number,
    contextWindow: number,
    createdAt: number,
    activeAt: number,
    endedAt: maybe(number),
    engine: maybe(
      z.object({
        name: z.enum(ENGINE_NAMES),
        native: maybe(flag),
        stoppable: maybe(flag),
        session: maybe(text),
        charged: maybe(z.record(text, number)),
        cut: maybe(flag),
      }),
    ),
    workedMs: number,
    workedMsBefore: number,
    workingSince: maybe(number),
    ending: maybe(number),
    unlisted: maybe(z.literal(true)),
    hasUnlisted: maybe(z.literal(true)),
    untraced: maybe(z.literal(true)),
    budget: maybe(z.object({ usd: maybe(number), tokens: maybe(number), spent, topUps: number })),
    checkout,
    worker: maybe(z.object({ pool: text, name: maybe(text) })),
    asking: maybe(number),
    warning: maybe(text),
  }),
);

const changedFiles = z.array(z.object({ path: text, change: z.enum(['added', 'deleted', 'modified']), patch: text }));

const unattributed = z.array(z.object({ path: text, deleted: flag }));

const changes = named<AgentChanges>(
  'Changes',
  z.object({ files: changedFiles, unattributed, checkout, canMerge: flag, canUndo: flag }),
);

const changeOutcome = named<ChangeOutcome>(
  'ChangeOutcome',
  z.object({ changed: texts, conflicts: z.array(z.object({ path: text, reason: text })) }),
);

const access: z.ZodMiniType<Access> = z.object({
  mode: z.enum(PERMISSION_MODES),
  asks: flag,
  allow: texts,
  deny: texts,
});

const agentDetails = named<View.AgentDetails>(
  'AgentDetails',
  z.object({
    agent,
    task: text,
    result: maybe(text),
    engine: text,
    source: text,
    tools: texts,
    access: maybe(access),
    limits: maybe(z.object({ modelCalls: number, toolCalls: number, minutes: number })),
  }),
);

const entry = named<View.ShownEntry>(
  'Entry',
  outline(
    z.looseObject({
      id: number,
      agentId: text,
      at: number,
      kind: text,
      text: maybe(text),
      size: maybe(number),
      cut: maybe(flag),
    }),
  ),
);

const recordPage = named<View.RecordPage>(
  'RecordPage',
  z.object({ entries: z.array(entry), more: flag, chats: texts }),
);

export const AGENT_ROUTES = {
  'GET /agents/:id': { about: 'One agent, with its task and its result', returns: agentDetails },
  'GET /agents/:id/record': {
    about: 'The entries that follow `after`, else the last ones ahead of `before`, else the newest',
    query: z.strictObject({ after: whole(), before: whole(), limit: whole(1, PAGE_ENTRIES) }),
    returns: recordPage,
  },
  'GET /agents/:id/changes': { about: 'What an agent and those beneath it have changed', returns: changes },
  'POST /agents/:id/merge': {
    about: "Merge its private checkout into its parent's files",
    returns: changeOutcome,
  },
  'POST /agents/:id/undo': { about: 'Take back its edits, or its merge', returns: changeOutcome },
  'GET /entries/:id': { about: 'One entry, whole', returns: entry },
};
