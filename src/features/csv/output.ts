import { accessSync, constants, existsSync, lstatSync, realpathSync, renameSync, statSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, parse } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import { type CsvJob, fieldsOf, type ShownRow } from '../../protocol/csv.ts';
import { UserError } from '../../protocol/errors.ts';
import type { EntryOf } from '../../protocol/record.ts';
import { cellText, inertCell } from '../../protocol/spreadsheet.ts';
import { CsvJobs, type StoredRow } from '../../store/csv-jobs.ts';
import { newId } from '../../store/database.ts';
import type { Store } from '../../store/store.ts';

const PAGE_ROWS = 200;
export const UNANSWERED = 'It needed an approval that nobody was there to give.';

/** Gives each name that is blank or taken one of its own: `status`, `status_2`. */
export function distinct(names: string[]): string[] {
  /** Each name in lower case, with the last number that was put after it. */
  const taken = new Map<string, number>();
  return names.map((given, index) => {
    const base = given.trim() || `column_${index + 1}`;
    let [name, count] = [base, taken.get(base.toLowerCase()) ?? 1];
    while (taken.has(name.toLowerCase())) name = `${base}_${++count}`;
    taken.set(name.toLowerCase(), 1).set(base.toLowerCase(), count);
    return name;
  });
}

export function shownRow(store: Store, job: CsvJob, { number, state, worker, ending, cells }: StoredRow): ShownRow {
  const ended = ending && state !== 'running' ? (store.records.get(ending) as EntryOf<'ending'>) : undefined;
  const result = ended?.state === 'completed' ? ended.result.trim() : '';
  const fields = fieldsOf(job);
  const values = fields.length > 0 && result ? new Map(Object.entries(Object(JSON.parse(result)))) : undefined;
  const results = fields.length > 0 ? fields.map((field) => cellText(values?.get(field))) : [result];
  const cause =
    ended?.state === 'completed' ? UNANSWERED : (ended?.detail ?? `The worker's run ended as ${ended?.state}.`);
  const error = state === 'failed' ? cause : '';
  return { number, state, worker: worker ?? undefined, cells, results, error };
}

/** The output as it stands, a page of rows at a time. The user's own cells are kept as they are. */
export function* outputText(store: Store, job: CsvJob): Generator<string> {
  const { columns } = job;
  const fields = fieldsOf(job);
  const added = distinct([...columns, 'status', ...(fields.length > 0 ? fields : ['result']), 'error']).slice(
    columns.length,
  );
  const format = { delimiter: /\.tsv$/i.test(job.output) ? '\t' : ',', quoted_match: /[\r\n]/ };
  yield stringify([[...columns, ...added.map(inertCell)]], { ...format, bom: job.bom });
  for (let after = 0; after < job.total; after += PAGE_ROWS) {
    const rows = new CsvJobs(store.db).rows(job.id, { after, limit: PAGE_ROWS }).map((row) => {
      const { cells, state, results, error } = shownRow(store, job, row);
      return [...cells, state === 'running' ? 'stopped' : state, ...[...results, error].map(inertCell)];
    });
    yield stringify(rows, format);
  }
}

function stampOf(path: string): string | undefined {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  return stat && `${stat.ino} ${stat.size} ${stat.mtimeMs}`;
}

/** Only a job's own output, untouched since, is ever replaced. */
function isFree(jobs: CsvJobs, path: string): boolean {
  const stamp = stampOf(path);
  return !stamp || jobs.wrote(path, stamp);
}

/** Gives the output's real path, or throws if it cannot be written without loss. */
export function checkOutput(jobs: CsvJobs, path: string, input?: string): string {
  try {
    accessSync(`${dirname(path)}/`, constants.W_OK);
  } catch {
    throw new UserError(`The output cannot be written: ${dirname(path)} is not a folder, or is read-only.`);
  }
  const output = join(realpathSync(dirname(path)), basename(path));
  const [from, to] = [input, output].map((file) => (file && existsSync(file) ? statSync(file) : undefined));
  if (from && from.ino === to?.ino && from.dev === to.dev) {
    throw new UserError('The output would overwrite the input. Give it another name.');
  }
  if (!isFree(jobs, output))
    throw new UserError(`${path} exists. Remove it, or give the output another name.`, 'conflict');
  return output;
}

/** Writes the output in one step, and notes that on `job`. If the file has been changed meanwhile, it writes beside it. */
export async function writeOutput(store: Store, job: CsvJob): Promise<void> {
  const { dir, name, ext } = parse(job.output);
  if (!existsSync(dir) || realpathSync(dir) !== dir) throw new UserError(`The output's folder, ${dir}, is gone.`);
  const draft = join(dir, `.${name}.${newId()}.tmp`);
  try {
    await writeFile(draft, outputText(store, job), { flag: 'wx' });
    const jobs = new CsvJobs(store.db);
    if (!isFree(jobs, job.output)) {
      for (let count = 2; stampOf(job.output); count++) job.output = join(dir, `${name}-${count}${ext}`);
    }
    renameSync(draft, job.output);
    job.written = stampOf(job.output);
  } finally {
    await rm(draft, { force: true });
  }
}
