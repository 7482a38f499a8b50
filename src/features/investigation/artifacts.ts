import * as z from 'zod/mini';
import { readArtifact } from '../../protocol/artifact.ts';
import { plural } from '../../protocol/format.ts';
import type { Tool } from '../../tools/types.ts';

/** The call's input is the artifact, so there is nothing more to store. */
const artifactTool = (
  name: string,
  description: string,
  input: z.ZodMiniType<{ title: string }>,
): Tool<{ title: string }> => ({
  ...{ name, description, input, changes: false },
  intent: ({ title }) => ({ tool: name, effect: 'read', subject: title, rules: [] }),
  async run(call) {
    const { rows } = readArtifact(name, JSON.stringify(call));
    return { text: `The ${name} is shown to the user, with ${plural(rows.length, 'row')}.`, artifact: true };
  },
});

export const chart = artifactTool(
  'chart',
  "Show the user a chart. spec is Vega-Lite, with its rows inline in data.values. Leave out size and colours. Times show in the reader's zone unless the scale's type is utc.",
  z.object({ title: z.string(), spec: z.record(z.string(), z.unknown()) }),
);

export const table = artifactTool(
  'table',
  'Show the user a sortable table. Each row has a value for each column; give numbers as numbers.',
  z.object({
    title: z.string(),
    columns: z.array(z.string()).check(z.minLength(1)),
    rows: z.array(z.array(z.union([z.string(), z.number(), z.boolean(), z.null()]))),
  }),
);
