import { RotateCcw } from 'lucide-react';
import type { ReactNode } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { dotted, formatCost, formatSpentTokens, plural } from '../../src/protocol/format.ts';
import { addUsage, NO_USAGE } from '../../src/protocol/model.ts';
import { failedSteps, retryCommands } from '../../src/protocol/workflow-progress.ts';
import { phasesOf } from '../../src/protocol/workflows.ts';
import { descendantsOf } from '../agents/ancestry.ts';
import { Resume, Stop } from '../agents/controls.tsx';
import { AgentLink } from '../agents/links.tsx';
import { agentStatus, explain } from '../agents/status.ts';
import { useControllable } from '../agents/useControllable.ts';
import { sendCommand, useAgents } from '../data/index.ts';
import { GuardedButton } from '../ui/Button.tsx';
import { cx } from '../ui/cx.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { useBusy } from '../ui/useBusy.ts';
import { PhaseSection } from './PhaseSection.tsx';

function RetryFailed({ workflow, failed }: { workflow: Agent; failed: Agent[] }) {
  const [busy, run] = useBusy();
  async function retry(): Promise<void> {
    for (const command of retryCommands(workflow, failed)) await sendCommand(workflow.chatId, command);
  }
  return (
    useControllable(workflow) && (
      <GuardedButton size="sm" aria-busy={busy} onClick={() => run(retry)}>
        <RotateCcw />
        Retry failed
      </GuardedButton>
    )
  );
}

interface Props {
  workflow: Agent;
  /** It stands in an Activity card, which has a frame already. */
  inCard: boolean;
  unfolded(agent: Agent): ReactNode;
}

/** A run of a workflow, in the place of its agent's row. */
export function Workflow({ workflow, inCard, unfolded }: Props) {
  const all = descendantsOf(workflow, useAgents(workflow.chatId));
  const steps = all.filter(({ parentId, abandoned }) => parentId === workflow.id && abandoned === workflow.abandoned);
  const failed = failedSteps(workflow, steps);
  const usages = all.map(({ usage }) => usage);
  const isRunning = isLive(workflow.state);
  const { glyph, word } =
    isRunning && workflow.reason !== 'approval' ? agentStatus({ state: 'running' }) : agentStatus(workflow);
  const why = workflow.state === 'failed' && explain(workflow);
  return (
    <section
      aria-label={`Workflow ${workflow.name}`}
      className={cx(!inCard && 'my-1.5 overflow-hidden rounded-lg border')}
    >
      <div className="flex min-h-12 items-center gap-2 bg-side px-3 py-1.5">
        <div className="min-w-0 flex-1">
          <h3 className="flex items-center gap-2">
            <Glyph name={glyph} />
            <AgentLink agent={workflow} opens="viewer" className="truncate font-medium hover:underline">
              {workflow.name}
            </AgentLink>
            <span className="shrink-0 text-xs text-muted">{word}</span>
          </h3>
          <p className="truncate pl-5.5 text-xs text-muted tabular-nums">
            {dotted(
              'Workflow',
              plural(steps.length, 'agent'),
              formatCost(usages.reduce(addUsage, NO_USAGE)),
              formatSpentTokens(usages),
            )}
          </p>
          {workflow.state === 'running' && <p className="truncate pl-5.5 text-xs text-muted">{workflow.latest}</p>}
          {why && <p className="mt-1 line-clamp-3 pl-5.5 text-xs wrap-anywhere text-danger">{why}</p>}
        </div>
        {failed.length > 0 ? <RetryFailed workflow={workflow} failed={failed} /> : <Resume agent={workflow} />}
        <Stop agent={workflow} />
      </div>
      {phasesOf(workflow, steps).map((phase) => (
        <PhaseSection key={phase.title} workflow={workflow} phase={phase} unfolded={unfolded} />
      ))}
    </section>
  );
}
