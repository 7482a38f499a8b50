import type { Commit, Store } from '../store/store.ts';

/** More rows than a few agents write in a tick. */
const BUSY_COMMIT = 16;

/**
 * With many open streams, much survives each minor collection, and V8 answers by growing its young generation to
 * several times the size of all live data. Set at start-up, the flag would void the code cache of Node's own modules.
 */
export function keepHeapSmall(store: Store): void {
  store.on('commit', function watch({ agents, entries }: Commit) {
    if (agents.size + entries.length < BUSY_COMMIT) return;
    store.off('commit', watch);
    process.getBuiltinModule('node:v8').setFlagsFromString('--semi-space-growth-factor=1');
  });
}
