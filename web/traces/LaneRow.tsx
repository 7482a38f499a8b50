import { memo } from 'react';
import type { Lane, Span } from '../../src/protocol/api/traces.ts';
import { formatUsd } from '../../src/protocol/format.ts';
import { AgentLink } from '../agents/links.tsx';
import { statusOf } from '../agents/status.ts';
import { useAgent } from '../data/index.ts';
import { cx } from '../ui/cx.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { formatMs, KINDS, percentOf, type Range } from './time.ts';

export const COLUMNS =
  'grid grid-cols-[9rem_minmax(0,1fr)] items-center gap-x-3 px-4 @2xl:grid-cols-[14rem_minmax(0,1fr)_3.5rem_3rem]';

function Bar({ at, range, ...props }: { at: Range; range: Range; className: string; title?: string }) {
  if (at.end < range.start || at.start > range.end) return null;
  const left = percentOf(at.start, range);
  return <span {...props} style={{ left: `${left}%`, width: `max(2px, ${percentOf(at.end, range) - left}% - 1px)` }} />;
}

const titleOf = ({ label, start, end }: Span): string => `${label} · ${formatMs(end - start)}`;

export const LaneRow = memo(({ lane, range, selected }: { lane: Lane; range: Range; selected: boolean }) => {
  const agent = useAgent(lane.agentId);
  if (!agent) return <div className="h-8 pointer-coarse:h-11" />;
  const { glyph, word } = statusOf(agent);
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
        {work.some(({ critical }) => critical) && <span className="sr-only">, on the critical path</span>}
      </span>
      <span aria-hidden className="relative h-8">
        {lane.runs.map((run) => (
          <Bar key={run.start} at={run} range={range} className="absolute top-3.5 h-1 rounded-full bg-line-strong" />
        ))}
        {work.map((span) => (
          <Bar
            key={span.entry ?? 'now'}
            at={span}
            range={range}
            title={titleOf(span)}
            className={cx(
              'absolute top-2.5 h-3 rounded-xs',
              span.failed ? 'bg-danger' : KINDS[span.kind].swatch,
              span.critical && 'after:absolute after:top-3.5 after:-right-px after:left-0 after:h-0.5 after:bg-fg',
            )}
          />
        ))}
      </span>
      <span className="text-right text-xs whitespace-nowrap text-muted tabular-nums @max-2xl:hidden">
        {formatMs(lane.modelMs + lane.toolMs + lane.waitMs)}
      </span>
      <span className="text-right text-xs text-muted tabular-nums @max-2xl:hidden">
        {lane.costUsd === null ? '–' : formatUsd(lane.costUsd)}
      </span>
    </AgentLink>
  );
});
