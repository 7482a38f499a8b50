import { startOfToday } from '../../protocol/overview.ts';
import type { FeatureRoutes } from '../../server/router.ts';
import { readOverview } from './overview.ts';

export const routes: FeatureRoutes = ({ app }) => ({
  'GET /overview': ({ query }) => readOverview(app, query.since ?? startOfToday()),
});
