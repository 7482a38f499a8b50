import type { ProviderView } from '../../protocol/api/views.ts';
import { UserError } from '../../protocol/errors.ts';
import { isChecked, type Settings } from '../../protocol/settings.ts';
import { knownFolder, type Site } from '../context.ts';
import { found } from '../errors.ts';
import type { Handlers } from '../router.ts';

export function providerRoutes(site: Site) {
  const { app } = site;
  const { models } = app;
  const settingsIn = (folder?: string): Settings => app.settings(folder && knownFolder(site, folder));

  function known(name: string): string {
    const provider = models.providers(app.settings()).find((each) => each.name === name);
    return found(provider, `provider ${name}`).name;
  }

  function views(settings: Settings): ProviderView[] {
    return models.providers(settings).map((provider) => {
      return { ...provider, consent: `${provider.name}@${provider.baseUrl}`, allowed: isChecked(provider, settings) };
    });
  }

  return {
    'GET /models': async ({ query }) => {
      const settings = settingsIn(query.folder);
      const preferred = await models.preferred(settings).catch((error) => {
        if (!(error instanceof UserError)) throw error;
      });
      return { models: models.list(settings), preferred: preferred?.ref };
    },
    'GET /providers': ({ query }) => views(settingsIn(query.folder)),
    'PUT /providers/:name/key': ({ name, body }) => models.saveKey(known(name), body.key),
    'DELETE /providers/:name/key': ({ name }) => models.saveKey(known(name), null),
    'POST /providers/:name/test': ({ name }) => models.discover(known(name), app.settings()),
  } satisfies Partial<Handlers>;
}
