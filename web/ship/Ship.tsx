import { useState } from 'react';
import { isLive } from '../../src/protocol/agent.ts';
import { useAgent, useAgents, useQuery } from '../data/index.ts';
import { Button } from '../ui/Button.tsx';
import { NotLoaded } from '../ui/States.tsx';
import { Checkbox } from '../ui/Switch.tsx';
import { BranchStep } from './BranchStep.tsx';
import { CommitStep } from './CommitStep.tsx';
import { PullRequestStep } from './PullRequestStep.tsx';
import { PushStep } from './PushStep.tsx';
import type { StepProps } from './Step.tsx';

const WARNING = 'flex flex-col items-start gap-2 rounded-md border border-attention/40 bg-attention/5 p-3';

/** The steps from reviewed changes to a pull request. Each waits for its own click. */
export function Ship({ chatId, upTo, onClose }: { chatId: string; upTo: number; onClose(): void }) {
  const isWorking = useAgents(chatId).some(({ state }) => isLive(state));
  const version = `${isWorking} ${useAgent(chatId)?.ending} ${upTo}`;
  const { data: status, error, retry } = useQuery('GET /chats/:id/ship', { id: chatId }, { version });
  const [acceptHooks, setAcceptHooks] = useState(false);
  if (!status) return <NotLoaded title="This cannot be shipped" error={error} onRetry={retry} />;

  const isOutdated = status.upTo > upTo;
  const isHeld = isWorking || isOutdated || (status.hooks.length > 0 && !acceptHooks);
  const step: StepProps = { id: chatId, status, reviewed: { upTo, acceptHooks }, isHeld, reload: retry };
  return (
    <>
      {isWorking && (
        <p role="status" className="text-soft">
          The chat is working. You can go on once it has finished.
        </p>
      )}
      {isOutdated && !isWorking && (
        <div role="alert" className={WARNING}>
          <p>The chat has changed more since you opened this.</p>
          <Button onClick={onClose}>Review the changes</Button>
        </div>
      )}
      {status.hooks.length > 0 && (
        <div role="alert" className={WARNING}>
          <p>
            <strong className="font-medium">This chat has changed what your git hooks run.</strong> They run with all
            your access, outside the sandbox.
          </p>
          <p className="font-mono text-xs wrap-anywhere">{status.hooks.join(', ')}</p>
          <label className="flex items-center gap-2 pointer-coarse:min-h-11">
            <Checkbox checked={acceptHooks} onCheckedChange={setAcceptHooks} />I have read these changes
          </label>
        </div>
      )}
      <BranchStep {...step} />
      <CommitStep {...step} />
      <PushStep {...step} />
      <PullRequestStep {...step} onSent={onClose} />
    </>
  );
}
