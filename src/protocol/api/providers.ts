import * as z from 'zod/mini';
import { ENGINE_NAMES } from '../engines.ts';
import type { Model } from '../model.ts';
import type { WorkerInfo } from '../workers.ts';
import { effort } from './agents.ts';
import { flag, inFolder, maybe, named, number, text, texts, words } from './parts.ts';
import type * as View from './views.ts';

const price = z.object({ input: number, output: number, cacheRead: number, cacheWrite: number });

const model = named<Model>(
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
    price: maybe(price),
    longPrices: maybe(z.array(z.object({ above: number, price }))),
  }),
);

const modelList = named<View.ModelList>('ModelList', z.object({ models: z.array(model), preferred: maybe(text) }));

const provider = named<View.ProviderView>(
  'Provider',
  z.object({
    name: text,
    label: text,
    baseUrl: text,
    payer: z.enum(['key', 'subscription', 'local']),
    keyVariable: maybe(text),
    key: maybe(z.enum(['environment', 'saved'])),
    connected: flag,
    custom: flag,
    engine: maybe(flag),
    allowed: flag,
    consent: text,
  }),
);

const worker = named<WorkerInfo>(
  'Worker',
  z.object({ id: text, name: text, version: text, pools: texts, capacity: number, tasks: number }),
);

export const PROVIDER_ROUTES = {
  'GET /models': { about: 'The models of connected providers', query: inFolder, returns: modelList },
  'GET /providers': {
    about: 'Providers. Keys are never returned',
    query: inFolder,
    returns: z.array(provider),
  },
  'PUT /providers/:name/key': { about: "Save a provider's key", body: z.strictObject({ key: words }) },
  'DELETE /providers/:name/key': { about: "Forget a provider's saved key" },
  'POST /providers/:name/test': { about: 'Ask a provider for its models', returns: z.array(model) },
  'POST /providers/:name/trial': {
    about: 'The same with another address, wire, key or named models, none of which is saved',
    body: z.strictObject({ baseUrl: maybe(text), wire: maybe(text), key: maybe(words), models: maybe(z.array(text)) }),
    returns: z.array(model),
  },
  'GET /workers': {
    about: 'The workers that answer now, and the version that they need',
    returns: z.object({ version: z.string(), workers: z.array(worker) }),
  },
};
