import type { ProviderView } from '../../protocol/api/views.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Settings } from '../../protocol/settings.ts';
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
    const allowed = settings.get('otherProviders.allowed');
    return models.providers(settings).map((provider) => {
      const { name, baseUrl } = provider;
      const bare = allowed.includes(name) && settings.get(`providers.${name}.baseUrl`) === undefined;
      const consent = `${name}@${baseUrl}`;
      return { ...provider, consent, allowed: bare || allowed.includes(consent) };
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
