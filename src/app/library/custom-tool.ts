import * as z from 'zod/mini';
import type { Effect } from '../../protocol/access.ts';
import { UserError } from '../../protocol/errors.ts';
import type { CallContext, Result, RuntimeTool } from '../../runtime/index.ts';
import type { CustomTool } from './types.ts';

const PORTABLE_NAME = /^[a-zA-Z_][\w-]{0,63}$/;
/** Whether a call with this effect must not be made twice. */
const CHANGES: Record<Effect, boolean> = { read: false, look: false, change: true, outside: true };

export function toRuntimeTool({ name, description, schema, effect = 'outside', run }: CustomTool): RuntimeTool {
  if (!PORTABLE_NAME.test(name)) throw new UserError(`The tool name "${name}" must match ${PORTABLE_NAME}.`);
  if (schema?.type !== 'object') throw new UserError(`The schema of the tool "${name}" must have the type "object".`);
  if (!Object.hasOwn(CHANGES, effect))
    throw new UserError(`The effect of the tool "${name}" must be one of: ${Object.keys(CHANGES).join(', ')}.`);
  return {
    name,
    description,
    schema,
    input: z.unknown(),
    changes: CHANGES[effect],
    async prepare(input, context) {
      const subject = JSON.stringify(input);
      const { schemaProblems } = await import('../../tools/json-schema.ts');
      const problems = schemaProblems(subject, schema);
      if (problems) throw new UserError(`The arguments do not match the schema: ${problems}`);
      return {
        intent: { tool: name, effect, subject, rules: [name] },
        execute: () => callUsersCode(run, input, context),
      };
    },
  };
}

/** A tool that ignores its signal must not hold up a stop. */
async function callUsersCode(code: CustomTool['run'], input: unknown, { run, signal }: CallContext): Promise<Result> {
  const answer = Promise.resolve().then(() => code(input as never, { signal }));
  await run.raceWithAbort(answer);
  signal.throwIfAborted();
  const value = await answer;
  return { text: typeof value === 'string' ? value : (JSON.stringify(value) ?? '') };
}
