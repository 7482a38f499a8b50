import * as z from 'zod/mini';
import type { Model } from '../model.ts';
import type { WorkerInfo } from '../workers.ts';
import { inFolder, json, nonBlank } from './parts.ts';
import type { ModelList, ProviderView } from './views.ts';

export const PROVIDER_ROUTES = {
  'GET /models': { about: 'The models of connected providers', query: inFolder, returns: json<ModelList>() },
  'GET /providers': {
    about: 'Providers. Keys are never returned',
    query: inFolder,
    returns: json<ProviderView[]>(),
  },
  'PUT /providers/:name/key': { about: "Save a provider's key", body: z.strictObject({ key: nonBlank }) },
  'DELETE /providers/:name/key': { about: "Forget a provider's saved key" },
  'POST /providers/:name/test': { about: 'Ask a provider for its models', returns: json<Model[]>() },
  'POST /providers/:name/trial': {
    about: 'The same with another address, wire, key or named models, none of which is saved',
    body: z.strictObject({
      baseUrl: z.optional(z.string()),
      wire: z.optional(z.string()),
      key: z.optional(nonBlank),
      models: z.optional(z.array(z.string())),
    }),
    returns: json<Model[]>(),
  },
  'GET /workers': {
    about: 'The workers that answer now, and the version that they need',
    returns: json<{ version: string; workers: WorkerInfo[] }>(),
  },
};
