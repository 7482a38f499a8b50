import { requireProject } from '../../server/context.ts';
import type { FeatureRoutes } from '../../server/router.ts';
import { checkOverrides } from '../../settings/index.ts';
import { Routines } from '../../store/routines.ts';
import { addRoutine, changeRoutine, findRoutine, runRoutine, withRuns } from './routines.ts';

export const routes: FeatureRoutes = (site) => {
  const { app } = site;
  const { store } = app;
  const routines = new Routines(store.db);
  const saved = <Value>(value: Value): Promise<Value> => store.db.committed().then(() => value);
  return {
    'GET /routines': () => store.db.snapshot(() => routines.all().map((routine) => withRuns(store, routine))),
    'POST /routines'({ body: { folder, settings = {}, ...fields } }) {
      const routine = addRoutine(app, requireProject(site, folder), { ...fields, settings: checkOverrides(settings) });
      return saved({ ...routine, runs: [] });
    },
    'PATCH /routines/:id': ({ id, body }) =>
      saved(changeRoutine(app, id, { ...body, settings: body.settings && checkOverrides(body.settings) })),
    'DELETE /routines/:id': ({ id }) => saved(routines.delete(findRoutine(store, id).id)),
    'POST /routines/:id/runs': ({ id }, { key }) => runRoutine(app, findRoutine(store, id), key),
  };
};
