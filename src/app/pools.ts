import type { Pools } from '../runtime/services.ts';
import type { GitEnvironment } from '../tools/checkout/git.ts';
import { requireFrom } from './add-ons.ts';

/** Pools of workers, whose code is loaded when one is first asked about. */
export function lazyPools(host: GitEnvironment): Pools {
  let loaded: Promise<Pools> | undefined;
  const load = (): Promise<Pools> => {
    loaded ??= import('../features/pools/pools.ts').then(
      ({ TemporalPools }) => new TemporalPools(host, () => requireFrom(host.home, 'temporal')),
    );
    return loaded;
  };
  return {
    enter: async (...args) => (await load()).enter(...args),
    check: async (...args) => (await load()).check(...args),
    workers: async (settings) => (settings.get('workers.temporal') ? (await load()).workers(settings) : []),
    close: async () => (await loaded)?.close(),
  };
}
