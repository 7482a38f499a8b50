import type { FeatureRoutes } from '../../server/router.ts';

export const routes: FeatureRoutes = ({ app }) => ({
  'GET /agents/:id/changes': ({ id }) => app.changes(id),
  'POST /agents/:id/merge': ({ id, query }) => app.merge(id, query.commit, { keepBoth: query.keep === 'both' }),
  'GET /agents/:id/conflicts': ({ id }) => app.conflicts(id),
  'POST /agents/:id/conflicts/settle': ({ id, body: { commit, choices } }) => app.merge(id, commit, { choices }),
  'GET /agents/:id/merges': ({ id }) => app.merges(app.store.agents.require(id).id),
  'POST /agents/:id/undo': ({ id }) => app.undo(id),
  'GET /agents/:id/step': ({ id, query }) => app.step(id, query),
});
