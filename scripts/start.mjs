// One process, with no shell in between, so that the signals that npm passes on reach Coppice.
import './setup.mjs';

await import('../dist/coppice.cjs');
