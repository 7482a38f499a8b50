import type { SettingsView, Sourced } from '../../protocol/api/views.ts';
import type { Chat } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Overrides, SettingKey, Settings } from '../../protocol/settings.ts';
import { withoutCredentials } from '../../settings/credentials.ts';
import { globalFile, projectFile } from '../../settings/home.ts';
import { checkOverrides, saveSetting } from '../../settings/index.ts';
import { editLists } from '../../settings/lists.ts';
import { projectIsGlobal, readSettingsFile } from '../../settings/load.ts';
import { SCHEMA } from '../../settings/schema.ts';
import { KEY_MASK, maskKeysIn } from '../../tools/secrets.ts';
import { requireChat, requireProject, type Site } from '../context.ts';
import type { Handlers } from '../router.ts';
import { postNotification } from '../webhook.ts';

type SettingsTarget =
  | { scope: 'global'; folder?: undefined; chat?: undefined }
  | { scope: 'project'; folder: string; chat?: undefined }
  | { scope: 'chat'; folder: string; chat: Chat };

const sourced = (settings: Settings, key: SettingKey): Sourced => ({
  value: withoutCredentials(settings.get(key)),
  source: settings.source(key),
});

export function settingsRoutes(site: Site) {
  const { app } = site;

  function resolveTarget(query: { folder?: string; chat?: string }): SettingsTarget {
    if (query.chat !== undefined) {
      const chat = requireChat(site, query.chat);
      return { scope: 'chat', folder: chat.folder, chat };
    }
    return query.folder === undefined
      ? { scope: 'global' }
      : { scope: 'project', folder: requireProject(site, query.folder) };
  }

  function ownValues({ folder, chat }: SettingsTarget): Overrides {
    if (chat) return chat.settings;
    if (folder && projectIsGlobal(app.home, folder)) return {};
    return readSettingsFile(folder ? projectFile(folder) : globalFile(app.home))?.values ?? {};
  }

  function view(place: SettingsTarget): SettingsView {
    const { scope, folder, chat } = place;
    const settings = app.settings(folder, chat?.settings);
    const broader = scope === 'global' ? undefined : app.settings(chat?.folder);
    const own = ownValues(place);
    const values = [...new Set([...settings.keys(), ...settings.ignored])].map((key) => {
      const inherited: Sourced = broader ? sourced(broader, key) : { value: SCHEMA[key]?.default, source: 'default' };
      return [key, { ...sourced(settings, key), own: withoutCredentials(own[key]), inherited }];
    });
    return { scope, folder, trusted: settings.trusted, ignored: settings.ignored, values: Object.fromEntries(values) };
  }

  return {
    'GET /settings': ({ query }) => maskKeysIn(view(resolveTarget(query)), app.secrets()),
    'PATCH /settings': async ({ query, body }, { key }) => {
      const place = resolveTarget(query);
      const edited = body.lists && editLists(ownValues(place), body.lists);
      const values = { ...checkOverrides(body.set ?? {}), ...edited?.set };
      const unset = [...(body.unset ?? []), ...(edited?.unset ?? [])];
      if (JSON.stringify(body).includes(KEY_MASK))
        throw new UserError(`Not saved: ${KEY_MASK} only hides a key. Leave it out, or edit the settings file.`);
      if ([...Object.keys(values), ...unset].includes('retention.days')) site.maintenance.sweepSoon();
      if (place.chat) return app.command(place.chat.id, { type: 'configure', set: values, unset }, key);
      const changes = [...unset.map((name) => [name, undefined] as const), ...Object.entries(values)];
      for (const [name, value] of changes)
        saveSetting({ home: app.home, folder: place.folder }, place.scope, name, value);
    },
    'POST /settings/webhook-test': ({ query }) => {
      const { folder, chat } = resolveTarget(query);
      const webhook = app.settings(folder, chat?.settings).get('notify.webhook');
      if (!webhook) throw new UserError('No webhook is set.');
      return postNotification(webhook, { event: 'test', text: 'Coppice can reach this webhook.' }).catch((error) => {
        throw new UserError(error.message);
      });
    },
  } satisfies Partial<Handlers>;
}
