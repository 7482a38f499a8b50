import { FileDiff as FileDiffIcon, GitMerge, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { describeMergeState, plural } from '../../src/protocol/format.ts';
import { useControllable } from '../agents/useControllable.ts';
import { useAgents, useQuery } from '../data/index.ts';
import { Badge } from '../ui/Badge.tsx';
import { GuardedButton } from '../ui/Button.tsx';
import { Empty, NotLoaded } from '../ui/States.tsx';
import { useBusy } from '../ui/useBusy.ts';
import { apply, type Refusal } from './apply.ts';
import { FileDiffs } from './FileDiff.tsx';
import { NotKeptList } from './NotKeptList.tsx';
import { Refused } from './Refused.tsx';
import { useStanding } from './StandingBadge.tsx';

const POLL_MS = 3000;

/** What an agent and those beneath it have changed, to be merged or undone. */
export function Changes({ agent }: { agent: Agent }) {
  const { id } = agent;
  const live = isLive(agent.state);
  // Its parent may merge it at any step.
  const parent = useAgents(agent.chatId).find((each) => each.id === agent.parentId);
  const version = live || `${agent.ending} ${parent?.usage.modelCalls}`;
  const { data, error, retry } = useQuery('GET /agents/:id/changes', { id }, { version, pollMs: live && POLL_MS });
  const [refusal, setRefusal] = useState<Refusal>();
  const isUndone = useStanding(agent) === 'undone';
  const [busy, run] = useBusy();
  const controllable = useControllable(agent);
  if (!data) return <NotLoaded title="Its changes could not be loaded" error={error} onRetry={retry} />;

  const { files, notKept, checkout, commit, canMerge, canUndo } = data;
  if (files.length + notKept.length === 0 && !canUndo) {
    return <Empty icon={<FileDiffIcon />} title={live ? 'No changes yet' : 'It changed no files'} />;
  }
  const act = (action: Refusal['action']) => (): void => run(() => apply({ action, agent, commit }).then(setRefusal));
  // The agent may have worked on since, or its parent may have merged it.
  const isRefused = refusal && !live && refusal.commit === commit && (refusal.action === 'undo' ? canUndo : canMerge);
  const standing = isUndone && canMerge ? 'undone' : describeMergeState(data);
  return (
    <div className="min-h-0 flex-1 overflow-y-auto">
      <div className="mx-auto flex max-w-196 flex-col gap-3 p-4">
        <div className="flex flex-wrap items-center gap-2">
          <p role="status" className="flex flex-1 items-center gap-2 font-medium whitespace-nowrap">
            {plural(files.length, 'file')} changed
            {standing && <Badge tone={standing === 'merged' ? 'accent' : 'neutral'}>{standing}</Badge>}
          </p>
          {canUndo && controllable && (
            <GuardedButton disabled={live || busy} onClick={act('undo')}>
              <Undo2 />
              Undo
            </GuardedButton>
          )}
          {canMerge && controllable && (
            <GuardedButton variant="primary" disabled={live || busy} onClick={act('merge')}>
              <GitMerge />
              Merge
            </GuardedButton>
          )}
        </div>
        {checkout && (
          <p className="-mt-1 text-xs wrap-anywhere text-muted">
            In a private checkout from commit <code>{checkout.base.slice(0, 10)}</code>, saved as{' '}
            <code>{checkout.ref}</code>
          </p>
        )}
        {live && controllable && (
          <p className="-mt-1 text-xs text-muted">It is still working. Wait or stop it to merge or undo.</p>
        )}
        {isRefused && <Refused refusal={refusal} onRefusal={setRefusal} />}
        <FileDiffs
          files={files}
          state={standing === 'undone' ? standing : checkout && !canMerge ? 'merged' : undefined}
        />
        {notKept.length > 0 && <NotKeptList items={notKept} />}
      </div>
    </div>
  );
}
