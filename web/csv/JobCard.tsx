import { Download } from 'lucide-react';
import { useState } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import {
  formatProgress,
  formatRows,
  ORDERS,
  PAGE_ROWS,
  type RowState,
  rowsDone,
  rowsWanted,
} from '../../src/protocol/csv.ts';
import { fetchFile, sendCommand, useQuery } from '../data/index.ts';
import { Button, GuardedButton } from '../ui/Button.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { download } from '../ui/download.ts';
import { useFold } from '../ui/folds.ts';
import { folderName } from '../ui/format.ts';
import { Select } from '../ui/Select.tsx';
import { useBusy } from '../ui/useBusy.ts';
import { RowsTable } from './RowsTable.tsx';

const POLL_MS = 700;
const FILTERS = [
  { value: 'all', label: 'All rows' },
  { value: 'running', label: 'Under way' },
  { value: 'completed', label: 'Completed' },
  { value: 'failed', label: 'Failed' },
] as const;

/** One page of rows at a time, asked for again while the job runs. The last stays on show until the next has come. */
function useRows(agent: Agent, query: { state?: RowState; after?: number }) {
  return useQuery(
    'GET /csv-jobs/:id',
    { id: agent.id, query },
    { version: `${agent.state} ${agent.ending}`, pollMs: isLive(agent.state) && POLL_MS, keepPrevious: true },
  );
}

export function JobCard({ agent }: { agent: Agent }) {
  const [open, toggle] = useFold(`csv:${agent.id}`, true);
  const [filter, setFilter] = useState<RowState | 'all'>('all');
  /** The last row of each page before this one. */
  const [pages, setPages] = useState<number[]>([]);
  const { data, error } = useRows(agent, { state: filter === 'all' ? undefined : filter, after: pages.at(-1) });
  const [busy, run] = useBusy();
  if (!data) return error && <p className="px-2 pb-2 text-danger">{error}</p>;
  const { job, rows } = data;
  const live = isLive(agent.state);
  const done = rowsDone(job);
  const wanted = rowsWanted(job);
  const lastRow = rows.at(-1)?.number ?? job.total;
  const order = (text: string) => () =>
    run(() => sendCommand(agent.chatId, { type: 'message', agent: agent.id, text }));
  const saveOutput = async () => download(folderName(job.output), await fetchFile(`/csv-jobs/${job.id}/output`));
  const share = (count: number) => ({ width: `${(100 * count) / wanted}%` });
  return (
    <section aria-label="CSV job" className="mb-2 overflow-hidden rounded-xl border bg-raised">
      <button
        type="button"
        aria-expanded={open}
        onClick={toggle}
        className="flex min-h-9 w-full flex-wrap items-center gap-x-2 px-3 py-1 text-left"
      >
        <Chevron open={open} />
        <span className="min-w-0 flex-1 truncate font-medium">{job.input}</span>
        <span className="text-xs text-soft tabular-nums">{formatProgress(job, agent.usage, live)}</span>
      </button>
      <div
        role="progressbar"
        aria-label="Rows done"
        aria-valuenow={done}
        aria-valuemax={wanted}
        className="flex h-1 bg-active"
      >
        <div className="bg-accent transition-[width]" style={share(job.completed)} />
        <div className="bg-danger transition-[width]" style={share(job.failed)} />
      </div>
      {open && (
        <>
          <RowsTable job={job} rows={rows} live={live} />
          <div className="flex flex-wrap items-center gap-1 border-t p-1.5">
            <Select
              quiet
              label="Show"
              value={filter}
              options={FILTERS as readonly { value: RowState | 'all'; label: string }[]}
              onChange={(next) => {
                setFilter(next);
                setPages([]);
              }}
            />
            {pages.length > 0 && (
              <Button variant="ghost" size="sm" onClick={() => setPages(pages.slice(0, -1))}>
                Previous
              </Button>
            )}
            {rows.length === PAGE_ROWS && lastRow < job.total && (
              <Button variant="ghost" size="sm" onClick={() => setPages([...pages, lastRow])}>
                Next
              </Button>
            )}
            <span className="flex-1" />
            {!live && job.failed > 0 && (
              <GuardedButton size="sm" disabled={busy} onClick={order(ORDERS.retry)}>
                Retry failed rows
              </GuardedButton>
            )}
            {!live && wanted < job.total && (
              <GuardedButton size="sm" disabled={busy} onClick={order(ORDERS.rest)}>
                Do all {formatRows(job.total)}
              </GuardedButton>
            )}
            <Button variant="ghost" size="sm" disabled={busy} onClick={() => run(saveOutput)}>
              <Download />
              Download
            </Button>
          </div>
        </>
      )}
    </section>
  );
}
