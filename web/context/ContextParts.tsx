import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { type ContextPart, contextPercent, formatFill, isNearlyFull } from '../../src/protocol/context.ts';
import { formatTokens } from '../../src/protocol/format.ts';
import { sendCommand, useQuery } from '../data/index.ts';
import { GuardedButton } from '../ui/Button.tsx';
import { cx } from '../ui/cx.ts';
import { NotLoaded } from '../ui/States.tsx';
import { useBusy } from '../ui/useBusy.ts';

function Bar({ percent, colour }: { percent: number; colour: string }) {
  return (
    <span className="block h-1.5 overflow-hidden rounded-full bg-active">
      <span className={cx('block h-full min-w-0.5 rounded-full', colour)} style={{ width: `${percent}%` }} />
    </span>
  );
}

function Parts({ parts, whole }: { parts: ContextPart[]; whole: number }) {
  return (
    <ul aria-label="Estimated tokens" className="flex flex-col gap-1 text-xs">
      {parts.map(({ name, tokens }) => (
        <li key={name} className="grid grid-cols-[1fr_5rem_2.75rem] items-center gap-2">
          <span className="truncate text-soft" title={name}>
            {name}
          </span>
          <Bar percent={(100 * tokens) / whole} colour="bg-muted" />
          <span className="text-right text-muted">{formatTokens(tokens)}</span>
        </li>
      ))}
    </ul>
  );
}

export function ContextParts({ agent, onCompact }: { agent: Agent; onCompact(): void }) {
  const { id, chatId, contextTokens } = agent;
  const { data, error, retry } = useQuery('GET /agents/:id/context', { id }, { version: contextTokens });
  const [busy, run] = useBusy();
  const compact = () => sendCommand(chatId, { type: 'message', agent: id, text: '/compact' }).then(onCompact);
  return (
    <div className="flex flex-col gap-3 tabular-nums">
      <div>
        <p className="mb-2 flex items-baseline justify-between gap-2">
          <span className="font-medium">{contextPercent(agent)}% full</span>
          <span className="text-xs text-muted">{formatFill(agent)}</span>
        </p>
        <Bar percent={contextPercent(agent)} colour={isNearlyFull(agent) ? 'bg-signal' : 'bg-accent'} />
      </div>
      {data && <Parts parts={data} whole={contextTokens} />}
      {!data && <NotLoaded title="Its parts could not be loaded" error={error} onRetry={retry} />}
      <div className="flex items-center gap-3 border-t pt-3">
        <p className="flex-1 text-xs text-muted">Parts are estimates. A full window is compacted for you.</p>
        {!agent.parentId && (
          <GuardedButton size="sm" disabled={busy || isLive(agent.state)} onClick={() => run(compact)}>
            Compact now
          </GuardedButton>
        )}
      </div>
    </div>
  );
}
