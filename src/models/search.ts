// A provider's own web search, as a request apart: its results then never have to be replayed in a conversation.
import { once } from 'node:events';
import type { ClientRequest, IncomingMessage } from 'node:http';
import { UserError } from '../protocol/errors.ts';
import { type Model, NO_USAGE } from '../protocol/model.ts';
import type { Endpoint } from './endpoints.ts';
import { causeOf, explain, Fault, httpFault } from './faults.ts';
import { connect, networkFault, readBody } from './http.ts';
import type { Caller, Scheduler } from './scheduler.ts';
import type { SearchAnswer } from './types.ts';
import { wait } from './waits.ts';
import { loadWire } from './wires/index.ts';

const WAIT_MS = 120_000;
const MAX_OUTPUT = 4096;
/** Providers charge for each search on top of its tokens, and few of them say how much. */
const ESTIMATED_FEE_USD = 0.01;

type Source = SearchAnswer['sources'][number];
type Read = { text: (string | undefined)[]; sources: Source[]; input?: number; output?: number };
type Tokens = { input_tokens?: number; output_tokens?: number };

interface Dialect<Body> {
  request(id: string, prompt: string): [path: string, body: object];
  read(body: Body): Read;
}

const anthropic: Dialect<{ content: { text?: string; content?: unknown }[]; usage?: Tokens }> = {
  request: (model, content) => [
    '/messages',
    {
      ...{ model, max_tokens: MAX_OUTPUT, messages: [{ role: 'user', content }] },
      tools: [{ type: 'web_search_20250305', name: 'web_search', max_uses: 1 }],
    },
  ],
  read: ({ content, usage }) => ({
    text: content.map((block) => block.text),
    sources: content.flatMap((block) => (Array.isArray(block.content) ? block.content : [])),
    ...{ input: usage?.input_tokens, output: usage?.output_tokens },
  }),
};

type OutputItem = { type: string; content?: { text?: string; annotations?: Source[] }[] };
const responses: Dialect<{ output: OutputItem[]; usage?: Tokens }> = {
  request: (model, input) => [
    '/responses',
    { model, input, store: false, max_output_tokens: MAX_OUTPUT, tools: [{ type: 'web_search' }] },
  ],
  read({ output, usage }) {
    const parts = output.flatMap(({ type, content = [] }) => (type === 'message' ? content : []));
    return {
      text: parts.map((part) => part.text),
      sources: parts.flatMap((part) => part.annotations ?? []),
      ...{ input: usage?.input_tokens, output: usage?.output_tokens },
    };
  },
};

const gemini: Dialect<{
  candidates?: {
    content?: { parts?: { text?: string }[] };
    groundingMetadata?: { groundingChunks?: { web?: { uri: string; title?: string } }[] };
  }[];
  usageMetadata?: { promptTokenCount?: number; candidatesTokenCount?: number; thoughtsTokenCount?: number };
}> = {
  request: (id, text) => [
    `/models/${encodeURIComponent(id)}:generateContent`,
    { contents: [{ role: 'user', parts: [{ text }] }], tools: [{ googleSearch: {} }] },
  ],
  read: ({ candidates: [first] = [], usageMetadata: usage }) => ({
    text: first?.content?.parts?.map((part) => part.text) ?? [],
    sources: (first?.groundingMetadata?.groundingChunks ?? []).flatMap(({ web }) =>
      web ? { url: web.uri, title: web.title } : [],
    ),
    input: usage?.promptTokenCount,
    output: (usage?.candidatesTokenCount ?? 0) + (usage?.thoughtsTokenCount ?? 0),
  }),
};

const openRouter: Dialect<{
  choices: { message: { content?: string; annotations?: { url_citation?: Source }[] } }[];
  usage?: { prompt_tokens?: number; completion_tokens?: number };
}> = {
  request: (model, content) => [
    '/chat/completions',
    {
      model,
      max_tokens: MAX_OUTPUT,
      messages: [{ role: 'user', content }],
      tools: [{ type: 'openrouter:web_search' }],
    },
  ],
  read: ({ choices: [first], usage }) => ({
    text: [first?.message.content],
    sources: first?.message.annotations?.flatMap((note) => note.url_citation ?? []) ?? [],
    ...{ input: usage?.prompt_tokens, output: usage?.completion_tokens },
  }),
};

async function answerTo(request: ClientRequest, stop: AbortSignal): Promise<string | Fault> {
  const signal = AbortSignal.any([stop, AbortSignal.timeout(WAIT_MS)]);
  signal.addEventListener('abort', () => request.destroy());
  request.on('error', () => {}); // `once` reports it, and after that the body is cut short.
  try {
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    const answer = await readBody(response, 8 << 20);
    signal.throwIfAborted();
    const { statusCode = 0, headers, complete } = response;
    if (statusCode !== 200) return httpFault(statusCode, headers, answer);
    return complete ? answer : new Fault('broken', 'the answer ended early');
  } catch (error) {
    stop.throwIfAborted();
    if (signal.aborted) throw new UserError(`The search gave no answer in ${WAIT_MS / 1000} s.`);
    return networkFault(error as NodeJS.ErrnoException, request);
  }
}

/** It shares the endpoint's places, cooldown and retries with replies. */
async function scheduled(
  send: () => ClientRequest,
  endpoint: Endpoint,
  scheduler: Scheduler,
  caller: Caller,
): Promise<string> {
  const { listener, signal } = caller;
  for (let retries = 0; ; ) {
    const place = await scheduler.enter(caller);
    if (!place) throw signal.reason;
    let backoff: number | undefined;
    try {
      const answer = await answerTo(send(), signal);
      if (typeof answer === 'string') {
        scheduler.succeeded();
        return answer;
      }
      if (answer.kind === 'rate_limit')
        backoff = scheduler.throttle(place, answer, causeOf(answer, endpoint)) ? 0 : undefined;
      else backoff = answer.kind === 'stale_socket' ? 0 : scheduler.backoff(answer, retries++);
      if (backoff === undefined) throw new UserError(`The search failed: ${explain(answer, endpoint)}`);
    } finally {
      scheduler.leave(caller, place, false);
    }
    if (backoff) await listener.pause({ reason: 'queue' }, wait(backoff, signal));
  }
}

export async function search(
  endpoint: Endpoint,
  model: Model,
  query: string,
  scheduler: Scheduler,
  caller: Caller,
): Promise<SearchAnswer> {
  const { wire, name, preset } = endpoint;
  const byWire = {
    anthropic,
    responses,
    gemini,
    chat: name === 'openrouter' ? openRouter : undefined,
    ollama: undefined,
  };
  const dialect: Dialect<unknown> | undefined = byWire[wire];
  if (!dialect) {
    throw new UserError(
      `${preset.label} has no web search. The user can set BRAVE_API_KEY, or web.searchUrl to a SearXNG.`,
    );
  }
  const prompt = `Search the web once for the query below, and say briefly what the results show.\n\n${query}`;
  const [path, body] = dialect.request(model.id, prompt);
  const send = await connect(endpoint, await loadWire(wire));
  const answer = await scheduled(() => send(path, JSON.stringify(body)), endpoint, scheduler, caller);
  const { text, sources, input = 0, output = 0 } = dialect.read(JSON.parse(answer));
  const { price } = model;
  const costUsd = price ? (input * price.input + output * price.output) / 1e6 + ESTIMATED_FEE_USD : null;
  return {
    text: text.join('').trim(),
    sources: sources.flatMap(({ url, title }) => (url ? { url, title } : [])),
    usage: { ...NO_USAGE, modelCalls: 1, inputTokens: input, outputTokens: output, costUsd },
  };
}
