import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { App } from '../../app/types.ts';
import type { NewChat } from '../../modes/chats.ts';
import { prepareJobChat } from '../../modes/csv/prepare.ts';
import type { Agent } from '../../protocol/agent.ts';
import { type CsvOptions, ORDERS, parseSchema } from '../../protocol/csv.ts';
import { messageOf, UserError } from '../../protocol/errors.ts';
import { CsvJobs } from '../../store/csv-jobs.ts';

export interface CsvFlags extends Omit<CsvOptions, 'schema'> {
  csv?: string;
  out?: string;
  schema?: string;
  retryFailed?: boolean;
  allRows?: boolean;
}

function schemaFrom(folder: string, given: string): CsvOptions['schema'] {
  if (given.trim().startsWith('{')) return parseSchema(given);
  try {
    return parseSchema(new TextDecoder().decode(readFileSync(resolve(folder, given))));
  } catch (error) {
    throw new UserError(`--schema ${given}: ${messageOf(error)}`);
  }
}

/** Reads the file, so that a mistake in it is known before anything starts. Gives the function that starts the job. */
export function prepare(
  app: App,
  chat: NewChat,
  { csv, out, schema, headerless, idColumn, agent, pool, parallel, limit }: CsvFlags,
) {
  if (!csv || !out) throw new UserError('A CSV job needs both --csv INPUT and --out OUTPUT.');
  const { folder } = chat;
  return prepareJobChat(app, chat, {
    ...{ source: { name: csv, path: resolve(folder, csv) }, output: resolve(folder, out) },
    ...{
      headerless,
      idColumn,
      agent,
      pool,
      parallel,
      limit,
      schema: schema === undefined ? undefined : schemaFrom(folder, schema),
    },
  });
}

/** The message with which `--resume` passes the flags on to a job. */
export function orderFor(app: App, agent: Agent, flags: CsvFlags): string {
  const { retryFailed, csv, out, schema, headerless, idColumn, agent: role, pool, parallel, limit } = flags;
  if ([csv, out, schema, headerless, idColumn, role, pool, parallel, limit].some((given) => given !== undefined))
    throw new UserError('A job keeps its file and options. Give --resume without them.');
  if (!new CsvJobs(app.store.db).get(agent.id)) throw new UserError(`${agent.id} is not a CSV job.`);
  return retryFailed ? ORDERS.retry : ORDERS.rest;
}
