import { Pause, Play, TriangleAlert } from 'lucide-react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import type { GoalProgress } from '../../src/protocol/modes.ts';
import { sendCommand } from '../data/index.ts';
import { Button } from '../ui/Button.tsx';
import { Glyph, type GlyphName } from '../ui/Glyph.tsx';
import { useBusy } from '../ui/useBusy.ts';

const PHASES: Record<GoalProgress['phase'], [GlyphName, string]> = {
  working: ['running', 'Working'],
  checking: ['running', 'Checking'],
  reviewing: ['running', 'In review'],
  met: ['done', 'Met'],
  impossible: ['failed', 'Impossible'],
  blocked: ['attention', 'Blocked'],
  stalled: ['failed', 'Stalled'],
  out_of_rounds: ['failed', 'Out of rounds'],
};

export function GoalCard({ agent, progress }: { agent: Agent; progress: GoalProgress }) {
  const { phase, round, rounds, checks, reason, tests } = progress;
  const [busy, run] = useBusy();
  const live = isLive(agent.state);
  const [glyph, word] = PHASES[phase][0] === 'running' && !live ? (['stopped', 'Paused'] as const) : PHASES[phase];
  const running = live && phase === 'checking' ? checks.findIndex(({ passed }) => passed === undefined) : -1;
  const toggle = (): void => run(() => sendCommand(agent.id, { type: live ? 'stop' : 'resume', agent: agent.id }));
  return (
    <>
      <div className="flex min-h-7 items-center gap-2">
        <Glyph name={glyph} />
        <p role="status" className="flex-1 truncate">
          <span className="font-medium">Goal</span> · {word}{' '}
          <span className="text-muted tabular-nums">
            · Round {round} of {rounds}
          </span>
        </p>
        {phase !== 'met' && agent.state !== 'completed' && (
          <Button size="sm" disabled={busy} onClick={toggle}>
            {live ? <Pause /> : <Play />}
            {live ? 'Pause' : 'Resume'}
          </Button>
        )}
      </div>
      <ul className="empty:hidden">
        {checks.map(({ command, passed }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a command may be given twice
          <li key={index} className="flex min-h-6 items-center gap-2">
            {passed === undefined ? (
              <Glyph
                name={index === running ? 'running' : 'queued'}
                label={index === running ? 'Running' : 'Not run'}
              />
            ) : (
              <Glyph name={passed ? 'done' : 'failed'} label={passed ? 'Passed' : 'Failed'} />
            )}
            <code className="truncate text-xs text-soft">{command}</code>
          </li>
        ))}
      </ul>
      {reason && <p className="line-clamp-2 pl-5.5 wrap-anywhere text-muted">{reason}</p>}
      {tests.length > 0 && (
        <p className="flex gap-2 text-attention">
          <TriangleAlert className="mt-0.75 size-3.5" />
          <span className="line-clamp-2 wrap-anywhere">Test files changed: {tests.join(', ')}</span>
        </p>
      )}
    </>
  );
}
