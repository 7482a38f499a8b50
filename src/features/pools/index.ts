import * as z from 'zod/mini';
import { requireFrom } from '../../app/add-ons.ts';
import type { App, AppFeature } from '../../app/types.ts';
import { hasReadOnlyChildren } from '../../feature-kit/access.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import type { Settings } from '../../protocol/settings.ts';
import { describePool, POOL_NAME, POOL_NAME_RULE } from '../../protocol/workers.ts';
import type { RunHandle } from '../../runtime/index.ts';
import type { TemporalPools } from './pools.ts';

function checkPool(pool: string, settings: Settings, engine?: string): void {
  if (!settings.get('workers.temporal')) {
    throw new UserError(`There is no pool "${clip(pool, 64)}": the user has not set workers.temporal.`);
  }
  if (!POOL_NAME.test(pool)) throw new UserError(POOL_NAME_RULE);
  if (engine) throw new UserError(`The ${engine} engine runs its own tools here, so it cannot work on a pool.`);
}

/** A task's `pool`: its private checkout is served by a worker on another machine. It must come before `checkouts`. */
export function pools(app: () => App): AppFeature {
  const sdk = () => requireFrom(app().home, 'temporal');
  let loaded: Promise<TemporalPools> | undefined;
  const load = (): Promise<TemporalPools> => {
    loaded ??= import('./pools.ts').then(({ TemporalPools }) => new TemporalPools(app().services, sdk));
    return loaded;
  };
  const enter = async (run: RunHandle, pool: string): Promise<void> => (await load()).enter(run, pool);

  return {
    taskOptions: { pool: { schema: z.string(), describe: describePool } },

    plan({ parent, options, role, model, agent, launch }) {
      const ownPool = (options.pool as string | undefined) ?? role.pool;
      const pool = ownPool ?? parent.launch.pool;
      if (!pool) return;
      checkPool(pool, parent.chat.settings(), model.engine);
      if (ownPool && !options.isolation && hasReadOnlyChildren(parent)) {
        throw new UserError('Your sub-agents are read-only, so they need no checkout. That rules out a pool.');
      }
      if (ownPool) options.isolation = 'checkout';
      launch.pool = pool;
      agent.worker = { pool };
    },

    followUp({ earlier: { worker }, agent }) {
      if (worker) agent.worker = { pool: worker.pool };
    },

    attach(run) {
      const { pool } = run.launch;
      return pool ? { start: () => enter(run, pool) } : undefined;
    },

    methods: () => ({
      async checkPool(pool, folder, settings) {
        checkPool(pool, settings);
        await (await load()).check(folder, settings);
      },
      workers: async (settings) => (settings.get('workers.temporal') ? (await load()).workers(settings) : []),
    }),

    close: async () => (await loaded)?.close(),
  };
}
