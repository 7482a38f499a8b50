import { Validator } from '@cfworker/json-schema';
import { clip } from '../protocol/format.ts';
import { withCpuTimeout } from './cpu-timeout.ts';

const SECONDS = 5;
const TOO_SLOW = `Checking it against the schema took over ${SECONDS} seconds. Simplify the schema's patterns.`;

/** What keeps this JSON from matching, if anything does. Throws a UserError if a pattern backtracks for too long. */
export function schemaProblems(json: string, schema: object): string | undefined {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    return 'it is not valid JSON.';
  }
  const validator = new Validator(structuredClone(schema), '2020-12', false);
  const { errors } = withCpuTimeout(() => validator.validate(value), TOO_SLOW, SECONDS);
  const problems = errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
  return problems.length > 0 ? clip(problems.join(' '), 1000) : undefined;
}
