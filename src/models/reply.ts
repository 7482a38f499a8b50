import type { ClientRequest } from 'node:http';
import { errorMessage } from '../protocol/errors.ts';
import { NO_USAGE, type Usage } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import { attempt } from './attempt.ts';
import { CacheWarmer, MAX_WARMUP_MS, type Warmup } from './cache-warming.ts';
import type { Endpoint } from './endpoints.ts';
import { describeCause, type ErrorKind, explain, ProviderError } from './errors.ts';
import { connect, type Send } from './http.ts';
import { withoutImages } from './images.ts';
import { outgrownQuota } from './quota.ts';
import { refusedPart } from './refusals.ts';
import { type ModelRegistry, modelKey } from './registry.ts';
import { ReplyBuilder } from './reply-builder.ts';
import { requestBytes } from './request-bytes.ts';
import { type Caller, type Scheduler, type Schedulers, wait } from './scheduler.ts';
import type { FailureKind, ModelRequest, Models, Reply, ReplyListener } from './types.ts';
import { measureUsage } from './usage.ts';
import { memoizeEach } from './wires/encoding.ts';
import { loadWire } from './wires/index.ts';
import type { Target, Wire } from './wires/wire.ts';

const FIRST_TOKEN_SECONDS = 600;
const PROGRESS_SECONDS = 300;
const PERMANENT: readonly ErrorKind[] = ['auth', 'out_of_funds', 'overflow', 'bad_model', 'bad_request', 'stalled'];
const OUTAGES: readonly ErrorKind[] = ['overload', 'broken', 'unreachable', 'stalled'];
const STOPPED: Reply = { finish: 'stopped', usage: NO_USAGE };

interface PendingReply extends Caller {
  listener: ReplyListener;
  request: ModelRequest;
  endpoint: Endpoint;
  settings(): Settings;
  scheduler: Scheduler;
  target: Target;
  /** Remembers the optional fields that the model's server takes no request with. */
  learn(without: readonly string[]): void;
  warmup?: Warmup;
}

function failed(failure: ProviderError, { endpoint, request }: PendingReply, usage: Usage): Reply {
  const kind = PERMANENT.includes(failure.kind) ? (failure.kind as FailureKind) : 'error';
  const words = { message: explain(failure, endpoint), cause: describeCause(failure, endpoint) };
  const refused = refusedPart(failure, request);
  return { finish: 'broken', usage, failure: { kind, ...words, refused, outage: OUTAGES.includes(failure.kind) } };
}

export const wireTarget = (
  registry: ModelRegistry,
  endpoint: Endpoint,
  id: string,
  without: readonly string[] = [],
): Target => ({
  provider: endpoint.name,
  baseUrl: endpoint.baseUrl,
  info: registry.info(endpoint, id),
  without,
});

const withImagesNoted = memoizeEach(withoutImages);

function encode(wire: Wire, request: ModelRequest, target: Target): ReturnType<Wire['encode']> {
  const blind = target.info?.images === false;
  return wire.encode(blind ? { ...request, messages: withImagesNoted(request.messages) } : request, target);
}

export function encodeAsText(wire: Wire, request: ModelRequest, target: Target): { path: string; body: string } {
  const { path, body } = encode(wire, request, target);
  return { path, body: body.join(',') };
}

/** Apart from the attempt, so that nothing holds a small body while the reply streams. */
function post(
  send: Send,
  wire: Wire,
  request: ModelRequest,
  target: Target,
): { sent: ClientRequest; chars: number; crc: number } {
  const { path, body, headers } = encode(wire, request, target);
  const { bytes, chars, crc } = requestBytes(body, request.messages);
  return { sent: send(path, bytes, headers), chars, crc };
}

/** The optional field that the error speaks of, if the request holds it. */
function refusedField(failure: ProviderError, wire: Wire, request: ModelRequest, target: Target): string | undefined {
  // An error about a signature speaks of thinking too.
  if (failure.kind !== 'bad_request' || refusedPart(failure, request)?.kind === 'reasoning') return undefined;
  const { body } = encodeAsText(wire, request, target);
  const isHeld = (field: string) =>
    encodeAsText(wire, request, { ...target, without: [...target.without, field] }).body !== body;
  return Object.entries(wire.optional).find(([field, sign]) => sign.test(failure.body) && isHeld(field))?.[0];
}

/** No wait cures a request that is larger than a minute's whole quota, but a shorter history does. */
function judged(failure: ProviderError | undefined, { inputTokens = 0 }: ModelRequest): ProviderError | undefined {
  const quota = failure?.kind === 'rate_limit' && outgrownQuota(failure.body, inputTokens);
  return quota ? new ProviderError('overflow', `its quota is ${quota}`) : failure;
}

/** The key, once its command has printed it. A stop does not wait for that. */
async function keyFor({ endpoint, signal }: PendingReply): Promise<string | undefined> {
  if (!endpoint.keyCommand) return endpoint.key;
  const key = endpoint.keyCommand.key();
  await wait(Infinity, signal, Promise.allSettled([key]));
  signal.throwIfAborted();
  return key;
}

async function requestWithRetries(pending: PendingReply): Promise<Reply> {
  const { request, endpoint, listener, signal, scheduler, warmup } = pending;
  const wire = await loadWire(endpoint.wire);
  let { target } = pending;
  const notes: string[] = [];
  let hasRenewedKey = false;
  let begun = false;
  const watchdog = {
    timeoutSeconds: (flowing: boolean) =>
      flowing
        ? (pending.settings().get(`providers.${endpoint.name}.progressSeconds`) ?? PROGRESS_SECONDS)
        : (pending.settings().get(`providers.${endpoint.name}.firstTokenSeconds`) ?? FIRST_TOKEN_SECONDS),
    onBegin() {
      begun = true;
      warmup?.settle(true);
    },
  };
  if (warmup?.ready)
    await listener.pause(
      { reason: 'queue', detail: 'Waiting for the prompt cache' },
      wait(MAX_WARMUP_MS, signal, warmup.ready),
    );

  const retryIn = scheduler.retries(endpoint);
  for (;;) {
    const permit = await scheduler.acquire(pending);
    if (!permit) return STOPPED;
    const builder = new ReplyBuilder(listener, request.messages);
    let backoff: number | undefined;
    begun = false;
    try {
      const key = await keyFor(pending);
      const send = await connect({ ...endpoint, key }, wire);
      if (signal.aborted) return STOPPED;
      const { sent, chars, crc } = post(send, wire, request, target);
      const without = target.without.length > 0 ? [...target.without] : undefined;
      listener.sent?.({ host: String(sent.getHeader('host')), wire: endpoint.wire, crc, without });
      const failure = judged(await attempt(sent, wire, builder, watchdog, signal), request);
      const usage = begun ? measureUsage(builder, chars, request) : NO_USAGE;
      if (!failure || signal.aborted) {
        builder.close();
        if (builder.finish) scheduler.succeeded();
        if (builder.finish && notes.length > 0) {
          pending.learn(target.without);
          for (const note of notes) listener.adapted?.(note);
        }
        return { finish: signal.aborted ? 'stopped' : (builder.finish ?? 'stopped'), usage, refusal: builder.refusal };
      }
      const field = refusedField(failure, wire, request, target);
      if (field) {
        target = { ...target, without: [...target.without, field] };
        notes.push(`${describeCause(failure, endpoint)}, so ${request.model.ref} is asked without ${field}.`);
      }
      const renewsKey: boolean = failure.kind === 'auth' && endpoint.keyCommand !== undefined && !hasRenewedKey;
      if (renewsKey) endpoint.keyCommand?.expire(key);
      hasRenewedKey ||= renewsKey;
      backoff = field || renewsKey ? 0 : retryIn(permit, failure);
      if (backoff === undefined || builder.callIds.size) {
        builder.close();
        return backoff === undefined ? failed(failure, pending, usage) : { finish: 'broken', usage };
      }
      if (begun || backoff) listener.retry(describeCause(failure, endpoint), usage);
    } finally {
      scheduler.release(pending, permit, builder.finish === 'stop' && builder.callIds.size > 0 && !signal.aborted);
    }
    if (backoff) await listener.pause({ reason: 'queue', detail: 'Waiting to try again' }, wait(backoff, signal));
  }
}

export function createReplier(registry: ModelRegistry, schedulers: Schedulers): Models['reply'] {
  const warmer = new CacheWarmer();
  const refusedFields = new Map<string, readonly string[]>();

  return async (request, listener, signal, settings) => {
    let pending: PendingReply | undefined;
    try {
      const endpoint = registry.usable(request.model.provider, settings());
      const scheduler = schedulers.at(endpoint);
      const limit = () => settings().get(`providers.${endpoint.name}.concurrency`);
      const warmup = warmer.join(request, endpoint);
      const key = modelKey(endpoint, request.model.id);
      const target = wireTarget(registry, endpoint, request.model.id, refusedFields.get(key));
      const learn = (without: readonly string[]) => refusedFields.set(key, without);
      const { agent } = request;
      pending = { agent, limit, listener, signal, request, endpoint, settings, scheduler, target, learn, warmup };
      return await requestWithRetries(pending);
    } catch (error) {
      if (signal.aborted) return STOPPED;
      if (pending && error instanceof ProviderError) return failed(error, pending, NO_USAGE);
      return { finish: 'broken', usage: NO_USAGE, failure: { kind: 'error', message: errorMessage(error) } };
    } finally {
      pending?.warmup?.settle(false);
    }
  };
}
