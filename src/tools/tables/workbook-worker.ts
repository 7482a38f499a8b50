// The thread that `readSheet` starts. It answers with one Sheet, or with nothing for a workbook without data.
import { parentPort, workerData } from 'node:worker_threads';
import { stringify } from 'csv-stringify/sync';
import { unzipSync } from 'fflate';
import readWorkbook from 'read-excel-file/node';
import type { Sheet } from './workbook.ts';

/** Excel shows no more digits, and those beyond are noise: 0.1 + 0.2 is stored as 0.30000000000000004. */
const DIGITS = 15;

/** A time with no date is stored as a time on Excel's day zero. */
function dateText(date: Date): string {
  const [day = '', time = ''] = new Date(Math.round(date.getTime() / 1000) * 1000).toISOString().split(/[T.]/);
  if (day < '1900') return time;
  return time === '00:00:00' ? day : `${day} ${time}`;
}

function cellText(cell: unknown): string {
  if (cell instanceof Date) return dateText(cell);
  if (typeof cell === 'boolean') return cell ? 'TRUE' : 'FALSE';
  if (typeof cell === 'number' && !Number.isInteger(cell)) return String(Number(cell.toPrecision(DIGITS)));
  return String(cell ?? '');
}

function unpackedBytes(archive: Buffer): number {
  let bytes = 0;
  const count = ({ name, originalSize }: { name: string; originalSize: number }): boolean => {
    if (name.endsWith('.xml')) bytes += originalSize;
    return false;
  };
  if (archive.toString('latin1', 0, 2) === 'PK') unzipSync(archive, { filter: count });
  return bytes;
}

const hasValue = (cell: unknown): boolean => cell !== null;
const isTable = (rows: unknown[][]): boolean => rows.filter((row) => row.filter(hasValue).length > 1).length > 1;

async function findSheet(workbook: Buffer, mostBytes: number): Promise<Sheet | undefined> {
  if (unpackedBytes(workbook) > mostBytes) throw Object.assign(new Error('too large'), { code: 'TOO_LARGE' });
  const sheets = await readWorkbook(workbook, { trim: false });
  const filled = sheets.filter(({ data }) => data.some((row) => row.some(hasValue)));
  // A cover sheet has a few lines in one column. So may a list, which is told from it by its length.
  const chosen =
    filled.find(({ data }) => isTable(data)) ?? filled.toSorted((a, b) => b.data.length - a.data.length)[0];
  if (!chosen) return undefined;
  const margin = chosen.data.reduce(
    (least, row) => (row.some(hasValue) ? Math.min(least, row.findIndex(hasValue)) : least),
    Infinity,
  );
  const rows = chosen.data.map((row) => row.slice(margin).map(cellText));
  // With every cell in quotes, nothing in one can be taken for the separator. Excel needs the BOM in the output.
  const csv = Buffer.from(stringify(rows, { quoted: true, bom: true }));
  return { name: chosen.sheet, csv, others: filled.filter((each) => each !== chosen).map(({ sheet }) => sheet) };
}

findSheet(Buffer.from(workerData.workbook), workerData.mostBytes).then((sheet) => parentPort?.postMessage(sheet));
