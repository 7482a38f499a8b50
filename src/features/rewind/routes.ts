import type { FeatureRoutes } from '../../server/router.ts';

export const routes: FeatureRoutes = ({ app }) => ({
  'GET /agents/:id/history': ({ id }) => app.history(id),
  'POST /agents/:id/rewind': ({ id, body }) => app.rewind(id, body),
  'POST /agents/:id/retry': ({ id, body }) => app.retry(id, body),
  'POST /chats/:id/rewind/undo': ({ id, body }) => app.undoRewind(id, body),
});
