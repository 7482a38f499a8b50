import { requireProject } from '../../server/context.ts';
import type { FeatureRoutes } from '../../server/router.ts';
import { locate } from '../../setup/places.ts';
import { editNote, listMemories } from './views.ts';

export const routes: FeatureRoutes = (site) => {
  const { app } = site;
  return {
    'GET /memory': async ({ query }) => {
      const folder = requireProject(site, query.folder);
      return listMemories(locate(app, folder), (await app.definitions(folder)).agents);
    },
    'PUT /memory': ({ query, body }) => editNote(locate(app, requireProject(site, query.folder)), body),
  };
};
