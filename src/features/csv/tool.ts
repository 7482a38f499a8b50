import * as z from 'zod/mini';
import type { Agent } from '../../protocol/agent.ts';
import { PARALLEL } from '../../protocol/csv.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { awaitAll } from '../../runtime/delegation/delegate.ts';
import { admit } from '../../runtime/delegation/roster.ts';
import { planChild } from '../../runtime/launch/launch.ts';
import type { CallContext, RuntimeTool } from '../../runtime/services.ts';
import { fileIntent, resolvePath } from '../../tools/files/place.ts';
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

async function start(call: Input, context: CallContext): Promise<Agent> {
  const { run, signal } = context;
  const { session } = run;
  const { csv, out, instruction, id_column: idColumn, budget, ...options } = call;
  // The same reply may have written the file.
  await context.replyEnded;
  const source = await resolvePath({}, csv, 'read', context);
  if (!source.inside) throw new UserError(`${source.shown} is outside the workspace. Copy it in first.`);
  const output = await resolvePath(call, out, 'write', context);
  const { agents: roles } = await session.services.definitions(session.chat.folder);
  const settings = session.settings();
  await checkWorkers(options, roles, settings, () => session.services.pools.check(session.chat.folder, settings));
  const task = {
    description: clip(`Each row of ${source.shown}`, 80),
    prompt: instruction,
    role: call.agent ?? 'general',
    budget,
  };
  const { agent, launch, mail } = planChild(
    context,
    { ...task, fork: false, background: false, continuable: true },
    // Only the rows go to a role's pool.
    roles.map((role) => ({ ...role, pool: undefined })),
  );
  admit(run, 1);
  const order = { ...options, idColumn, source: { name: source.shown, path: source.path }, output: output.path };
  await prepareJob(session.fenced, { id: agent.id, chatId: agent.chatId }, order, signal);
  signal.throwIfAborted();
  agent.nickname = session.supervisor.nextNickname();
  session.supervisor.spawn(run, agent, { ...launch, engine: 'csv' }, mail, context.replyEnded);
  run.append({ kind: 'child', call: context.call, agent: agent.id });
  return agent;
}

export const csvJob: RuntimeTool<Input> = {
  name: 'csv_job',
  description:
    'Run a sub-agent on each row of a CSV file, and write the rows with their results to a new file, out. Each gets the instruction as written, then its row as JSON. schema: a JSON Schema whose properties become columns. headerless: the first row is data too. limit: a trial on the first rows.',
  input,
  changes: false,
  waits: true,
  async intent(call, context) {
    const intent = await fileIntent('write', call, call.out, 'write', context);
    return { ...intent, warning: `This is a CSV job: it starts a sub-agent for each row of ${call.csv}.` };
  },

  async run(call, context) {
    const { run } = context;
    // A call that is taken up again after a stop or a crash finds its job.
    const job = run.session.supervisor.children(run.agent.id, context.call)[0] ?? (await start(call, context));
    await awaitAll(run, [job]);
    return { text: '', reports: run.takeReports([job]) };
  },
};
