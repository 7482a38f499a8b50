import { ChartNoAxesGantt } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { VList, type VListHandle } from 'virtua';
import { isLive } from '../../src/protocol/agent.ts';
import type { Timeline as Data } from '../../src/protocol/api/traces.ts';
import { useAgent, useQuery } from '../data/index.ts';
import { Button } from '../ui/Button.tsx';
import { formatMoment } from '../ui/format.ts';
import { Select } from '../ui/Select.tsx';
import { Empty, NotLoaded } from '../ui/States.tsx';
import { Axis } from './Axis.tsx';
import { LaneDetail } from './LaneDetail.tsx';
import { COLUMNS, LaneRow } from './LaneRow.tsx';
import { formatMs, KINDS, type Range } from './time.ts';

const POLL_MS = 1000;

function Legend() {
  return (
    <ul aria-label="Legend" className="flex items-center gap-3 text-xs whitespace-nowrap text-muted">
      {Object.values(KINDS).map(({ label, swatch }) => (
        <li key={label} className="flex items-center gap-1.5">
          <span className={`size-2 rounded-xs ${swatch}`} />
          {label}
        </li>
      ))}
      <li className="flex items-center gap-1.5">
        <span className="h-0.5 w-3 bg-fg" />
        Critical path
      </li>
    </ul>
  );
}

function Turn({ data, selected, onTurn }: { data: Data; selected: string; onTurn(turn: number): void }) {
  const { turns, turn, lanes } = data;
  const [zoom, setZoom] = useState<Range>();
  const { start = 0, end = 0 } = turns[turn] ?? {};
  const range = useMemo(() => zoom ?? { start, end }, [zoom, start, end]);
  const agent = useAgent(selected);
  const at = lanes.findIndex(({ agentId }) => agentId === selected);
  const lane = lanes[at];
  const list = useRef<VListHandle>(null);
  useEffect(() => {
    if (at >= 0) list.current?.scrollToIndex(at, { align: 'nearest' });
  }, [at]);
  const options = turns.map((each, index) => ({
    value: String(index),
    // Not "Turn": a steer opens a turn and a resume does not, so these are not the numbers that a rewind takes.
    label: `Run ${index + 1} of ${turns.length}`,
    hint: `${formatMoment(each.start)} · ${formatMs(each.end - each.start)}`,
  }));
  return (
    <section aria-label="Timeline" className="@container flex min-h-0 flex-1 flex-col">
      <div className="flex min-h-10 flex-wrap items-center gap-x-2 gap-y-1 px-4 py-1.5">
        {turns.length > 1 ? (
          <Select
            quiet
            label="Run"
            className="-ml-2"
            value={String(turn)}
            options={options}
            onChange={(value) => onTurn(Number(value))}
          />
        ) : (
          <span className="text-xs text-muted tabular-nums">{options[0]?.hint}</span>
        )}
        {zoom && (
          <Button size="sm" onClick={() => setZoom(undefined)}>
            Reset zoom
          </Button>
        )}
        <span className="flex-1" />
        <Legend />
      </div>
      <div
        className={`${COLUMNS} h-7 shrink-0 overflow-hidden border-b text-xs text-muted tabular-nums [scrollbar-gutter:stable]`}
      >
        <span>Agent</span>
        <Axis range={range} origin={start} onZoom={setZoom} />
        <span className="text-right @max-2xl:hidden">Time</span>
        <span className="text-right @max-2xl:hidden">Cost</span>
      </div>
      <VList
        ref={list}
        data={lanes}
        role="group"
        aria-label="Lanes"
        className="min-h-0 flex-1 [scrollbar-gutter:stable]"
      >
        {(each) => <LaneRow key={each.agentId} lane={each} range={range} selected={each.agentId === selected} />}
      </VList>
      {agent && lane && <LaneDetail key={selected} agent={agent} lane={lane} onZoom={setZoom} />}
    </section>
  );
}

/** A turn of a chat on one time axis. The `selected` agent is the one in the address, as it is for the tree. */
export function Timeline({ chatId, selected }: { chatId: string; selected: string }) {
  const root = useAgent(chatId);
  const live = root !== undefined && isLive(root.state);
  const [wanted, setWanted] = useState<{ turn?: number; agent?: string }>({ agent: selected });
  const { error, retry, data } = useQuery(
    'GET /chats/:id/timeline',
    { id: chatId, query: wanted },
    { version: live || root?.ending, pollMs: live && POLL_MS, keepPrevious: true },
  );
  // The tree can select an agent of another turn.
  const [seen, setSeen] = useState(selected);
  if (seen !== selected) {
    setSeen(selected);
    if (!data?.lanes.some(({ agentId }) => agentId === selected)) setWanted({ agent: selected });
  }
  if (!data) return <NotLoaded title="The timeline could not be loaded" error={error} onRetry={retry} />;
  if (data.lanes.length === 0) return <Empty icon={<ChartNoAxesGantt />} title="Nothing has run in this chat yet" />;
  return <Turn key={data.turn} data={data} selected={selected} onTurn={(turn) => setWanted({ turn })} />;
}
