import type { FeatureRoutes } from '../../server/router.ts';

export const routes: FeatureRoutes = ({ app }) => ({
  'POST /agents/:id/bisect': ({ id, body }, { signal }) => app.bisect(id, body, { signal: signal() }),
});
