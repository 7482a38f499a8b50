import { accessSync, constants, existsSync, lstatSync, realpathSync, renameSync, statSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, parse } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import { type CsvJob, formatRows, resultFields, type ShownRow } from '../../protocol/csv.ts';
import { UserError } from '../../protocol/errors.ts';
import type { EntryOf } from '../../protocol/record.ts';
import { cellText, inertCell } from '../../protocol/spreadsheet.ts';
import { CsvJobs, type StoredRow } from '../../store/csv-jobs.ts';
import { newId } from '../../store/database.ts';
import type { Tables } from '../../store/store.ts';
import { GUESS_IN_NAME } from '../../tools/tables/decode.ts';

const PAGE_ROWS = 200;
export const UNANSWERED = 'It needed an approval that nobody was there to give.';

/** Gives each name that is blank or taken one of its own: `status`, `status_2`. */
export function distinct(names: string[]): string[] {
  /** Each name in lower case, with the last number that was put after it. */
  const taken = new Map<string, number>();
  return names.map((given, index) => {
    const base = given.trim() || `column_${index + 1}`;
    let name = base;
    let count = taken.get(base.toLowerCase()) ?? 1;
    while (taken.has(name.toLowerCase())) name = `${base}_${++count}`;
    taken.set(name.toLowerCase(), 1).set(base.toLowerCase(), count);
    return name;
  });
}

export function shownRow(store: Tables, job: CsvJob, { number, state, worker, ending, cells }: StoredRow): ShownRow {
  const ended = ending && state !== 'running' ? (store.records.get(ending) as EntryOf<'ending'>) : undefined;
  const result = ended?.state === 'completed' ? ended.result.trim() : '';
  const fields = resultFields(job);
  const values = fields.length > 0 && result ? new Map(Object.entries(Object(JSON.parse(result)))) : undefined;
  const results = fields.length > 0 ? fields.map((field) => cellText(values?.get(field))) : [result];
  const cause =
    ended?.state === 'completed' ? UNANSWERED : (ended?.detail ?? `The worker's run ended as ${ended?.state}.`);
  const error = state === 'failed' ? cause : '';
  // A column of notes may first show below this row.
  const padded = job.columns.map((_, column) => cells[column] ?? '');
  return { number, state, worker: worker ?? undefined, cells: padded, results, error };
}

/** The input's own, unless the output's name asks for a conversion. */
function outputDelimiter({ input, output, delimiter = ',' }: CsvJob): string {
  if (/\.tsv$/i.test(output)) return '\t';
  return /\.tsv$/i.test(input) && /\.csv$/i.test(output) ? ',' : delimiter;
}

/** The output as it stands, a page of rows at a time. Unless the job is `live`, no row is running. */
export function* outputText(store: Tables, job: CsvJob, live = false): Generator<string> {
  const { columns } = job;
  const fields = resultFields(job);
  const added = distinct([...columns, 'status', ...(fields.length > 0 ? fields : ['result']), 'error']).slice(
    columns.length,
  );
  const format = { delimiter: outputDelimiter(job), quoted_match: /[\r\n]/ };
  // A CSV file's cells are kept as they are, formulas too. A workbook's are values, and must not become formulas.
  const own = (cells: string[]): string[] => (job.fromWorkbook ? cells.map(inertCell) : cells);
  yield stringify([[...own(columns), ...added.map(inertCell)]], { ...format, bom: job.bom });
  for (let after = 0; after < job.total; after += PAGE_ROWS) {
    const rows = new CsvJobs(store.db).rows(job.id, { after, limit: PAGE_ROWS }).map((row) => {
      const { cells, state, results, error } = shownRow(store, job, row);
      return [...own(cells), state === 'running' && !live ? 'stopped' : state, ...[...results, error].map(inertCell)];
    });
    yield stringify(rows, format);
  }
}

/** Changes whenever the file does. Undefined when there is none. */
function fileStamp(path: string): string | undefined {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  return stat && `${stat.ino} ${stat.size} ${stat.mtimeMs}`;
}

/** `path` if nothing is there, else the first of `NAME-2`, `NAME-3` and so on that is free. */
export function freePath(path: string): string {
  const { dir, name, ext } = parse(path);
  let free = path;
  for (let count = 2; fileStamp(free); count++) free = join(dir, `${name}-${count}${ext}`);
  return free;
}

/** Where a job writes if the user names no output. Excel opens tabs as such only under a name other than `.csv`. */
export function defaultOutputName(input: string): string {
  const { name, ext } = parse(input.replace(GUESS_IN_NAME, ''));
  return `${name}-results${/^\.(tsv|txt)$/i.test(ext) ? ext : '.csv'}`;
}

/**
 * Gives the output's real path, with the stamp of an earlier job's untouched output there. Throws if it cannot be
 * written without loss. `limit` is the size of a trial.
 */
export function checkOutput(
  jobs: CsvJobs,
  path: string,
  { input, limit = Infinity }: { input?: string; limit?: number },
): Pick<CsvJob, 'output' | 'written'> {
  if (/\.(xls[xmb]?|ods)$/i.test(path))
    throw new UserError('The output is CSV text. Give it a name that ends in .csv.');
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
  const written = fileStamp(output);
  if (!written) return { output };
  const results = jobs.resultsIn(output, written);
  const fix = 'Remove it, or give the output another name.';
  if (results === undefined) throw new UserError(`${path} exists. ${fix}`, 'conflict');
  if (results > limit) {
    throw new UserError(
      `${path} holds results for ${formatRows(results)}, which this trial would replace. ${fix}`,
      'conflict',
    );
  }
  return { output, written };
}

/** Writes the output in one step, and notes that on `job`. If anyone else has changed the file, it writes beside it. */
export async function writeOutput(store: Tables, job: CsvJob): Promise<void> {
  const { dir, name } = parse(job.output);
  if (!existsSync(dir) || realpathSync(dir) !== dir) throw new UserError(`The output's folder, ${dir}, is gone.`);
  const draft = join(dir, `.${name}.${newId()}.tmp`);
  try {
    await writeFile(draft, outputText(store, job), { flag: 'wx' });
    if (fileStamp(job.output) !== job.written) job.output = freePath(job.output);
    renameSync(draft, job.output);
    job.written = fileStamp(job.output);
  } finally {
    await rm(draft, { force: true });
  }
}
