import type { IncomingMessage } from 'node:http';
import { UserError } from '../protocol/errors.ts';
import { LOCAL_WINDOW } from './directory.ts';
import type { Endpoint } from './endpoints.ts';
import { explain, Fault, httpFault } from './faults.ts';
import { connect, networkFault, readBody, type Send } from './http.ts';
import { loadWire } from './wires/index.ts';
import type { Listed } from './wires/wire.ts';

const MAX_LISTING = 32 * 2 ** 20;
const NOT_FOR_CHAT = /embed|whisper|tts|dall-e|moderation|transcribe|realtime|rerank|imagen|gpt-image/i;

/** Every wire's listing fits this. The last three fields are how vLLM, llama.cpp and Gemini state a window. */
interface Entry {
  id?: string;
  name?: string;
  supportedGenerationMethods?: string[];
  context_length?: number;
  max_input_tokens?: number;
  max_model_len?: number;
  meta?: { n_ctx?: number };
  inputTokenLimit?: number;
}

function parseListing(body: string): Listed[] {
  try {
    const { data, models }: { data?: Entry[]; models: Entry[] } = JSON.parse(body);
    return (data ?? models)
      .filter((entry) => entry.supportedGenerationMethods?.includes('generateContent') ?? true)
      .map(({ id, name = '', context_length, max_input_tokens, max_model_len, meta, inputTokenLimit }) => ({
        id: id ?? name.replace(/^models\//, ''),
        contextWindow: [context_length, max_input_tokens, max_model_len, meta?.n_ctx, inputTokenLimit].find(
          (size) => Number.isInteger(size) && size,
        ),
      }))
      .filter(({ id }) => id.trim() && !NOT_FOR_CHAT.test(id));
  } catch {
    throw new Fault('error', 'its answer is not a list of models');
  }
}

async function get(send: Send, path: string, withinMs: number, question?: object): Promise<string> {
  const request = send(path, question && JSON.stringify(question));
  const timer = setTimeout(() => request.destroy(new Error('no answer')), withinMs);
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request.on('response', resolve).on('error', (error) => reject(networkFault(error, request))),
    );
    const body = await readBody(response, MAX_LISTING);
    if (response.statusCode === 200) return body;
    if (response.statusCode === 404) throw new Fault('error', 'HTTP 404 for its list of models');
    throw httpFault(response.statusCode ?? 0, response.headers, body);
  } finally {
    clearTimeout(timer);
  }
}

export async function listModels(endpoint: Endpoint, withinMs: number): Promise<Listed[]> {
  try {
    const wire = await loadWire(endpoint.wire);
    const send = await connect(endpoint, wire);
    // OpenRouter lists its models for anyone, so the listing alone would pass a wrong key.
    if (endpoint.name === 'openrouter') await get(send, '/key', withinMs);
    return parseListing(await get(send, wire.listing, withinMs));
  } catch (error) {
    throw error instanceof Fault ? new UserError(explain(error, endpoint), 'unreachable') : error;
  }
}

/** Ollama reserves memory for the window that it is asked for, so only a Modelfile's `num_ctx` goes past the usual. */
function ollamaWindow(body: string): number {
  const { parameters, model_info: info }: { parameters?: string; model_info?: Record<string, unknown> } =
    JSON.parse(body);
  const chosen = Number(/^num_ctx\s+(\d+)/m.exec(parameters ?? '')?.[1]) || LOCAL_WINDOW;
  return Math.min(chosen, Number(info?.[`${info['general.architecture']}.context_length`]) || Infinity);
}

/** The window that a local server gives this model, if it says. */
export async function windowAt(endpoint: Endpoint, id: string, withinMs: number): Promise<number | undefined> {
  if (endpoint.wire === 'ollama') {
    const send = await connect(endpoint, await loadWire('ollama'));
    return ollamaWindow(await get(send, '/show', withinMs, { model: id }));
  }
  const listed = await listModels(endpoint, withinMs);
  // A server with one model answers to any name.
  return listed.find((model) => model.id === id || listed.length === 1)?.contextWindow;
}
