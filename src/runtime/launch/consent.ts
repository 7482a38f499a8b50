// Which providers a chat's work may go to.

import type { Model, Provider } from '../../protocol/model.ts';
import { isChecked } from '../../protocol/settings.ts';
import { Failure } from '../seam/errors.ts';
import type { RunHooks } from '../seam/feature.ts';
import type { ChatHandle, RunHandle } from '../seam/handles.ts';
import type { Services } from '../seam/services.ts';

/** What the choice of a provider depends on. A page has this much without a running chat. */
export type ProviderContext = Pick<ChatHandle, 'settings'> & { services: Pick<Services, 'models'> };

const listProviders = (chat: ProviderContext): Provider[] => chat.services.models.providers(chat.settings());

/** The provider of the chat's own agent, which needs no consent. */
export const ownProvider = (chat: ChatHandle): string | undefined => chat.agent(chat.id)?.model.split('/')[0];

/** Why sub-agents may not use this other provider at all, if they may not. */
export function whyForbidden(chat: ProviderContext, name: string): string | undefined {
  const settings = chat.settings();
  if (!settings.get('otherProviders.enabled')) return 'other providers are off (otherProviders.enabled)';
  const provider = listProviders(chat).find((each) => each.name === name);
  if (provider && isChecked(provider, settings)) return undefined;
  const hint = settings.get('otherProviders.allowed').includes(name)
    ? `; its address is changed, so list it as ${name}@URL`
    : '';
  return `${name} is not checked in otherProviders.allowed${hint}`;
}

/** Why an agent may not pick this other provider by itself, if it may not. The user's message has `named` some. */
export function whyNotPicked(chat: ProviderContext, name: string, named: string[]): string | undefined {
  const invited = chat.settings().get('otherProviders.automatic') || named.includes(name);
  return whyForbidden(chat, name) ?? (invited ? undefined : `the user's message did not name ${name}`);
}

const OTHER_NAMES: Record<string, string[]> = {
  anthropic: ['claude'],
  openai: ['gpt', 'chatgpt'],
  google: ['gemini'],
  xai: ['grok'],
};

/** A message with one of these words seldom means the provider, which its label names. */
const EVERYDAY_WORDS = ['together', 'vercel'];

/** The providers that a message names as whole words. */
export function providersNamed(chat: ChatHandle, message: string): string[] {
  const words = (text: string): string => ` ${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ' ')} `;
  // Quoted code names no provider, and nor does a file such as CLAUDE.md.
  const prose = message.replace(/^(`{3,}(?!`)).*?^\1/gms, '');
  const said = words(prose.replace(/(?<!\S)\S+\.(md|json|toml|ya?ml|[jt]sx?|py)\b/gi, ''));
  const isSaid = (name: string) =>
    EVERYDAY_WORDS.includes(name) ? prose.includes(`${name}/`) : said.includes(words(name));
  return listProviders(chat)
    .filter(({ name, label }) => [name, label, ...(OTHER_NAMES[name] ?? [])].some(isSaid))
    .map((provider) => provider.name);
}

/** See `RunHandle.model`. */
export async function consentedModel(run: RunHandle, hooks: RunHooks[]): Promise<Model> {
  const { chat, agent, launch } = run;
  const model = chat.services.models.resolve(agent.model, chat.settings());
  for (const each of hooks) if (each.beforeModel) await each.beforeModel(model);
  const closed = launch.otherProvider === model.provider && whyForbidden(chat, model.provider);
  if (closed) throw new Failure('declined', `It may no longer use ${model.ref}: ${closed}.`);
  return model;
}
