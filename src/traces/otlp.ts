// Turns as OTLP JSON, by OpenTelemetry's GenAI conventions. No prompt, reply or tool text goes into a span.
import { hash } from 'node:crypto';
import { version } from '../../package.json';
import { post, UnsupportedType } from '../models/post.ts';
import { UserError } from '../protocol/errors.ts';
import { addUsage, NO_USAGE, totalTokens, type Usage } from '../protocol/model.ts';
import type { EntryOf } from '../protocol/record.ts';
import type { Store } from '../store/store.ts';
import { giveWay } from '../time/pace.ts';
import { loadMasker, type Masker } from '../tools/secrets/outgoing.ts';
import { flatten, readTurns, type TracedRun } from './runs.ts';

type Attributes = Record<string, string | number | boolean | string[] | null | undefined>;

interface Operation {
  key: string;
  parent?: string;
  operation: 'invoke_agent' | 'chat' | 'execute_tool';
  subject: string;
  start: number;
  end: number;
  error?: string;
  attributes: Attributes;
}

const KIND = { internal: 1, client: 3 };
const STATUS_ERROR = 2;
/** Collectors limit the size of a request. */
const SPANS_PER_POST = 1000;
/** The conventions' own names, where Coppice's differ. */
const PROVIDERS: Record<string, string> = { google: 'gcp.gemini', xai: 'x_ai' };

/** Ids follow from the record, so a turn that is exported twice is the same trace. */
const hashId = (key: string, bytes: number): string => hash('sha256', key).slice(0, bytes * 2);
const runKey = ({ agent, index }: TracedRun): string => `${agent.id}/${index}`;

function anyValue(key: string, value: Attributes[string], mask: Masker): object {
  if (Array.isArray(value)) return { arrayValue: { values: value.map((each) => anyValue(key, each, mask)) } };
  if (typeof value === 'number') return key.endsWith('_usd') ? { doubleValue: value } : { intValue: String(value) };
  return typeof value === 'boolean' ? { boolValue: value } : { stringValue: mask(value ?? '') };
}

const keyValues = (attributes: Attributes, mask: Masker = String): object[] =>
  Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined || value === null ? [] : { key, value: anyValue(key, value, mask) },
  );

const tokens = (usage: Usage): Attributes => ({
  'gen_ai.usage.input_tokens': totalTokens(usage) - usage.outputTokens,
  'gen_ai.usage.output_tokens': usage.outputTokens,
  'coppice.cost_usd': usage.costUsd,
  'coppice.cost_estimated': usage.estimated,
});

const modelId = (ref: string): string => ref.slice(ref.indexOf('/') + 1);

function modelCall({ id, model, usage, finish, sent, purpose, startedAt, at }: EntryOf<'step'>): Operation {
  const [provider = ''] = model.split('/');
  const server = sent && new URL(`https://${sent.host}`);
  return {
    key: String(id),
    operation: 'chat',
    subject: modelId(model),
    start: startedAt || at,
    end: at,
    error: finish === 'broken' ? finish : undefined,
    attributes: {
      'gen_ai.provider.name': PROVIDERS[provider] ?? provider,
      'gen_ai.request.model': modelId(model),
      'gen_ai.request.max_tokens': sent?.maxOutput,
      'gen_ai.request.stream': true,
      'gen_ai.response.finish_reasons': [finish],
      ...tokens(usage),
      'gen_ai.usage.cache_read.input_tokens': usage.cacheReadTokens,
      'gen_ai.usage.cache_write.input_tokens': usage.cacheWriteTokens,
      'server.address': server?.hostname,
      'server.port': server && Number(server.port || 443),
      'coppice.effort': sent?.effort,
      'coppice.purpose': purpose,
    },
  };
}

function listOperations(run: TracedRun, parent?: string): Operation[] {
  const { agent, start, end, ending, steps, tools, children } = run;
  if (agent.untraced) return [];
  const key = runKey(run);
  const toolCalls = [...tools.values()].map(({ call, failed, ...use }): Operation => {
    const attributes = { 'gen_ai.tool.name': call.tool, 'gen_ai.tool.call.id': call.callId };
    const times = { start: use.start, end: use.end ?? end };
    const error = failed ? 'tool_error' : undefined;
    return { key: String(call.id), operation: 'execute_tool', subject: call.tool, ...times, error, attributes };
  });
  const attributes = {
    'gen_ai.agent.name': agent.role,
    'gen_ai.request.model': modelId(steps.at(-1)?.model ?? agent.model),
    ...tokens(steps.map(({ usage }) => usage).reduce(addUsage, NO_USAGE)),
    'coppice.agent.id': agent.id,
    'coppice.agent.nickname': agent.nickname,
    'coppice.state': ending?.state ?? agent.state,
  };
  const error = ending?.state === 'failed' ? (ending.reason ?? 'error') : undefined;
  return [
    { key, parent, operation: 'invoke_agent', subject: agent.role, start, end, error, attributes },
    ...[...steps.map(modelCall), ...toolCalls].map((each) => ({ ...each, key: `${key}/${each.key}`, parent: key })),
    ...children.flatMap((child) => listOperations(child, key)),
  ];
}

/** Names are scanned for secrets, since a model or a file chose them. */
function toSpan(
  turn: TracedRun,
  { key, parent, operation, subject, start, end, error, attributes }: Operation,
  mask: Masker,
): object {
  const common = { 'gen_ai.operation.name': operation, 'gen_ai.conversation.id': turn.agent.id };
  return {
    traceId: hashId(`trace ${runKey(turn)}`, 16),
    spanId: hashId(key, 8),
    parentSpanId: parent && hashId(parent, 8),
    name: `${operation} ${mask(subject)}`,
    kind: operation === 'chat' ? KIND.client : KIND.internal,
    startTimeUnixNano: `${start}000000`,
    endTimeUnixNano: `${end}000000`,
    attributes: keyValues({ ...common, ...attributes, 'error.type': error }, mask),
    status: error ? { code: STATUS_ERROR } : {},
  };
}

/** A trace for each turn. With `agentId`, only that agent's runs and what is beneath them. */
export async function otlpSpans(turns: TracedRun[], secrets: string[], agentId?: string): Promise<object[]> {
  const mask = await loadMasker(secrets);
  const spans: object[] = [];
  for (const turn of turns) {
    const tops = agentId ? flatten(turn).filter(({ agent }) => agent.id === agentId) : [turn];
    for (const operation of tops.flatMap((run) => listOperations(run))) {
      spans.push(toSpan(turn, operation, mask));
      await giveWay();
    }
  }
  return spans;
}

export function otlpDocument(spans: object[]): object {
  const resource = { attributes: keyValues({ 'service.name': 'coppice', 'service.version': version }) };
  return { resourceSpans: [{ resource, scopeSpans: [{ scope: { name: 'coppice', version }, spans }] }] };
}

function headersIn(env: NodeJS.ProcessEnv): Record<string, string> {
  const given = env.OTEL_EXPORTER_OTLP_TRACES_HEADERS || env.OTEL_EXPORTER_OTLP_HEADERS || '';
  const headers = new Headers();
  try {
    for (const [, name = '', value = ''] of given.matchAll(/([^,=]+)=([^,]*)/g))
      headers.set(name.trim(), decodeURIComponent(value.trim()));
    return Object.fromEntries(headers);
  } catch {
    throw new UserError('OTEL_EXPORTER_OTLP_HEADERS must be NAME=VALUE pairs with commas between them.');
  }
}

export async function postSpans(endpoint: string, spans: object[], env: NodeJS.ProcessEnv): Promise<void> {
  const url = new URL(endpoint);
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/*$/, '/v1/traces');
  const headers = headersIn(env);
  for (let from = 0; from < spans.length; from += SPANS_PER_POST) {
    const document = otlpDocument(spans.slice(from, from + SPANS_PER_POST));
    await post('The collector', url, document, headers).catch(async (error) => {
      if (!(error instanceof UnsupportedType)) throw error;
      const { toProtobuf } = await import('./otlp-protobuf.ts');
      await post('The collector', url, toProtobuf(document), { ...headers, 'content-type': 'application/x-protobuf' });
    });
  }
}

export interface TurnExport {
  /** The `ending` entry that closed the turn. */
  ending: number;
  endpoint: string;
  secrets: string[];
  env: NodeJS.ProcessEnv;
}

export async function exportTurn(store: Store, chatId: string, { ending, endpoint, secrets, env }: TurnExport) {
  const ended = store.db.snapshot(() => readTurns(store, chatId)).filter((turn) => turn.ending?.id === ending);
  await postSpans(endpoint, await otlpSpans(ended, secrets), env);
}
