import type { WireName } from '../presets.ts';
import type { Wire } from './wire.ts';

const LOADERS: Record<WireName, () => Promise<Wire>> = {
  anthropic: async () => (await import('./anthropic.ts')).anthropic,
  chat: async () => (await import('./chat.ts')).chat,
  responses: async () => (await import('./responses.ts')).responses,
  gemini: async () => (await import('./gemini.ts')).gemini,
  ollama: async () => (await import('./ollama.ts')).ollama,
};
const loaded: Partial<Record<WireName, Promise<Wire>>> = {};

export function loadWire(name: WireName): Promise<Wire> {
  loaded[name] ??= LOADERS[name]();
  return loaded[name];
}
