import * as z from 'zod/mini';
import type { Feature } from '../../runtime/index.ts';

const instruction = (schema: object): string =>
  `Your last message must be only a JSON value that matches this schema:\n${JSON.stringify(schema)}`;

/** A task's `schema`: its result must be JSON that matches. */
export const resultSchema: Feature = {
  taskOptions: {
    schema: { schema: z.record(z.string(), z.unknown()), summary: 'schema: a JSON Schema for its result.' },
  },

  plan({ options, launch, preamble }) {
    if (!options.schema) return;
    launch.schema = options.schema as Record<string, unknown>;
    preamble.push(instruction(launch.schema));
  },

  attach({ launch: { schema } }) {
    return schema && { review: async (reply) => (await import('./review.ts')).reviewAgainstSchema(reply, schema) };
  },
};
