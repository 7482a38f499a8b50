import { SquareTerminal } from 'lucide-react';
import { memo, useState } from 'react';
import { Virtualizer } from 'virtua';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import type { Job } from '../../src/protocol/chat.ts';
import { formatDuration, plural } from '../../src/protocol/format.ts';
import { useAgent, useAgents, useJobLog, useJobs } from '../data/index.ts';
import { Badge } from '../ui/Badge.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { useFold } from '../ui/folds.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { isTouch } from '../ui/isTouch.ts';
import { useNow } from '../ui/useNow.ts';
import { Well } from '../ui/Well.tsx';
import { Stop, StopButton } from './controls.tsx';
import { AgentLink } from './links.tsx';
import { Ports } from './Ports.tsx';
import { Progress } from './progress.tsx';
import { agentStatus } from './status.ts';

const QUIET_MS = 10 * 60_000;
const ROW = 'flex h-8 items-center gap-2 pr-1.5 pl-3 pointer-coarse:h-11';

function Quiet({ since }: { since: number }) {
  const quiet = useNow() - since;
  return quiet >= QUIET_MS && <Badge tone="attention">Quiet for {Math.floor(quiet / 60_000)} min</Badge>;
}

const AgentTask = memo(({ agent }: { agent: Agent }) => (
  <div className={ROW}>
    <Glyph name={agentStatus(agent).glyph} label={agentStatus(agent).word} />
    <AgentLink agent={agent} opens="viewer" className="max-w-1/2 shrink-0 truncate font-medium hover:underline">
      {agent.name}
    </AgentLink>
    <span className="flex-1 truncate text-xs text-muted">
      <Progress agent={agent} />
    </span>
    {agent.state === 'running' && <Quiet since={agent.activeAt} />}
    <Stop agent={agent} />
  </div>
));

const CommandTask = memo(({ job }: { job: Job }) => {
  const [open, setOpen] = useState(false);
  const { data: log, error } = useJobLog(job);
  const owner = useAgent(job.agentId);
  return (
    <div className={ROW}>
      <SquareTerminal className="size-3.5 text-muted" />
      {owner?.parentId && <span className="max-w-1/4 shrink-0 truncate font-medium">{owner.name}</span>}
      <button
        type="button"
        className="max-w-1/2 truncate font-mono text-xs leading-6 hover:underline"
        onClick={() => setOpen(true)}
      >
        {job.command}
      </button>
      <span className="flex-1 truncate text-xs text-muted">{log?.text.trimEnd().split('\n').at(-1)}</span>
      <Ports job={job} />
      {log && <Quiet since={log.changedAt ?? job.startedAt} />}
      <span className="text-xs text-muted tabular-nums @max-md:hidden">
        {formatDuration(Math.max(0, useNow() - job.startedAt))}
      </span>
      <StopButton name={job.command} chatId={job.chatId} command={{ type: 'end_job', job: job.id }} />
      <Dialog open={open} onClose={() => setOpen(false)} title="Command output" description={job.command}>
        <Well label="Output" fromEnd>
          {error ?? (log?.text || 'No output yet.')}
        </Well>
      </Dialog>
    </div>
  );
});

export function BackgroundTasks({ chatId }: { chatId: string }) {
  const agents = useAgents(chatId).filter((agent) => agent.background && isLive(agent.state));
  const tasks = [...useJobs(chatId).filter((job) => !job.endedAt), ...agents];
  const [open, toggle] = useFold(`background:${chatId}`, !isTouch());
  if (tasks.length === 0) return null;
  return (
    <section
      aria-label="Background tasks"
      className="@container mx-3 overflow-hidden rounded-t-lg border border-b-0 bg-side"
    >
      <button
        type="button"
        aria-expanded={open}
        onClick={toggle}
        className={`${ROW} w-full text-xs text-soft -outline-offset-2`}
      >
        <Chevron open={open} />
        {plural(tasks.length, 'background task')}
      </button>
      {open && (
        <div className="max-h-28 overflow-y-auto pb-1">
          <Virtualizer data={tasks}>
            {(task) =>
              'command' in task ? <CommandTask key={task.id} job={task} /> : <AgentTask key={task.id} agent={task} />
            }
          </Virtualizer>
        </div>
      )}
    </section>
  );
}
