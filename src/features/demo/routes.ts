import type { FeatureRoutes } from '../../server/router.ts';

export const routes: FeatureRoutes = ({ app }) => ({
  'POST /chats/demo': async () => app.start(await (await import('./project.ts')).prepareDemo(app)),
});
