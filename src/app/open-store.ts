import { coppiceHome } from '../settings/home.ts';
import { Store } from '../store/store.ts';
import { isAlive } from '../tools/process-mark.ts';

/** The store alone, for what only reads. */
export const openStore = (env: NodeJS.ProcessEnv): Store => new Store(coppiceHome(env), isAlive);
