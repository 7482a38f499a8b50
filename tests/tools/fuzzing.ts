import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { UserError } from '../../src/protocol/errors.ts';

/** For a long run: FUZZ_RUNS=20000 npx vitest run fuzz --testTimeout 0 */
export const RUNS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 300) };
/** It only catches hangs, which a test's own timeout cannot interrupt. */
const PATIENCE_MS = 20_000;

export const madeOf = (units, maxLength = 14) => fc.string({ unit: fc.constantFrom(...units), maxLength, size: 'max' });

/** The value, or undefined after a clear refusal. Any other error fails the test. */
export function orRefusal(work) {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
}

const withoutHanging = (work) => runInNewContext('work()', { work }, { timeout: PATIENCE_MS });

/** For work that may succeed or be refused. */
export const finishes = (work) => orRefusal(() => withoutHanging(work));

/** The message that the work is refused with. Success, a hang or any other error fails the test. */
export function refusalOf(work) {
  try {
    withoutHanging(work);
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
  throw new Error('It was not refused.');
}

export const filled = (unit, length) => unit.repeat(length / unit.length);
