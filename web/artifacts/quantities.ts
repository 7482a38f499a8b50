// Reads a column of figures as people and models write them, such as 1,200 or $2.50 or 950 ms, so that it sorts by size.
import { isNumeric } from '../../src/protocol/spreadsheet.ts';

const NO_VALUE = /^(|[-–—?]|n\/?a|none|null|nan|unknown)$/i;
const FIGURE = /^[~≈<>≤≥]?\s*([+\-−]?)(\p{Sc}?)\s*([+\-−]?)([\d.,](?:[\d.,'’\s]*\d)?)\s*([\p{L}\p{Sc}%°×/]*)$/u;

/** The two ways to write a number. A column follows one of them throughout. */
const NOTATIONS = [
  { shape: /^(\d{1,3}([,'’\s]\d{2,3})*[,'’\s]\d{3}|\d*)(\.\d+)?$/, point: '.' },
  { shape: /^(\d{1,3}([.'’\s]\d{3})+|\d*)(,\d+)?$/, point: ',' },
];

/** Units that may be mixed in one column, with their sizes. */
const SCALES: Record<string, number>[] = [
  { '': 1, k: 1e3, K: 1e3, M: 1e6, B: 1e9, bn: 1e9 },
  { ns: 1e-9, µs: 1e-6, us: 1e-6, ms: 1e-3, s: 1, m: 60, min: 60, h: 3600, d: 86_400 },
  { B: 1, kB: 1e3, KB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
];

interface Figure {
  negative: boolean;
  digits: string;
  unit: string;
}

function parseFigure(cell: string): Figure | undefined {
  const [, before, , after, digits, unit = ''] = FIGURE.exec(cell) ?? [];
  return digits ? { negative: /[-−]/.test(`${before}${after}`), digits, unit } : undefined;
}

/** The size of each different cell that has a value, or nothing unless all of them are figures of one kind. */
export function parseQuantities(column: string[]): Map<string, number> | undefined {
  const cells = [...new Set(column)].filter((cell) => !NO_VALUE.test(cell.trim()));
  if (cells.length === 0) return undefined;
  if (cells.every(isNumeric)) return new Map(cells.map((cell) => [cell, Number(cell)]));
  const figures = cells.map((cell) => parseFigure(cell.trim()));
  if (!figures.every((figure) => figure !== undefined)) return undefined;

  const notation = NOTATIONS.find(({ shape }) => figures.every(({ digits }) => shape.test(digits)));
  const units = [...new Set(figures.map(({ unit }) => unit))];
  const scale = SCALES.find((sizes) => units.every((unit) => Object.hasOwn(sizes, unit)));
  if (!notation || (!scale && units.length > 1)) return undefined;

  const sizes = figures.map(({ negative, digits, unit }) => {
    const parts = digits.split(notation.point).map((part) => part.replace(/\D/g, ''));
    return (negative ? -1 : 1) * Number(parts.join('.')) * (scale?.[unit] ?? 1);
  });
  return new Map(cells.map((cell, index) => [cell, sizes[index] as number]));
}
