import type { Agent } from '../../protocol/agent.ts';
import type { SettingsView, Sourced } from '../../protocol/api/views.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Overrides, SettingKey, Settings } from '../../protocol/settings.ts';
import { offeredEffort } from '../../runtime/index.ts';
import { withoutCredentials } from '../../settings/credentials.ts';
import { globalFile, projectFile } from '../../settings/home.ts';
import { checkOverrides, saveSetting } from '../../settings/index.ts';
import { editLists } from '../../settings/lists.ts';
import { projectIsGlobal, readSettingsFile } from '../../settings/read.ts';
import { firstMaskIn } from '../../tools/secrets/masks.ts';
import type { Site } from '../context.ts';
import type { Handlers } from '../router.ts';
import { broaderSettings, resolveTarget, type SettingsTarget } from '../settings-target.ts';
import { postNotification } from '../webhook.ts';

const sourced = (settings: Settings, key: SettingKey): Sourced => ({
  value: withoutCredentials(settings.get(key)),
  source: settings.source(key),
});

export function settingsRoutes(site: Site) {
  const { app } = site;

  function ownValues({ folder, chat }: SettingsTarget): Overrides {
    if (chat) return chat.settings;
    if (folder && projectIsGlobal(app.home, folder)) return {};
    return readSettingsFile(folder ? projectFile(folder) : globalFile(app.home))?.values ?? {};
  }

  /** What the chat's model and thinking level would be, were they taken from the settings again. */
  function freshChoices({ model: present }: Agent, settings: Settings): Overrides {
    try {
      const model = app.models.resolve(settings.get('model') ?? present, settings, present.split('/')[0]);
      return {
        model: model.ref,
        thinking: offeredEffort(app.models.resolve(present, settings), settings.get('thinking')),
      };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { model: settings.get('model') ?? present, thinking: settings.get('thinking') };
    }
  }

  /** A chat keeps its model and thinking level when broader settings change, and so comes to override them. */
  function keptChoices(agent: Agent, settings: Settings, broader: Settings, own: Overrides): SettingsView['values'] {
    const fresh = freshChoices(agent, settings);
    const kept = (key: 'model' | 'thinking', value: string | undefined) => {
      const differs = value !== fresh[key];
      const source = differs ? 'chat' : settings.source(key);
      return { value, source, own: own[key] ?? (differs ? value : undefined), inherited: sourced(broader, key) };
    };
    return { model: kept('model', agent.model), thinking: kept('thinking', agent.effort) };
  }

  function view(place: SettingsTarget): SettingsView {
    const { scope, folder, chat, agent } = place;
    const settings = app.settings(folder, chat?.settings);
    const broader = broaderSettings(site, place);
    const own = ownValues(place);
    const entries = [...new Set([...settings.keys(), ...settings.ignored])].map((key) => [
      key,
      { ...sourced(settings, key), own: withoutCredentials(own[key]), inherited: sourced(broader, key) },
    ]);
    const values = { ...Object.fromEntries(entries), ...(agent && keptChoices(agent, settings, broader, own)) };
    const { trusted, ignored, heldBack } = settings;
    return { scope, folder, trusted, ignored, heldBack, values };
  }

  return {
    'GET /settings': ({ query }) => app.views.settings(view(resolveTarget(site, query))),
    'PATCH /settings': async ({ query, body }, { key }) => {
      const place = resolveTarget(site, query);
      const edited = body.lists && editLists(ownValues(place), body.lists);
      const values = { ...checkOverrides(body.set ?? {}), ...edited?.set };
      const unset = [...(body.unset ?? []), ...(edited?.unset ?? [])];
      const mask = firstMaskIn(JSON.stringify(body));
      if (mask) throw new UserError(`Not saved: ${mask} only hides a secret. Leave it out, or edit the settings file.`);
      if ([...Object.keys(values), ...unset].includes('retention.days')) site.maintenance.sweepSoon();
      if (place.chat) return app.command(place.chat.id, { type: 'configure', set: values, unset }, key);
      const changes = [...unset.map((name) => [name, undefined] as const), ...Object.entries(values)];
      for (const [name, value] of changes)
        saveSetting({ home: app.home, folder: place.folder }, place.scope, name, value, body.lists?.[name]);
    },
    'POST /settings/webhook-test': ({ query }) => {
      const { folder, chat } = resolveTarget(site, query);
      const webhook = app.settings(folder, chat?.settings).get('notify.webhook');
      if (!webhook) throw new UserError('No webhook is set.');
      return postNotification(webhook, { event: 'test', text: 'Coppice can reach this webhook.' }).catch((error) => {
        throw new UserError(error.message);
      });
    },
  } satisfies Partial<Handlers>;
}
