import { UserError } from '../protocol/errors.ts';
import type { Model } from '../protocol/model.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Endpoint } from './endpoints.ts';
import type { ModelRegistry } from './registry.ts';
import type { Servers } from './servers.ts';

const NO_PROVIDER =
  'No model provider is connected. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY, ' +
  'XAI_API_KEY, OPENROUTER_API_KEY or CUSTOM_BASE_URL, start Ollama, LM Studio or llama.cpp, or try the demo (in a terminal, --model demo).';

async function firstListed(endpoint: Endpoint, servers: Servers, settings: Settings): Promise<Model> {
  const { name, preset } = endpoint;
  const [model] = await servers.discover(endpoint, settings).catch((error) => {
    if (error instanceof UserError) error.message += ` If it lists no models, set the model to ${name}/ID.`;
    throw error;
  });
  if (!model) throw new UserError(`${preset.label} lists no models. Set the model to ${name}/ID.`);
  return model;
}

/** A new chat's model: the one in the settings, else a connected provider's, else one that runs on this machine. */
export async function preferredModel(registry: ModelRegistry, servers: Servers, settings: Settings): Promise<Model> {
  const chosen = settings.get('model');
  if (chosen) return registry.resolve(chosen, settings);

  const connected = registry.connected(settings);
  const first = connected.find(({ preset }) => preset.kind !== 'local' && !preset.lastChoice);
  if (first) {
    const id = first.preset.defaultModel ?? first.models[0];
    return id ? registry.resolve(`${first.name}/${id}`, settings) : firstListed(first, servers, settings);
  }

  const [local] = await servers.discoverLocal(settings);
  if (local) return local;

  const last = connected.find(({ preset }) => preset.lastChoice);
  if (last) return registry.resolve(`${last.name}/${last.preset.defaultModel}`, settings);
  throw new UserError(NO_PROVIDER);
}
