import { version } from '../../../package.json';
import type { FeatureRoutes } from '../../server/router.ts';

export const routes: FeatureRoutes = ({ app }) => ({
  'GET /workers': async () => ({ version, workers: await app.workers(app.settings()) }),
});
