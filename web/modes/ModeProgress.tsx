import type { Agent } from '../../src/protocol/agent.ts';
import type { ChatMode, Progress } from '../../src/protocol/modes.ts';
import { type ShownEntry, useRecord } from '../data/index.ts';
import { GoalCard } from './GoalCard.tsx';
import { CHAT_MODE_LOOKS } from './ModePicker.tsx';
import { ResearchCard } from './ResearchCard.tsx';

/** The newest progress, unless the chat has gone on to another task since. */
function progressIn(entries: ShownEntry[]): Progress | undefined {
  let isNewTask = false;
  for (const entry of entries.toReversed()) {
    if (entry.kind === 'note' && entry.progress) return entry.progress;
    if (entry.kind === 'message' && entry.from === 'user') isNewTask = true;
    if (entry.kind === 'ending' && entry.state === 'completed' && isNewTask) return undefined;
  }
  return undefined;
}

/** Where the chat's goal or research stands. */
export function ModeProgress({ agent, mode }: { agent: Agent; mode?: ChatMode }) {
  const { entries, hasNewer } = useRecord(agent.id);
  const progress = hasNewer ? undefined : progressIn(entries);
  if (progress?.mode !== 'goal' && progress?.mode !== 'research') return null;
  const isAbandoned = mode !== progress.mode && progress.phase !== 'met' && progress.phase !== 'report';
  if (isAbandoned) return null;
  return (
    <section
      aria-label={CHAT_MODE_LOOKS[progress.mode].label}
      className="mb-2 flex flex-col gap-0.5 rounded-lg border bg-side py-1.5 pr-2 pl-3"
    >
      {progress.mode === 'goal' ? (
        <GoalCard agent={agent} progress={progress} />
      ) : (
        <ResearchCard agent={agent} progress={progress} />
      )}
    </section>
  );
}
