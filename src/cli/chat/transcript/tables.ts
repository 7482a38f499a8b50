import { widest } from '../../text/columns.ts';

/** A heading row, the rule beneath it, and at least one row. */
const TABLE = /^\|.*\n\|[ :|-]+(?:\n\|.*)+/gm;
/** A longer word, such as an address, is broken in any layout. */
const LONGEST_WORD = 30;

const cellsOf = (row: string): string[] =>
  row
    .trim()
    .replace(/^\||(?<!\\)\|$/g, '')
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim().replaceAll('\\|', '|'));

function fits(rows: string[][], width: number): boolean {
  const [headings = []] = rows;
  const wordsIn = (column: number) => rows.flatMap((row) => (row[column] ?? '').replace(/[`*]/g, '').split(' '));
  const needed = headings.map((_, column) => Math.min(LONGEST_WORD, widest(wordsIn(column))) + 3);
  return needed.reduce((sum, each) => sum + each, 1) <= width;
}

/** Rewrites each table whose words would be broken at this width as a list, with an item for each row. */
export const listWideTables = (source: string, width: number): string =>
  source.replace(TABLE, (table) => {
    const [headings = [], , ...rows] = table.split('\n').map(cellsOf);
    if (fits([headings, ...rows], width)) return table;
    const labelled = (cell: string, column: number) => (headings[column] ? `${headings[column]}: ${cell}` : cell);
    return rows.map((row) => `- ${row.map(labelled).join('\n  ')}`).join('\n');
  });
