import { UserError } from '../../protocol/errors.ts';
import { findUnknownNames } from '../../settings/names.ts';
import { requireProject, type Site } from '../context.ts';
import type { Handlers } from '../router.ts';

export function definitionRoutes(site: Site) {
  const { app } = site;
  return {
    'GET /definitions': async ({ query }) => {
      const folder = requireProject(site, query.folder);
      const { agents, problems } = await app.definitions(folder);
      const settings = app.settings(query.folder);
      const resolve = (name: string | undefined): string | undefined => {
        try {
          return name && name !== 'inherit' ? app.models.resolve(name, settings).ref : name;
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
        }
      };
      const views = agents.map((agent) => ({
        ...agent,
        usableModel: [agent.model, ...(agent.fallbackModels ?? [])].map(resolve).find(Boolean),
      }));
      return { agents: views, problems: [...(await findUnknownNames(app, folder)), ...problems] };
    },
  } satisfies Partial<Handlers>;
}
