import type { ProviderView, SettingsView } from '../../../src/protocol/api/views.ts';
import { call, refresh } from '../../data/index.ts';

export interface Connection {
  /** Each is left as it is when absent. */
  baseUrl?: string;
  wire?: string;
  key?: string;
}

export const withoutConsent = (allowed: string[], name: string): string[] =>
  allowed.filter((item) => item !== name && !item.startsWith(`${name}@`));

const globalSettings = (): Promise<SettingsView> => call('GET /settings', { query: {} });

/** Consent is for one address, so it does not come back when an old address does. */
function consentDropped({ values }: SettingsView, name: string): Record<string, unknown> {
  const allowed = values['otherProviders.allowed']?.own as string[] | undefined;
  return allowed ? { 'otherProviders.allowed': withoutConsent(allowed, name) } : {};
}

export async function saveConnection(name: string, { key, baseUrl, wire }: Connection): Promise<void> {
  const set = {
    ...(baseUrl && { [`providers.${name}.baseUrl`]: baseUrl, ...consentDropped(await globalSettings(), name) }),
    ...(wire && { [`providers.${name}.wire`]: wire }),
  };
  await call('PATCH /settings', { query: {}, body: { set } });
  if (key) await call('PUT /providers/:name/key', { name, body: { key } });
  // This is how the server learns its models. The card shows a failure, when the user tests it.
  await call('POST /providers/:name/test', { name }).catch(() => {});
}

/** Forgets its key, its address and all else that is saved for it. */
export async function disconnect({ name }: ProviderView): Promise<void> {
  await call('DELETE /providers/:name/key', { name });
  const settings = await globalSettings();
  const unset = Object.keys(settings.values).filter((key) => key.replace(/\.\w+$/, '') === `providers.${name}`);
  if (String(settings.values.model?.own).startsWith(`${name}/`)) unset.push('model');
  await call('PATCH /settings', { query: {}, body: { unset, set: consentDropped(settings, name) } }).finally(refresh);
}
