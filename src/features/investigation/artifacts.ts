import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import * as z from 'zod/mini';
import { readArtifact } from '../../protocol/artifact.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { plural } from '../../protocol/format.ts';
import { awakeTimeout } from '../../time/awake.ts';
import type { Tool } from '../../tools/types.ts';

const TRIAL = { seconds: 30, megabytes: 512 };

/** In a thread of its own, since a chart's transforms can take any time and memory. */
async function checkDrawable(spec: object, signal: AbortSignal): Promise<void> {
  const worker = new Worker(new URL('../chart-worker.cjs', import.meta.url), {
    workerData: spec,
    env: {},
    stdout: true,
    stderr: true,
    resourceLimits: { maxOldGenerationSizeMb: TRIAL.megabytes },
  });
  const deadline = awakeTimeout(TRIAL.seconds * 1000);
  const [failure] = await once(worker, 'message', { signal: AbortSignal.any([signal, deadline]) })
    .catch((error) => [deadline.aborted ? `It takes more than ${TRIAL.seconds} s` : errorMessage(error)])
    .finally(() => worker.terminate());
  signal.throwIfAborted();
  if (failure !== null) throw new UserError(`The chart cannot be drawn, and is not shown: ${failure}`);
}

/** The call's input is the artifact, so there is nothing more to store. */
const artifactTool = (
  name: string,
  description: string,
  input: z.ZodMiniType<{ title: string }>,
): Tool<{ title: string }> => ({
  name,
  description,
  input,
  changes: false,
  prepare: (call, { signal }) => ({
    intent: { tool: name, effect: 'read', subject: call.title, rules: [] },
    async execute() {
      const { rows, spec } = readArtifact(name, JSON.stringify(call));
      if (spec) await checkDrawable(spec, signal);
      return { text: `The ${name} is shown to the user, with ${plural(rows.length, 'row')}.`, artifact: true };
    },
  }),
});

export const chart = artifactTool(
  'chart',
  'Show the user a chart. spec is Vega-Lite, with its rows inline in data.values. Leave out size and colours. Times show as written.',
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
