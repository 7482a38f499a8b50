import measure from 'fast-string-truncated-width';
import { oneLine, print } from '../output.ts';

/** Latin text and Coppice's own marks, which take a column each. Measuring any other needs Unicode's tables. */
const NARROW = /^[ -~\xa0-\xff›…─│├└↑↓]*$/;

/** In a terminal's columns, of which some characters take two and some none. */
export const displayWidth = (text: string): number => (NARROW.test(text) ? text.length : measure(text).width);

export const widest = (texts: string[]): number => texts.reduce((most, text) => Math.max(most, displayWidth(text)), 0);

export const pad = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - displayWidth(text)));

export function truncate(text: string, width: number, limit = width): string {
  if (text.length <= width && NARROW.test(text)) return text;
  const { index, ellipsed } = measure(text, { limit, ellipsis: '…' });
  const cut = text.slice(0, index).toWellFormed() + (ellipsed ? '…' : '');
  // After a character that is not Latin, the library can cut too late.
  return displayWidth(cut) > width && limit > 1 ? truncate(text, width, limit - 1) : cut;
}

export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map(oneLine));
  const widths = cells[0]?.map((_, column) => widest(cells.map((row) => row[column] ?? '')));
  const lines = cells.map((row) => row.map((cell, column) => pad(cell, widths?.[column] ?? 0)).join('  '));
  print(lines.map((line) => line.trimEnd()).join('\n'));
}

/** Local time, such as `2027-01-02 08:15`. */
export function formatTime(at: number): string {
  const local = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16).replace('T', ' ');
}
