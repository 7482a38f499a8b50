// What the API returns, for its OpenAPI document. Each schema is held to the type that it describes.
import * as z from 'zod/mini';
import { type Access, MODES } from '../access.ts';
import type { Agent, Reason } from '../agent.ts';
import type { AgentChanges, ChangeOutcome } from '../changes.ts';
import type { Approval, Chat, Job } from '../chat.ts';
import { ENGINE_NAMES } from '../engines.ts';
import { EFFORTS, type Model, type Usage } from '../model.ts';
import type { Attachment } from '../record.ts';
import { type Overrides, SCOPES } from '../settings.ts';
import type { WorkerInfo } from '../workers.ts';
import type * as View from './views.ts';

const text = z.string();
const texts = z.array(text);
const number = z.number();
const flag = z.boolean();
const maybe = z.optional;

/** Gives a schema its name in the document, and its type. */
export const named = <Value>(id: string, schema: z.ZodMiniType<NoInfer<Value>>): z.ZodMiniType<Value> =>
  schema.register(z.globalRegistry, { id });

/** For a type with open-ended variants, of which the schema describes the common part. */
export const outline = <Value>(schema: z.ZodMiniType): z.ZodMiniType<Value> => schema as z.ZodMiniType<Value>;

const effort = z.enum(EFFORTS);
const state = z.enum([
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
    atLeast: z.optional(z.literal(true)),
  }),
);

export const chat = named<Chat>(
  'Chat',
  z.object({
    id: text,
    folder: text,
    title: text,
    state,
    asking: number,
    settings: outline<Overrides>(z.record(text, z.unknown())),
    turn: z.object({
      startedAt: number,
      named: texts,
      starts: number,
      usd: number,
      tokens: number,
      unpricedTokens: number,
      topUps: number,
      unattended: maybe(flag),
    }),
    starter: maybe(z.object({ kind: z.enum(['routine', 'chat']), id: text, name: text })),
    outOfFundsAt: maybe(number),
    createdAt: number,
    updatedAt: number,
    holder: maybe(z.object({ pid: number, kind: z.enum(['run', 'serve']), reachable: flag })),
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

export const changes = named<AgentChanges>(
  'Changes',
  z.object({ files: changedFiles, unattributed, checkout, canMerge: flag, canUndo: flag }),
);

export const changeOutcome = named<ChangeOutcome>(
  'ChangeOutcome',
  z.object({ changed: texts, conflicts: z.array(z.object({ path: text, reason: text })) }),
);

const access: z.ZodMiniType<Access> = z.object({ mode: z.enum(MODES), asks: flag, allow: texts, deny: texts });

export const agentDetails = named<View.AgentDetails>(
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

export const entry = named<View.ShownEntry>(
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

export const recordPage = named<View.RecordPage>(
  'RecordPage',
  z.object({ entries: z.array(entry), more: flag, chats: texts }),
);

export const approval = named<Approval>(
  'Approval',
  z.object({
    id: text,
    chatId: text,
    agentId: text,
    path: texts,
    question: outline<Approval['question']>(z.looseObject({ kind: text })),
    createdAt: number,
  }),
);

export const job = named<Job>(
  'Job',
  z.object({
    id: number,
    chatId: text,
    agentId: text,
    command: text,
    log: text,
    startedAt: number,
    endedAt: maybe(number),
    exit: maybe(z.nullable(number)),
  }),
);

export const jobLog = named<View.JobLog>('JobLog', z.object({ text, size: number, changedAt: maybe(number) }));

export const attachment = named<Attachment>(
  'Attachment',
  z.object({ id: text, name: text, mediaType: text, size: number }),
);

export const session = named<View.Session>('Session', z.object({ folder: text, owner: flag, remoteUrl: maybe(text) }));

export const project = named<View.Project>('Project', z.object({ folder: text, name: text, trusted: flag }));

const sourced = { value: maybe(z.unknown()), source: z.enum(SCOPES) };

export const settings = named<View.SettingsView>(
  'Settings',
  z.object({
    scope: z.enum(['global', 'project', 'chat']),
    folder: maybe(text),
    trusted: flag,
    ignored: texts,
    values: z.record(text, z.object({ ...sourced, own: maybe(z.unknown()), inherited: z.object(sourced) })),
  }),
);

export const model = named<Model>(
  'Model',
  z.object({
    ref: text,
    provider: text,
    id: text,
    name: text,
    contextWindow: number,
    maxOutput: number,
    efforts: z.array(effort),
    fast: flag,
    fastFactor: maybe(number),
    engine: maybe(z.enum(ENGINE_NAMES)),
    price: maybe(z.object({ input: number, output: number, cacheRead: number, cacheWrite: number })),
  }),
);

export const modelList = named<View.ModelList>(
  'ModelList',
  z.object({ models: z.array(model), preferred: maybe(text) }),
);

export const provider = named<View.ProviderView>(
  'Provider',
  z.object({
    name: text,
    label: text,
    baseUrl: text,
    payer: z.enum(['key', 'local']),
    keyVariable: maybe(text),
    key: maybe(z.enum(['environment', 'saved'])),
    connected: flag,
    custom: flag,
    engine: maybe(flag),
    allowed: flag,
    consent: text,
  }),
);

export const definitions = named<View.DefinitionList>(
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

export const device = named<View.Device>(
  'Device',
  z.object({ id: text, name: text, pairedAt: number, seenAt: number }),
);

export const worker = named<WorkerInfo>(
  'Worker',
  z.object({ id: text, name: text, version: text, pools: texts, capacity: number, tasks: number }),
);

export const pairing = named<View.Pairing>('Pairing', z.object({ url: text, expiresAt: number, qr: texts }));

export const failure = named<View.Failure>('Failure', z.object({ error: z.object({ code: text, message: text }) }));
