import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { errorMessage, UserError } from '../../protocol/errors.ts';

export interface Sheet {
  name: string;
  /** As CSV in UTF-8. */
  csv: Uint8Array;
  /** The other sheets that hold data. */
  others: string[];
}

/** A workbook is read whole, so its limits are lower than a CSV file's. */
export const MOST_WORKBOOK_BYTES = 100 * 1024 ** 2;
const MOST_MEGABYTES = 1024;
const SAVE_AS_CSV = 'Save the sheet from your spreadsheet as "CSV UTF-8".';

/** An `.xlsx` file is a zip archive. The other start is that of `.xls`, and of a workbook that has a password. */
export const isWorkbook = (start: Buffer): boolean => /^(504b0304|d0cf11e0)/.test(start.toString('hex', 0, 4));

export const tooLarge = (name: string): UserError =>
  new UserError(`${name} is over the limit of 100 MB for a workbook, unpacked. ${SAVE_AS_CSV}`);

/** The first sheet that holds a table. It is read in a thread of its own, since that can take seconds and much memory. */
export async function readSheet(name: string, workbook: Buffer): Promise<Sheet> {
  const worker = new Worker(new URL('../workbook-worker.cjs', import.meta.url), {
    workerData: { workbook, mostBytes: MOST_WORKBOOK_BYTES },
    env: {},
    resourceLimits: { maxOldGenerationSizeMb: MOST_MEGABYTES },
  });
  const [sheet] = await once(worker, 'message')
    .catch((error) => {
      if (error.code === 'TOO_LARGE' || error.code === 'ERR_WORKER_OUT_OF_MEMORY') throw tooLarge(name);
      const isOld = error.code === 'XLS_FILE_NOT_SUPPORTED';
      const cause = isOld ? 'it is in the old .xls format, or has a password' : errorMessage(error).replace(/\.$/, '');
      throw new UserError(`${name} cannot be read as an .xlsx workbook: ${cause}. ${SAVE_AS_CSV}`);
    })
    .finally(() => worker.terminate());
  if (!sheet) throw new UserError(`${name} is empty.`);
  return sheet;
}
