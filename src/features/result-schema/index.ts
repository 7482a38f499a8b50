import * as z from 'zod/mini';
import type { Feature } from '../../runtime/index.ts';
import { instruction } from './instruction.ts';

/** A task's `schema`, or a chat's `resultSchema`: its result must be JSON that matches. */
export const resultSchema: Feature = {
  taskOptions: {
    schema: { schema: z.record(z.string(), z.unknown()), summary: 'schema: a JSON Schema for its result.' },
  },

  plan({ options, launch, preamble }) {
    if (!options.schema) return;
    launch.schema = options.schema as Record<string, unknown>;
    preamble.push(instruction(launch.schema));
  },

  attach(run) {
    const { schema } = run.launch;
    if (schema) return { review: async (reply) => (await import('./review.ts')).reviewAgainstSchema(reply, schema) };
    const ofChat = !run.parent && run.chat.settings().get('resultSchema');
    return ofChat ? import('./chat.ts').then(({ forChat }) => forChat(run, JSON.parse(ofChat))) : undefined;
  },
};
