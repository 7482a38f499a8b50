import * as z from 'zod/mini';
import type { Effect } from '../../protocol/access.ts';
import { UserError } from '../../protocol/errors.ts';
import { schemaProblems } from '../../runtime/loop/acceptance.ts';
import type { RuntimeTool } from '../../runtime/services.ts';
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
    async intent(input) {
      const subject = JSON.stringify(input);
      const problems = await schemaProblems(subject, schema);
      if (problems) throw new UserError(`The arguments do not match the schema: ${problems}`);
      return { tool: name, effect, subject, rules: [name] };
    },
    // A tool that ignores its signal must not hold up a stop.
    async run(input, { run: agentRun, signal }) {
      const answer = Promise.resolve().then(() => run(input as never, { signal }));
      await agentRun.unlessCut(answer);
      signal.throwIfAborted();
      const value = await answer;
      return { text: typeof value === 'string' ? value : (JSON.stringify(value) ?? '') };
    },
  };
}
