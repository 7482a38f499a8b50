import { resolve } from 'node:path';
import type { App, NewChat } from '../app/types.ts';
import type { Agent } from '../protocol/agent.ts';
import { type CsvOptions, ORDERS } from '../protocol/csv.ts';
import { UserError } from '../protocol/errors.ts';
import { CsvJobs } from '../store/csv-jobs.ts';
import { inputAt, schemaFrom } from './schema-flag.ts';

export interface CsvFlags extends Omit<CsvOptions, 'schema'> {
  csv?: string;
  out?: string;
  schema?: string;
  retryFailed?: boolean;
  allRows?: boolean;
}

const jobOptions = ({ headerless, idColumn, agent, pool, parallel, limit }: CsvFlags) => ({
  headerless,
  idColumn,
  agent,
  pool,
  parallel,
  limit,
});

/** Reads the file, so that a mistake in it is known before anything starts. Gives the function that starts the job. */
export async function prepare(app: App, chat: NewChat, flags: CsvFlags) {
  const { csv, out, schema } = flags;
  if (!csv || !out) throw new UserError('A CSV job needs both --csv INPUT and --out OUTPUT.');
  return app.prepareCsvJob(chat, {
    ...jobOptions(flags),
    source: { name: csv === '-' ? 'stdin' : csv, path: inputAt(chat.folder, csv) },
    output: resolve(chat.folder, out),
    schema: schema === undefined ? undefined : await schemaFrom(chat.folder, schema),
  });
}

/** The message with which `--resume` passes the flags on to a job. */
export function orderFor(app: App, agent: Agent, flags: CsvFlags): string {
  const { retryFailed, csv, out, schema } = flags;
  if ([csv, out, schema, ...Object.values(jobOptions(flags))].some((given) => given !== undefined))
    throw new UserError('A job keeps its file and options. Give --resume without them.');
  if (!new CsvJobs(app.store.db).get(agent.id)) throw new UserError(`${agent.id} is not a CSV job.`);
  return retryFailed ? ORDERS.retry : ORDERS.rest;
}
