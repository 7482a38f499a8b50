import { Pause, Play, TriangleAlert } from 'lucide-react';
import { useState } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import type { Check, GoalProgress } from '../../src/protocol/modes.ts';
import { sendCommand, useEntry } from '../data/index.ts';
import { GuardedButton } from '../ui/Button.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { Glyph, type GlyphName } from '../ui/Glyph.tsx';
import { useBusy } from '../ui/useBusy.ts';
import { Well } from '../ui/Well.tsx';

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

/** A run that ends in mid-round leaves the phase as it was, so the agent says how the goal stands. */
function goalStatus({ state }: Agent, phase: GoalProgress['phase']): [GlyphName, string] {
  if (PHASES[phase][0] !== 'running' || isLive(state)) return PHASES[phase];
  if (state === 'failed') return ['failed', 'Failed'];
  return state === 'interrupted' ? ['attention', 'Interrupted'] : ['stopped', 'Paused'];
}

function CheckOutput({ entry }: { entry: number }) {
  const { data, error } = useEntry(entry);
  return (
    <div className="pb-1 pl-5.5 *:max-h-[min(10rem,20dvh)]">
      <Well label="Output" fromEnd>
        {data?.kind === 'result' ? data.text : (error ?? 'Loading…')}
      </Well>
    </div>
  );
}

function CheckRow({ check: { command, passed, output }, running }: { check: Check; running: boolean }) {
  const [open, setOpen] = useState(false);
  return (
    <li>
      <button
        type="button"
        disabled={!output}
        aria-expanded={output ? open : undefined}
        className="flex min-h-6 w-full items-center gap-2 rounded-sm text-muted pointer-coarse:min-h-9"
        onClick={() => setOpen(!open)}
      >
        {passed === undefined ? (
          <Glyph name={running ? 'running' : 'queued'} label={running ? 'Running' : 'Not run'} />
        ) : (
          <Glyph name={passed ? 'done' : 'failed'} label={passed ? 'Passed' : 'Failed'} />
        )}
        <code className="truncate text-xs text-soft">{command}</code>
        {output && <Chevron open={open} />}
      </button>
      {open && output && <CheckOutput entry={output} />}
    </li>
  );
}

export function GoalCard({ agent, progress }: { agent: Agent; progress: GoalProgress }) {
  const { phase, round, rounds, checks, reason, tests } = progress;
  const [busy, run] = useBusy();
  const live = isLive(agent.state);
  const [glyph, word] = goalStatus(agent, phase);
  const isOfLastRound = phase === 'working' && (reason || checks.some(({ output }) => output));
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
          <GuardedButton size="sm" disabled={busy} onClick={toggle}>
            {live ? <Pause /> : <Play />}
            {live ? 'Pause' : 'Resume'}
          </GuardedButton>
        )}
      </div>
      {isOfLastRound && <p className="pl-5.5 text-xs text-muted">Last round</p>}
      <ul className="empty:hidden">
        {checks.map((check, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a command may be given twice
          <CheckRow key={index} check={check} running={index === running} />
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
