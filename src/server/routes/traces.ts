import { explore } from '../../traces/explorer.ts';
import { indexBatch } from '../../traces/indexer.ts';
import { rebuildRequest } from '../../traces/request.ts';
import { timelineOf } from '../../traces/timeline.ts';
import { chatOf, type Site } from '../context.ts';
import type { Handlers } from '../router.ts';

export function traceRoutes(site: Site) {
  const { app, upkeep } = site;
  const { store } = app;
  const { index } = upkeep;
  return {
    'GET /chats/:id/timeline': ({ id, query }) =>
      store.db.snapshot(() => timelineOf(store, chatOf(site, id).id, query)),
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
