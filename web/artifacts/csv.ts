import { stringify } from 'csv-stringify/browser/esm/sync';
import type { Table } from '../../src/protocol/artifact.ts';

export const cellText = (value: unknown): string =>
  typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');

export const isNumeric = (text: string): boolean => /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text);

/**
 * A spreadsheet runs a cell that starts like a formula, also after spaces. One that is set to semicolons starts a cell
 * at each of them too, whatever the quotes.
 */
const inert = (text: string): string =>
  isNumeric(text) ? text : text.replace(/^(?=\s*[=+\-@＝＋－＠])|(?<=[;\t\r\n])(?=[ "]*(?:=|[+\-@]\S*[(|]))/g, "'");

/** With a BOM, without which Excel misreads all but ASCII. */
export const csvOf = ({ columns, rows }: Table): string =>
  `\uFEFF${stringify(
    [columns, ...rows].map((row) => row.map((value) => inert(cellText(value)))),
    { record_delimiter: '\r\n', quoted_match: /[\r\n]/ },
  )}`;
