import { requireProject } from '../../server/context.ts';
import type { FeatureRoutes } from '../../server/router.ts';

export const routes: FeatureRoutes = (site) => ({
  'GET /blame': ({ query }) => site.app.blame(requireProject(site, query.folder), query.file),
});
