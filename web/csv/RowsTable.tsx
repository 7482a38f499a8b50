import { type CsvJob, type RowState, resultFields, type ShownRow } from '../../src/protocol/csv.ts';
import { AgentLink } from '../agents/links.tsx';
import { Glyph, type GlyphName } from '../ui/Glyph.tsx';

const LOOKS: Record<RowState | 'stopped', [GlyphName, string]> = {
  not_started: ['queued', 'Not started'],
  running: ['running', 'Running'],
  stopped: ['stopped', 'Stopped'],
  completed: ['done', 'Completed'],
  failed: ['failed', 'Failed'],
};
/** Enough to know a row by. The rest would push its result out of sight. */
const INPUT_COLUMNS = 2;
const CELL = 'max-w-56 truncate px-3 text-left';

export function RowsTable({ job, rows, live }: { job: CsvJob; rows: ShownRow[]; live: boolean }) {
  const key = job.idColumn === undefined ? [] : [job.columns.indexOf(job.idColumn)];
  const inputs = [...new Set([...key, ...job.columns.keys()])].slice(0, INPUT_COLUMNS);
  const fields = resultFields(job).length > 0 ? resultFields(job) : ['result'];
  if (rows.length === 0) return <p className="px-3 py-4 text-center text-muted">No such rows</p>;
  return (
    <div className="max-h-[32dvh] overflow-auto">
      <table className="w-full text-xs whitespace-nowrap tabular-nums">
        <thead className="sticky top-0 z-1 bg-side text-soft">
          <tr className="h-7 *:font-medium">
            <th className={`${CELL} w-0`}>Row</th>
            {inputs.map((column) => (
              <th key={column} className={CELL}>
                {job.columns[column] || `column_${column + 1}`}
              </th>
            ))}
            {fields.map((field) => (
              <th key={field} className={CELL}>
                {field}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ number, state, worker, cells, results, error }) => {
            const [glyph, word] = LOOKS[state === 'running' && !live ? 'stopped' : state];
            return (
              <tr key={number} className="h-7.5 border-t pointer-coarse:h-11">
                <td className={CELL}>
                  <span className="flex items-center gap-2">
                    <Glyph name={glyph} label={word} />
                    {worker ? (
                      <AgentLink
                        agent={{ id: worker, chatId: job.chatId, state }}
                        opens="viewer"
                        aria-label={`Open the worker of row ${number}`}
                        className="min-w-6 py-1 text-accent hover:underline"
                      >
                        {number}
                      </AgentLink>
                    ) : (
                      number
                    )}
                  </span>
                </td>
                {inputs.map((column) => (
                  <td key={column} title={cells[column]} className={`${CELL} text-soft`}>
                    {cells[column]}
                  </td>
                ))}
                {error ? (
                  <td colSpan={fields.length} title={error} className={`${CELL} text-danger`}>
                    {error}
                  </td>
                ) : (
                  fields.map((field, index) => (
                    <td key={field} title={results[index]} className={CELL}>
                      {results[index]}
                    </td>
                  ))
                )}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
