import { dirname } from 'node:path';
import type { App, CsvOrder, NewChat } from '../../app/types.ts';
import type { CsvJob, CsvOptions } from '../../protocol/csv.ts';
import type { Definition } from '../../protocol/definition.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import type { Settings } from '../../protocol/settings.ts';
import { findRole } from '../../runtime/index.ts';
import { CsvJobs } from '../../store/csv-jobs.ts';
import { newId } from '../../store/database.ts';
import type { Tables } from '../../store/store.ts';
import { DAY_MS } from '../../time/day.ts';
import { checkSchema } from '../../tools/json-schema.ts';
import { GUESS_IN_NAME } from '../../tools/tables/decode.ts';
import { IF_HEADERLESS } from '../../tools/tables/layout.ts';
import { checkCounts, readTable, type Table } from '../../tools/tables/read.ts';
import { checkOutput } from './output.ts';

const TOTALS = /^((grand )?totals?|sum):?$/i;

function findColumn({ columns }: Table, name: string): number {
  const plain = (text: string): string => text.trim().toLowerCase();
  const index = columns.includes(name) ? columns.indexOf(name) : columns.map(plain).indexOf(plain(name));
  if (index < 0) throw new UserError(`There is no column "${name}". Valid: ${clip(columns.join(', '), 1000)}.`);
  return index;
}

async function storeRows(jobs: CsvJobs, job: CsvJob, table: Table, signal?: AbortSignal): Promise<void> {
  const { id, input, idColumn } = job;
  const key = idColumn === undefined ? undefined : findColumn(table, idColumn);
  await table.checkLength();
  for await (const { line, cells } of table.rows) {
    signal?.throwIfAborted();
    checkCounts(input, ++job.total);
    if (key !== undefined && !cells[key]?.trim()) throw new UserError(`Line ${line} of ${input} has no ${idColumn}.`);
    while (job.columns.length < cells.length) job.columns.push('');
    jobs.addRow(id, job.total, cells);
  }
  if (job.total === 0) throw new UserError(`${input} has a header, but no rows. ${IF_HEADERLESS}`);
  if (key === undefined) return;
  job.idColumn = table.columns[key];
  const twice = jobs.repeated(id, key);
  if (!twice) return;
  throw new UserError(
    `Rows ${twice.first} and ${twice.last} of ${input} have the same ${idColumn}, "${clip(twice.value, 80)}".`,
  );
}

/** A currency, a percent sign, or anything short in brackets. */
const UNIT = /^([\p{Sc}%]|°[CF]?|USD|EUR|GBP|[kmc]?[gml]|m?s|[([].{1,12}[)\]])$/u;

function holdsUnits(cells: string[]): boolean {
  const filled = cells.map((cell) => cell.trim()).filter(Boolean);
  return filled.every((cell) => UNIT.test(cell));
}

/** The user always hears what was guessed, and what was left out. Nothing tells a header from a row of plain words. */
function remarkOn(
  { columns, title, sheet, decoder }: Table,
  { headerless, input }: CsvJob,
  firstRow: string[],
  lastRow: string[],
): string | undefined {
  const remarks: string[] = [];
  if (sheet?.others.length) {
    remarks.push(`Only the sheet "${sheet.name}" is read, not ${clip(sheet.others.join(', '), 200)}.`);
  }
  const guessed = decoder.guessed ?? GUESS_IN_NAME.exec(input)?.[1];
  if (guessed) remarks.push(`The file was read as ${guessed}. If letters are wrong, save it as "CSV UTF-8".`);
  if (holdsUnits(firstRow)) remarks.push('The first row seems to hold units, and gets a worker like any other.');
  if (TOTALS.test(lastRow.find((cell) => cell.trim())?.trim() ?? '')) {
    remarks.push('The last row seems to hold totals, and gets a worker like any other.');
  }
  if (!headerless) {
    if (title) remarks.push(`"${title}" was taken for a title, and left out.`);
    remarks.push(`"${clip(columns.join(', '), 200)}" was taken for the header, and gets no worker.`, IF_HEADERLESS);
  }
  return remarks.join(' ') || undefined;
}

/** Refuses a role that does not exist, or a pool that cannot be used. A pool with no worker yet is waited for. */
export async function checkWorkers(
  app: App,
  { agent = 'general', pool }: CsvOptions,
  roles: Definition[],
  folder: string,
  settings: Settings,
): Promise<void> {
  const role = findRole(agent, roles);
  const wanted = pool ?? role.pool;
  if (wanted) await app.checkPool(wanted, folder, settings);
}

/** Checks the order and copies its rows into the store, so that the job needs the file no more. */
export async function prepareJob(
  store: Tables,
  ids: Pick<CsvJob, 'id' | 'chatId'>,
  { source, output: wanted, ...options }: CsvOrder,
  signal?: AbortSignal,
): Promise<CsvJob> {
  const jobs = new CsvJobs(store.db);
  if (options.schema) checkSchema(options.schema);
  const input = 'path' in source ? source.path : undefined;
  const { output, written } = checkOutput(jobs, wanted, { input, limit: options.limit });
  const table = await readTable(source, options.headerless, dirname(output));
  const job: CsvJob = {
    ...ids,
    ...options,
    createdAt: Date.now(),
    instruction: '',
    input: source.name,
    columns: [...table.columns],
    delimiter: table.delimiter,
    bom: false,
    // An attached workbook has become text already.
    fromWorkbook: table.sheet !== undefined || /\.xls[xm]$/i.test(source.name),
    output,
    written,
    total: 0,
    completed: 0,
    failed: 0,
  };
  jobs.dropUnstarted(Date.now() - DAY_MS);
  jobs.save(job);
  try {
    await storeRows(jobs, job, table, signal);
  } catch (error) {
    jobs.delete(job.id);
    throw error;
  } finally {
    table.close();
  }
  job.bom = table.decoder.needsBom;
  const rowAfter = (after: number): string[] => jobs.rows(job.id, { after, limit: 1 })[0]?.cells ?? [];
  job.remark = remarkOn(table, job, rowAfter(0), rowAfter(job.total - 1));
  jobs.save(job);
  return job;
}

export async function prepareJobChat(app: App, chat: NewChat, order: CsvOrder) {
  const { agents } = await app.definitions(chat.folder);
  const settings = app.settings(chat.folder, chat.settings);
  await checkWorkers(app, order, agents, chat.folder, settings);
  const id = newId();
  await prepareJob(app.store, { id, chatId: id }, order);
  return (commandId?: string) =>
    app
      .start({ ...chat, id, engine: 'csv', settings: { ...chat.settings, mode: 'chat' } }, commandId)
      .catch((error) => {
        if (error instanceof UserError) new CsvJobs(app.store.db).delete(id);
        throw error;
      });
}
