import { Inbox } from 'lucide-react';
import { dotted, formatCost, formatTokens } from '../../src/protocol/format.ts';
import { type Need, type Spending, startOfToday } from '../../src/protocol/overview.ts';
import { call, useChats, useQuery } from '../data/index.ts';
import { walkWithArrows } from '../keyboard/arrows.ts';
import { TopBar } from '../shell/TopBar.tsx';
import { Empty, NotLoaded } from '../ui/States.tsx';
import { Row } from './Row.tsx';

const GROUPS: [Need, string][] = [
  ['answer', 'Waiting for your answer'],
  ['failure', 'Failed'],
  ['review', 'Ready for review'],
  ['running', 'Running'],
];
/** For what the list of chats does not tell: steps and costs while one runs, and else a look from another device. */
const POLL_MS = { running: 2000, idle: 30_000 };

/** So that the arrows work at once. */
function focusFirstRow(list: HTMLElement | null): void {
  if (!document.activeElement?.closest('[role=dialog]')) list?.querySelector('a')?.focus();
}

function Today({ spent }: { spent: Spending }) {
  return (
    <p className="px-2 text-xs text-muted tabular-nums">
      Today{' '}
      <span className="font-medium text-fg">{dotted(formatCost(spent), `${formatTokens(spent.tokens)} tokens`)}</span>
    </p>
  );
}

/** What needs the user, over all chats and projects. */
export function OverviewPage() {
  const version = useChats()
    .chats.map(({ id, state, asking, title }) => id + state + asking + title)
    .join();
  const { data, error, retry } = useQuery(
    'GET /overview',
    { query: { since: startOfToday() } },
    {
      version,
      keepPrevious: true,
      pollMs: (shown) => POLL_MS[shown?.rows.some(({ need }) => need === 'running') ? 'running' : 'idle'],
    },
  );
  const dismiss = (id: string, upTo: number) =>
    call('PUT /chats/:id/review/looked', { id, body: { upTo } }).then(retry);
  return (
    <div className="flex min-w-0 flex-1 flex-col">
      <TopBar>
        <h1 className="flex-1 truncate px-2 font-medium">What needs me</h1>
        {data && <Today spent={data.spent} />}
      </TopBar>
      <div className="flex flex-1 flex-col overflow-y-auto">
        {!data && <NotLoaded title="Your chats could not be loaded" error={error} onRetry={retry} />}
        {data?.rows.length === 0 && (
          <Empty icon={<Inbox />} title="Nothing needs you">
            Questions, failures, changes to review and running chats of all projects show here.
          </Empty>
        )}
        {data && data.rows.length > 0 && (
          <nav
            aria-label="What needs me"
            onKeyDown={walkWithArrows('a')}
            ref={focusFirstRow}
            className="mx-auto flex w-full max-w-196 flex-col gap-5 p-4"
          >
            {GROUPS.map(([need, title]) => {
              const rows = data.rows.filter((row) => row.need === need);
              return (
                rows.length > 0 && (
                  <section key={need} aria-label={title}>
                    <h2 className="mb-1.5 px-1 text-xs font-medium text-muted">
                      {title} <span className="ml-1 font-normal tabular-nums">{rows.length}</span>
                    </h2>
                    <ul className="divide-y overflow-hidden rounded-xl border bg-raised">
                      {rows.map((row) => (
                        <Row key={row.id} row={row} onDismiss={() => dismiss(row.id, data.upTo)} />
                      ))}
                    </ul>
                  </section>
                )
              );
            })}
          </nav>
        )}
      </div>
    </div>
  );
}
