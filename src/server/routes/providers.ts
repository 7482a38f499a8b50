import { isSendable } from '../../models/keys.ts';
import type { ProviderView } from '../../protocol/api/views.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Provider } from '../../protocol/model.ts';
import { isChecked, type Settings } from '../../protocol/settings.ts';
import { checkOverrides } from '../../settings/index.ts';
import { requireProject, type Site } from '../context.ts';
import { orNotFound } from '../errors.ts';
import { modelDiscovery } from '../model-discovery.ts';
import type { Handlers } from '../router.ts';

export function providerRoutes(site: Site) {
  const { app } = site;
  const { models } = app;
  const settingsIn = (folder?: string): Settings => app.settings(folder && requireProject(site, folder));

  function requireProvider(name: string, settings = app.settings()): Provider {
    const provider = models.providers(settings).find((each) => each.name === name);
    return orNotFound(provider, `provider ${name}`);
  }
  const known = (name: string): string => requireProvider(name).name;

  const discoverModels = modelDiscovery(models);

  function views(settings: Settings): ProviderView[] {
    return models.providers(settings).map((provider) => {
      return { ...provider, consent: `${provider.name}@${provider.baseUrl}`, allowed: isChecked(provider, settings) };
    });
  }

  return {
    'GET /models': async ({ query }) => {
      const settings = settingsIn(query.folder);
      await discoverModels(settings);
      const preferred = await models.preferred(settings).catch((error) => {
        if (!(error instanceof UserError)) throw error;
      });
      // A saved model that cannot be used is still the choice: starting a chat then says what is wrong with it.
      return { models: models.list(settings), preferred: preferred?.ref ?? settings.get('model') };
    },
    'GET /providers': async ({ query }) => {
      const settings = settingsIn(query.folder);
      await discoverModels(settings);
      return views(settings);
    },
    'PUT /providers/:name/key': ({ name, body }) => models.saveKey(known(name), body.key),
    'DELETE /providers/:name/key': ({ name }) => models.saveKey(known(name), null),
    'POST /providers/:name/test': ({ name }) => models.discover(known(name), app.settings()),
    'POST /providers/:name/trial': ({ name, body: { key, ...tried } }) => {
      if (key && !isSendable(key)) throw new UserError('That key has spaces or unusual characters in it.');
      const settings = app.settings(undefined, checkOverrides({ providers: { [name]: tried } }));
      return models.trial(requireProvider(name, settings).name, settings, key);
    },
  } satisfies Partial<Handlers>;
}
