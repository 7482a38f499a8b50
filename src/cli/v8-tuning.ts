import type { Commit, Store } from '../store/store.ts';

/** More rows than a few agents write in a tick. */
const BUSY_COMMIT = 16;

const FLAGS = [
  // With many open streams, much survives each collection, and V8 answers by growing both of its generations to several
  // times the size of all live data.
  { name: 'semi-space-growth-factor', usual: 2, tuned: 1 },
  { name: 'heap-growing-percent', usual: 0, tuned: 70 },
  // V8 optimises code that is merely warm, which costs more time than it saves, and memory that is never given back.
  process.versions.node.startsWith('20.')
    ? { name: 'interrupt-budget', usual: 67_584, tuned: 1_000_000 }
    : { name: 'invocation-count-for-maglev', usual: 400, tuned: 4_000 },
];

function setFlags(to: 'usual' | 'tuned'): void {
  process.getBuiltinModule('node:v8').setFlagsFromString(FLAGS.map((flag) => `--${flag.name}=${flag[to]}`).join(' '));
}

/** Tunes V8 for many agents, once there are many. Set at start-up, a flag would void the code cache of Node's modules. */
export function tuneV8WhenBusy(store: Store): void {
  store.on('commit', function watch({ agents, entries }: Commit) {
    if (agents.size + entries.length < BUSY_COMMIT) return;
    store.off('commit', watch);
    setFlags('tuned');
    // Compiled code is cached at the exit, and serves only a process with the same flags.
    process.prependOnceListener('exit', () => setFlags('usual'));
  });
}
