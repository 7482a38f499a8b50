// A provider's own web search, as a request apart: its results then never have to be replayed in a conversation.
import type { ClientRequest } from 'node:http';
import { UserError } from '../protocol/errors.ts';
import { type Model, NO_USAGE } from '../protocol/model.ts';
import { awakeTimeout } from '../time/awake.ts';
import type { Endpoint } from './endpoints.ts';
import { explain, ProviderError } from './errors.ts';
import { connect, readResponse } from './http.ts';
import { type Caller, type Scheduler, wait } from './scheduler.ts';
import { type Dialect, searchDialect } from './search-dialects.ts';
import type { SearchAnswer } from './types.ts';
import { computeCost, tokenCount } from './usage.ts';
import { loadWire } from './wires/index.ts';

const WAIT_MS = 120_000;
/** Providers charge for each search on top of its tokens, and few of them say how much. */
const ESTIMATED_FEE_USD = 0.01;

const failure = (error: ProviderError, endpoint: Endpoint) =>
  new UserError(`The search failed: ${explain(error, endpoint)}`);

/** It shares the endpoint's permits, cooldown and retries with replies. */
async function scheduled(
  send: () => ClientRequest,
  endpoint: Endpoint,
  scheduler: Scheduler,
  caller: Caller,
): Promise<string> {
  const { listener, signal } = caller;
  const retryIn = scheduler.retries(endpoint);
  for (;;) {
    const permit = await scheduler.acquire(caller);
    if (!permit) throw signal.reason;
    const timeout = awakeTimeout(WAIT_MS);
    let backoff: number | undefined;
    try {
      signal.throwIfAborted();
      const answer = await readResponse(send(), AbortSignal.any([signal, timeout]));
      scheduler.succeeded();
      return answer;
    } catch (error) {
      signal.throwIfAborted();
      if (timeout.aborted) throw new UserError(`The search gave no answer in ${WAIT_MS / 1000} s.`);
      if (!(error instanceof ProviderError)) throw error;
      backoff = retryIn(permit, error);
      if (backoff === undefined) throw failure(error, endpoint);
    } finally {
      scheduler.release(caller, permit, false);
    }
    if (backoff) await listener.pause({ reason: 'queue', detail: 'Waiting to try again' }, wait(backoff, signal));
  }
}

function readAnswer(dialect: Dialect<unknown>, answer: string, endpoint: Endpoint) {
  try {
    const { text, sources, input, output } = dialect.read(JSON.parse(answer));
    return {
      text: text.join('').trim(),
      sources: sources.flatMap(({ url, title }) => (url ? { url, title } : [])),
      input: tokenCount(input) ?? 0,
      output: tokenCount(output) ?? 0,
    };
  } catch {
    throw failure(new ProviderError('error', 'its answer is not that of a search'), endpoint);
  }
}

export async function search(
  endpoint: Endpoint,
  model: Model,
  query: string,
  scheduler: Scheduler,
  caller: Caller,
): Promise<SearchAnswer> {
  const dialect = searchDialect(endpoint);
  if (!dialect) {
    throw new UserError(
      `${endpoint.preset.label} has no web search. The user can set BRAVE_API_KEY, or web.searchUrl to a SearXNG.`,
    );
  }
  const prompt = `Search the web once for the query below, and say briefly what the results show.\n\n${query}`;
  const [path, body] = dialect.request(model.id, prompt);
  const send = await connect(endpoint, await loadWire(endpoint.wire));
  const answer = await scheduled(() => send(path, JSON.stringify(body)), endpoint, scheduler, caller);
  const { text, sources, input, output } = readAnswer(dialect, answer, endpoint);
  const usage = { ...NO_USAGE, modelCalls: 1, inputTokens: input, outputTokens: output };
  const cost = computeCost(usage, model);
  if (cost.costUsd !== null) cost.costUsd += ESTIMATED_FEE_USD;
  return { text, sources, usage: { ...usage, ...cost } };
}
