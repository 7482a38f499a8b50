import { runTraceJob } from '../../app/trace-jobs.ts';
import { explore } from '../../traces/explorer.ts';
import { indexBatch } from '../../traces/indexer.ts';
import { rebuildRequest } from '../../traces/request.ts';
import { requireChat, type Site } from '../context.ts';
import type { Handlers } from '../router.ts';

export function traceRoutes(site: Site) {
  const { app, maintenance } = site;
  const { store } = app;
  const { index } = maintenance;
  return {
    'GET /chats/:id/timeline': ({ id, query }) =>
      runTraceJob(app, { name: 'timeline', chatId: requireChat(site, id).id, input: query }),
    'GET /entries/:id/request': ({ id }) => rebuildRequest(app, Number(id)),
    'GET /traces': ({ query }) => {
      const behind = indexBatch(store, index);
      return { ...store.db.snapshot(() => explore(store, index, query)), behind };
    },
    'GET /traces/stats': ({ query }) => {
      indexBatch(store, index);
      return { roles: index.groups('role', query), models: index.groups('model', query) };
    },
  } satisfies Partial<Handlers>;
}
