import type { ClientRequest } from 'node:http';
import { crc32 } from 'node:zlib';
import { messageOf } from '../protocol/errors.ts';
import { NO_USAGE, type Usage } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import { attempt } from './attempt.ts';
import { type Directory, factsAt } from './directory.ts';
import { Draft } from './draft.ts';
import type { Endpoint } from './endpoints.ts';
import { FAN_OUT_MS, FanOut, type Role } from './fan-out.ts';
import { causeOf, explain, Fault, type FaultKind } from './faults.ts';
import { connect, type Send } from './http.ts';
import type { Caller, Scheduler, Schedulers } from './scheduler.ts';
import type { FailureKind, Message, ModelRequest, Models, Reply, ReplyListener } from './types.ts';
import { usageOf } from './usage.ts';
import { wait } from './waits.ts';
import { loadWire } from './wires/index.ts';
import type { Target, Wire } from './wires/wire.ts';

const FIRST_TOKEN_SECONDS = 600;
const PROGRESS_SECONDS = 300;
const LASTING: readonly FaultKind[] = ['auth', 'out_of_funds', 'overflow', 'bad_model', 'bad_request', 'stalled'];
const STOPPED: Reply = { finish: 'stopped', usage: NO_USAGE };
const UNSEEN = { kind: 'text', text: '[An image was left out: this model cannot see images.]' } as const;

interface Job extends Caller {
  listener: ReplyListener;
  request: ModelRequest;
  endpoint: Endpoint;
  settings(): Settings;
  scheduler: Scheduler;
  role?: Role;
}

function failed(fault: Fault, endpoint: Endpoint, usage: Usage): Reply {
  const kind = LASTING.includes(fault.kind) ? (fault.kind as FailureKind) : 'error';
  return { finish: 'broken', usage, failure: { kind, message: explain(fault, endpoint) } };
}

const withoutImages = (message: Message): Message =>
  message.role === 'user' && message.parts.some(({ kind }) => kind === 'image')
    ? { ...message, parts: message.parts.map((part) => (part.kind === 'image' ? UNSEEN : part)) }
    : message;

export const targetOf = (endpoint: Endpoint, id: string): Target => ({
  provider: endpoint.name,
  facts: factsAt(endpoint, id),
});

export function encode(wire: Wire, request: ModelRequest, target: Target): ReturnType<Wire['encode']> {
  const blind = target.facts?.images === false;
  return wire.encode(blind ? { ...request, messages: request.messages.map(withoutImages) } : request, target);
}

/** Apart from the attempt, so that nothing holds the body while the reply streams. */
function post(
  send: Send,
  wire: Wire,
  request: ModelRequest,
  target: Target,
): { sent: ClientRequest; chars: number; crc: number } {
  const { path, body, headers } = encode(wire, request, target);
  return { sent: send(path, body, headers), chars: body.length, crc: crc32(body) };
}

async function converse(job: Job): Promise<Reply> {
  const { request, endpoint, listener, signal, scheduler, role } = job;
  const wire = await loadWire(endpoint.wire);
  const send = await connect(endpoint, wire);
  const target = targetOf(endpoint, request.model.id);
  let begun = false;
  const watch = {
    allowance: (flowing: boolean) =>
      flowing
        ? (job.settings().get(`providers.${endpoint.name}.progressSeconds`) ?? PROGRESS_SECONDS)
        : (job.settings().get(`providers.${endpoint.name}.firstTokenSeconds`) ?? FIRST_TOKEN_SECONDS),
    onBegin() {
      begun = true;
      role?.settle(true);
    },
  };
  if (role?.ready) await listener.pause({ reason: 'queue' }, wait(FAN_OUT_MS, signal, role.ready));

  const retryIn = scheduler.retries(endpoint);
  for (;;) {
    const place = await scheduler.enter(job);
    if (!place) return STOPPED;
    const draft = new Draft(listener, request.messages);
    let backoff: number | undefined;
    begun = false;
    try {
      if (signal.aborted) return STOPPED;
      const { sent, chars, crc } = post(send, wire, request, target);
      listener.sent?.({ host: String(sent.getHeader('host')), wire: endpoint.wire, crc });
      const fault = await attempt(sent, wire, draft, watch, signal);
      const usage = begun ? usageOf(draft, chars, request, target.facts) : NO_USAGE;
      if (!fault || signal.aborted) {
        draft.close();
        if (draft.finish) scheduler.succeeded();
        return { finish: signal.aborted ? 'stopped' : (draft.finish ?? 'stopped'), usage };
      }
      backoff = retryIn(place, fault);
      if (backoff === undefined || draft.callIds.size) {
        draft.close();
        return backoff === undefined ? failed(fault, endpoint, usage) : { finish: 'broken', usage };
      }
      if (begun || backoff) listener.retry(causeOf(fault, endpoint), usage);
    } finally {
      scheduler.leave(job, place, draft.finish === 'stop' && draft.callIds.size > 0 && !signal.aborted);
    }
    if (backoff) await listener.pause({ reason: 'queue' }, wait(backoff, signal));
  }
}

export function createReplier(directory: Directory, schedulers: Schedulers): Models['reply'] {
  const fanOut = new FanOut();

  return async (request, listener, signal, settings) => {
    let job: Job | undefined;
    try {
      const endpoint = directory.usable(request.model.provider, settings());
      const scheduler = schedulers.at(endpoint);
      const limit = () => settings().get(`providers.${endpoint.name}.concurrency`);
      const role = fanOut.join(request, endpoint);
      job = { agent: request.agent, limit, listener, signal, request, endpoint, settings, scheduler, role };
      return await converse(job);
    } catch (error) {
      if (signal.aborted) return STOPPED;
      if (job && error instanceof Fault) return failed(error, job.endpoint, NO_USAGE);
      return { finish: 'broken', usage: NO_USAGE, failure: { kind: 'error', message: messageOf(error) } };
    } finally {
      job?.role?.settle(false);
    }
  };
}
