import * as z from 'zod/mini';
import type { App } from '../../app/types.ts';
import { PARALLEL } from '../../protocol/csv.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { describePool } from '../../protocol/workers.ts';
import { awaitChildren, type CallContext, type ChildPlan, type RuntimeTool } from '../../runtime/index.ts';
import { prepareFileAccess, resolvePath } from '../../tools/files/place.ts';
import { checkWorkers, prepareJob } from './prepare.ts';

const text = z.optional(z.string());
const input = z.object({
  csv: z.string(),
  out: z.string(),
  instruction: z.string().check(z.minLength(1)),
  id_column: text,
  headerless: z.optional(z.boolean()),
  schema: z.optional(z.record(z.string(), z.unknown())),
  agent: text,
  pool: text,
  parallel: z.optional(z.number().check(z.minimum(1), z.maximum(PARALLEL.most), z.multipleOf(1))),
  limit: z.optional(z.number().check(z.minimum(1), z.multipleOf(1))),
  budget: z.optional(z.object({ usd: z.optional(z.number()), tokens: z.optional(z.number()) })),
});
type Input = z.infer<typeof input>;

const DESCRIPTION =
  'Run a sub-agent on each row of a CSV file, and write the rows with their results to a new file, out. Each gets the instruction as written, then its row as JSON. schema: a JSON Schema whose properties become columns. headerless: the first row is data too. limit: a trial on the first rows.';

/** Checks the call, stores its rows, and plans the agent that will run the job. */
async function planJob(call: Input, output: string, app: App, context: CallContext): Promise<ChildPlan> {
  const { run, signal } = context;
  const { chat } = run;
  const { csv, out: _, instruction, id_column: idColumn, budget, ...options } = call;
  const source = await resolvePath(csv, 'read', context);
  if (!source.inside) throw new UserError(`${source.shown} is outside the workspace. Copy it in first.`);
  const { agents: roles } = await chat.services.definitions(chat.folder);
  await checkWorkers(app, options, roles, chat.folder, chat.settings());
  const role = call.agent ?? 'general';
  // Only the rows go to a role's pool.
  const plan = await run.children.planner(
    roles.map((each) => ({ ...each, pool: undefined })),
    [role],
  );
  const description = clip(`Each row of ${source.shown}`, 80);
  const job = plan({ description, prompt: instruction, role, budget, continuable: true }, { origin: context });
  run.children.checkRoom(1);
  const order = { ...options, idColumn, source: { name: source.shown, path: source.path }, output };
  await prepareJob(chat.store, { id: job.agent.id, chatId: chat.id }, order, signal);
  return { ...job, launch: { ...job.launch, engine: 'csv' } };
}

export function csvJobTool(app: App): RuntimeTool {
  const tool: RuntimeTool<Input> = {
    name: 'csv_job',
    description: DESCRIPTION,
    input,
    changes: false,
    waits: true,
    describeArguments: (chat) => ({ pool: describePool(chat.settings()) }),

    async prepare(call, context) {
      const { run } = context;
      const { intent, confirm } = await prepareFileAccess('write', call.out, 'write', context);
      return {
        intent: { ...intent, warning: `This is a CSV job: it starts a sub-agent for each row of ${call.csv}.` },
        async execute() {
          await context.replyEnded; // The same reply may have written the file.
          const job = await run.children.start(context, async () => [
            await planJob(call, (await confirm()).path, app, context),
          ]);
          return awaitChildren(context, job);
        },
      };
    },
  };
  return tool as RuntimeTool;
}
