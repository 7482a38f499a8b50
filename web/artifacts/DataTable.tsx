import { ArrowDown, ArrowUp } from 'lucide-react';
import { useMemo, useState } from 'react';
import type { Table } from '../../src/protocol/artifact.ts';
import { cellText } from '../../src/protocol/spreadsheet.ts';
import { Button } from '../ui/Button.tsx';
import { cx } from '../ui/cx.ts';
import { parseQuantities } from './quantities.ts';

const PAGE_ROWS = 200;
const collator = new Intl.Collator(undefined, { numeric: true });

export function DataTable({ table, label }: { table: Table; label: string }) {
  const [sort, setSort] = useState<{ column: number; sign: 1 | -1 }>();
  const [shown, setShown] = useState(PAGE_ROWS);
  const { rows, columns } = useMemo(() => {
    const rows = table.rows.map((row, id) => ({ id, cells: row.map(cellText) }));
    const sizesIn = (id: number) => parseQuantities(rows.map(({ cells }) => cells[id] ?? ''));
    return { rows, columns: table.columns.map((name, id) => ({ id, name, sizes: sizesIn(id) })) };
  }, [table]);
  const sorted = useMemo(() => {
    if (!sort) return rows;
    const { column, sign } = sort;
    const sizes = columns[column]?.sizes;
    const isBlank = (cell: string): boolean => (sizes ? !sizes.has(cell) : !cell);
    return rows.toSorted(({ cells: { [column]: a = '' } }, { cells: { [column]: b = '' } }) => {
      if (isBlank(a) || isBlank(b)) return Number(isBlank(a)) - Number(isBlank(b)); // Blanks stay last.
      return sign * (sizes ? Number(sizes.get(a)) - Number(sizes.get(b)) : collator.compare(a, b));
    });
  }, [rows, columns, sort]);
  const Arrow = sort?.sign === 1 ? ArrowUp : ArrowDown;
  return (
    <div className="max-h-96 overflow-auto border-t">
      <table aria-label={label} className="w-full text-xs tabular-nums">
        <thead className="sticky top-0 bg-side">
          <tr>
            {columns.map(({ id, name, sizes }) => {
              const sign = sort?.column === id ? sort.sign : undefined;
              return (
                <th key={id} scope="col" aria-sort={sign && (sign > 0 ? 'ascending' : 'descending')} className="p-0">
                  <button
                    type="button"
                    aria-label={`Sort by ${name}`}
                    onClick={() => setSort({ column: id, sign: sign === 1 ? -1 : 1 })}
                    className={cx(
                      'flex h-7 w-full items-center gap-1 px-3 font-medium whitespace-nowrap text-soft hover:text-fg pointer-coarse:h-11',
                      sizes && 'flex-row-reverse',
                    )}
                  >
                    {name}
                    <Arrow className={cx('size-3', !sign && 'invisible')} />
                  </button>
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {sorted.slice(0, shown).map(({ id, cells }) => (
            <tr key={id} className="border-t">
              {columns.map(({ id: column, sizes }) => (
                <td
                  key={column}
                  className={cx('max-w-120 px-3 py-1.5 align-top wrap-break-word', sizes && 'text-right')}
                >
                  {cells[column]}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {sorted.length > shown && (
        <Button variant="ghost" size="sm" className="m-1" onClick={() => setShown(shown + 5 * PAGE_ROWS)}>
          Show more ({shown} of {sorted.length} rows)
        </Button>
      )}
    </div>
  );
}
