import type { Settings } from './settings.ts';
/** A `coppice worker` process, as it describes itself. */
export interface WorkerInfo {
  /** Differs for each process. */
  id: string;
  name: string;
  version: string;
  pools: string[];
  /** How many tasks it takes at once from each of its pools. */
  capacity: number;
  /** How many it has now. */
  tasks: number;
}

/** Where a sub-agent's files and commands are. It has no `name` until a worker has taken it. */
export interface OnWorker {
  pool: string;
  name?: string;
}

export const POOL_NAME = /^[\w.-]{1,64}$/;
export const POOL_NAME_RULE = "A pool's name has up to 64 letters, digits, dots, hyphens and underscores.";

export const describeWorker = ({ pools, tasks, capacity, version }: WorkerInfo): string =>
  `Pool ${pools.join(', ')}; ${tasks} of ${capacity * pools.length} places taken; version ${version}`;

export const placeOfWork = ({ pool, name }: OnWorker): string => (name ? `${name} (pool ${pool})` : `pool ${pool}`);

const ABOUT_POOL =
  'Runs it, isolated, on another machine of this pool of workers. The pool is "default" unless the user names another.';

/** Where there are no workers, no request pays for the argument. */
export const describePool = (settings: Settings): string | false =>
  settings.get('workers.temporal') ? ABOUT_POOL : false;
