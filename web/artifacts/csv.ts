import { stringify } from 'csv-stringify/browser/esm/sync';
import type { Table } from '../../src/protocol/artifact.ts';
import { cellText, inertCell } from '../../src/protocol/spreadsheet.ts';

/** With a BOM, without which Excel misreads all but ASCII. */
export const toCsv = ({ columns, rows }: Table): string =>
  `\uFEFF${stringify(
    [columns, ...rows].map((row) => row.map((value) => inertCell(cellText(value)))),
    { record_delimiter: '\r\n', quoted_match: /[\r\n]/ },
  )}`;
