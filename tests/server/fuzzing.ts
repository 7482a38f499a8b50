import { seed, trials } from '../support/random-tree.ts';

/** Options for fast-check: short and seeded, unless COPPICE_TRIALS asks for a long run. */
export const seeded = (usual) => ({ seed, numRuns: trials(usual) });

/** Fills `size` characters. At a million, work that grows with the square of the input runs into the test's timeout. */
export const repeated = (unit, size = 1_000_000) => unit.repeat(size / unit.length);
