import type { ProviderView, SettingsView } from '../../../src/protocol/api/views.ts';
import type { ListEdit } from '../../../src/protocol/settings.ts';
import { call, refresh, settingValue } from '../../data/index.ts';

export interface Connection {
  /** Each is left as it is when absent. */
  baseUrl?: string;
  wire?: string;
  key?: string;
}

/** The items of `otherProviders.allowed` that name this provider, at any address. */
export const consentsTo = (name: string, allowed: string[] = []): string[] =>
  allowed.filter((item) => item === name || item.startsWith(`${name}@`));

const globalSettings = (): Promise<SettingsView> => call('GET /settings', { query: {} });

/** Consent is for one address, so it does not come back when an old address does. */
const consentDropped = (settings: SettingsView, name: string): Record<string, ListEdit> => ({
  'otherProviders.allowed': { remove: consentsTo(name, settingValue(settings, 'otherProviders.allowed')) },
});

export async function saveConnection(
  name: string,
  { key, baseUrl, wire }: Connection,
  models: ListEdit,
): Promise<void> {
  const set = { [`providers.${name}.baseUrl`]: baseUrl, [`providers.${name}.wire`]: wire };
  const lists = { [`providers.${name}.models`]: models, ...(baseUrl && consentDropped(await globalSettings(), name)) };
  await call('PATCH /settings', { query: {}, body: { set, lists } });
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
  await call('PATCH /settings', { query: {}, body: { unset, lists: consentDropped(settings, name) } }).finally(refresh);
}
