import { UserError } from '../protocol/errors.ts';
import { EFFORTS, type Effort } from '../protocol/model.ts';
import { awakeTimeout } from '../time/awake.ts';
import { addressSetting, type Endpoint } from './endpoints.ts';
import { explain, ProviderError } from './errors.ts';
import { connect, readResponse, type Send } from './http.ts';
import type { ListedModel } from './model-info.ts';
import { LOCAL_WINDOW } from './registry.ts';
import { tokenCount } from './usage.ts';
import { loadWire } from './wires/index.ts';

const NOT_FOR_CHAT = /embed|whisper|tts|dall-e|moderation|transcribe|realtime|rerank|imagen|gpt-image/i;

type Support = { supported?: boolean } | null;

/** Every service's listing fits this, each with its own names for the two limits. */
interface Entry {
  id?: string;
  name?: string;
  supportedGenerationMethods?: string[];
  context_length?: number;
  context_window?: number;
  max_context_length?: number;
  max_input_tokens?: number;
  max_model_len?: number;
  meta?: { n_ctx?: number };
  inputTokenLimit?: number;
  max_tokens?: number;
  max_completion_tokens?: number;
  outputTokenLimit?: number;
  top_provider?: { max_completion_tokens?: number };
  capabilities?: {
    image_input?: Support;
    effort?: Partial<Record<Effort, Support>>;
    thinking?: { types?: Record<'adaptive' | 'enabled' | 'disabled', Support> };
  } | null;
}

/** Only Anthropic's list says how a model thinks. */
function traitsOf({ capabilities }: Entry): Partial<ListedModel> {
  const types = capabilities?.thinking?.types;
  if (!types) return {};
  const images = capabilities.image_input?.supported ?? true;
  if (!types.adaptive?.supported)
    return { images, budgeted: true, efforts: types.enabled?.supported ? ['off', 'low', 'medium', 'high'] : [] };
  const efforts = EFFORTS.filter(
    (level) => (level === 'off' ? types.disabled : capabilities.effort?.[level])?.supported,
  );
  return { images, budgeted: false, efforts };
}

function toListed(entry: Entry): ListedModel {
  const contextWindow = [
    entry.context_length,
    entry.context_window,
    entry.max_context_length,
    entry.max_input_tokens,
    entry.max_model_len,
    entry.inputTokenLimit,
    entry.meta?.n_ctx,
  ].find(tokenCount);
  const maxOutput = [
    entry.max_tokens,
    entry.max_completion_tokens,
    entry.outputTokenLimit,
    entry.top_provider?.max_completion_tokens,
  ].find(tokenCount);
  return {
    id: entry.id ?? (entry.name ?? '').replace(/^models\//, ''),
    ...(contextWindow && { contextWindow }),
    ...(maxOutput && { maxOutput }),
    ...traitsOf(entry),
  };
}

function parseListing(body: string): ListedModel[] {
  try {
    const listing: Entry[] | { data?: Entry[]; models: Entry[] } = JSON.parse(body);
    return (Array.isArray(listing) ? listing : (listing.data ?? listing.models))
      .filter((entry) => entry.supportedGenerationMethods?.includes('generateContent') ?? true)
      .map(toListed)
      .filter(({ id }) => id.trim() && !NOT_FOR_CHAT.test(id));
  } catch {
    throw new ProviderError('error', 'its answer is not a list of models');
  }
}

const get = (send: Send, path: string, withinMs: number, question?: object): Promise<string> =>
  readResponse(send(path, question && JSON.stringify(question)), awakeTimeout(withinMs));

/** Where the user or the catalogue names its models, a server need have no list of them. */
export async function listModels(endpoint: Endpoint, withinMs: number): Promise<ListedModel[]> {
  try {
    const wire = await loadWire(endpoint.wire);
    const send = await connect(endpoint, wire);
    // OpenRouter lists its models for anyone, so the listing alone would pass a wrong key.
    if (endpoint.name === 'openrouter') await get(send, '/key', withinMs);
    return parseListing(await get(send, wire.listing, withinMs));
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    const status = /^HTTP (404|405|501)/.exec(error.message)?.[0];
    if (!status) throw new UserError(explain(error, endpoint), 'unreachable');
    if (endpoint.models.length > 0 || (endpoint.preset.lastChoice && !endpoint.urlSource)) return [];
    const fix = `Check ${addressSetting(endpoint)}, or name its models if it keeps no list`;
    throw new UserError(`${endpoint.preset.label} gave no list of models (${status}). ${fix}.`, 'unreachable');
  }
}

/** Ollama reserves memory for the window that it is asked for, so only a Modelfile's `num_ctx` goes past the usual. */
function ollamaWindow(body: string): number {
  const { parameters, model_info: info }: { parameters?: string; model_info?: Record<string, unknown> } =
    JSON.parse(body);
  const chosen = Number(/^num_ctx\s+(\d+)/m.exec(parameters ?? '')?.[1]) || LOCAL_WINDOW;
  return Math.min(chosen, Number(info?.[`${info['general.architecture']}.context_length`]) || Infinity);
}

interface StudioModel {
  key: string;
  loaded_instances: { id: string; config: { context_length: number } }[];
}

/** A model has a window only once it is loaded. An instance answers to its own id, and to its model's key. */
function studioWindow(body: string, id: string): number | undefined {
  const { models }: { models: StudioModel[] } = JSON.parse(body);
  const named = models.flatMap((model) => model.loaded_instances).find((instance) => instance.id === id);
  return tokenCount((named ?? models.find(({ key }) => key === id)?.loaded_instances[0])?.config.context_length);
}

/** The window that a local server gives this model, if it says. */
export async function windowAt(endpoint: Endpoint, id: string, withinMs: number): Promise<number | undefined> {
  if (endpoint.wire === 'ollama') {
    const send = await connect(endpoint, await loadWire('ollama'));
    return ollamaWindow(await get(send, '/show', withinMs, { model: id }));
  }
  if (endpoint.name === 'lmstudio') {
    // Only its own API states a window, and that lies beside the compatible one.
    const root = (path: string) => `${path.replace(/\/v1(\/.*)?$/, '')}/api/v1`;
    const send = await connect(endpoint, { ...(await loadWire('chat')), root });
    return studioWindow(await get(send, '/models', withinMs), id);
  }
  const listed = await listModels(endpoint, withinMs);
  // A server with one model answers to any name.
  return listed.find((model) => model.id === id || listed.length === 1)?.contextWindow;
}

/** Many programs use llama.cpp's former port, so one there gets no key, and counts only if it says that it is llama.cpp. */
export async function isAtFormerUrl(endpoint: Endpoint, withinMs: number): Promise<boolean> {
  const { baseUrl, formerUrl = baseUrl } = endpoint.preset;
  const listAt = async (address: string): Promise<string> => {
    const send = await connect({ ...endpoint, baseUrl: address, key: '', headers: {} }, await loadWire('chat'));
    return get(send, '/models', withinMs);
  };
  const isAbsent = await listAt(baseUrl).then(
    () => false,
    (error) => error.kind === 'unreachable',
  );
  return isAbsent && /"owned_by":\s*"llamacpp"/.test(await listAt(formerUrl).catch(() => ''));
}
