import { memo, type PointerEvent } from 'react';
import type { Lane, Span } from '../../src/protocol/api/traces.ts';
import { formatCost } from '../../src/protocol/format.ts';
import { AgentLink } from '../agents/links.tsx';
import { agentStatus } from '../agents/status.ts';
import { useAgent } from '../data/index.ts';
import { cx } from '../ui/cx.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { formatMs, type Range, toPercent } from './time.ts';

export const COLUMNS =
  'grid grid-cols-[9rem_minmax(0,1fr)] items-center gap-x-3 px-4 @2xl:grid-cols-[14rem_minmax(0,1fr)_3.5rem_3rem]';

/** In hundredths of the axis: the width of the shortest bar, and the gap after each. */
const LEAST = 0.4;
const GAP = 0.15;

/** One outline for all of them, so that a lane costs the same however many calls it has. */
function outline(stretches: Range[], range: Range, top: number, height: number): string {
  const shown = stretches.filter(({ start, end }) => end >= range.start && start <= range.end);
  const bars = shown.map(({ start, end }) => {
    const left = Math.min(toPercent(start, range), 100 - LEAST);
    return `M${left} ${top}h${Math.max(LEAST, toPercent(end, range) - left - GAP)}v${height}H${left}z`;
  });
  return bars.join('');
}

function Bars({ runs, work, range }: { runs: Range[]; work: Span[]; range: Range }) {
  function describe({ clientX, currentTarget }: PointerEvent<HTMLElement>): void {
    const { left, width } = currentTarget.getBoundingClientRect();
    const at = ((clientX - left) / width) * 100;
    const span = work.findLast(
      ({ start, end }) => toPercent(start, range) <= at && at <= toPercent(end, range) + LEAST,
    );
    currentTarget.title = span ? `${span.label} · ${formatMs(span.end - span.start)}` : '';
  }
  const bars = (className: string, wanted: (span: Span) => unknown, top = 10, height = 12) =>
    work.some(wanted) && <path className={className} d={outline(work.filter(wanted), range, top, height)} />;
  return (
    <span onPointerMove={describe}>
      <svg aria-hidden viewBox="0 0 100 32" preserveAspectRatio="none" className="h-8 w-full">
        <path className="fill-line-strong" d={outline(runs, range, 14, 4)} />
        {bars('fill-running', ({ kind }) => kind === 'model')}
        {bars('fill-accent', ({ kind }) => kind === 'tool')}
        {bars('fill-danger', ({ failed }) => failed)}
        {bars('fill-fg', ({ critical }) => critical, 24, 2)}
      </svg>
    </span>
  );
}

export const LaneRow = memo(({ lane, range, selected }: { lane: Lane; range: Range; selected: boolean }) => {
  const agent = useAgent(lane.agentId);
  if (!agent) return <div className="h-8 pointer-coarse:h-11" />;
  const { glyph, word } = agentStatus(agent);
  const work = lane.spans.filter(({ kind }) => kind !== 'wait');
  return (
    <AgentLink
      agent={agent}
      opens="page"
      aria-current={selected}
      className={`${COLUMNS} h-8 -outline-offset-2 hover:bg-hover aria-[current=true]:bg-active pointer-coarse:h-11`}
    >
      <span className="flex min-w-0 items-center gap-2" style={{ paddingLeft: Math.min(agent.depth, 4) * 12 }}>
        <Glyph name={glyph} label={word} />
        <span className={cx('truncate', selected && 'font-medium')}>{agent.parentId ? agent.name : 'Chat'}</span>
        {agent.worker?.name && <span className="truncate text-xs text-muted">on {agent.worker.name}</span>}
        {work.some(({ critical }) => critical) && <span className="sr-only">, on the critical path</span>}
      </span>
      <Bars runs={lane.runs} work={work} range={range} />
      <span className="text-right text-xs whitespace-nowrap text-muted tabular-nums @max-2xl:hidden">
        {formatMs(lane.modelMs + lane.toolMs + lane.waitMs)}
      </span>
      <span className="text-right text-xs text-muted tabular-nums @max-2xl:hidden">{formatCost(lane) ?? '–'}</span>
    </AgentLink>
  );
});
