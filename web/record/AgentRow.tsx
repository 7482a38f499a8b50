import { memo, type ReactNode } from 'react';
import { type Agent, isLive } from '../../src/protocol/agent.ts';
import { dotted, formatCost } from '../../src/protocol/format.ts';
import { pathTo } from '../agents/ancestry.ts';
import { Resume, Stop } from '../agents/controls.tsx';
import { StateWord, WorkingTime } from '../agents/facts.tsx';
import { AgentLink } from '../agents/links.tsx';
import { Progress } from '../agents/progress.tsx';
import { agentStatus, explain, shortModel, tokensLabel } from '../agents/status.ts';
import { useIsInherited } from '../agents/useControllable.ts';
import { StandingBadge } from '../changes/StandingBadge.tsx';
import { useAgent, useAgents, useApprovals } from '../data/index.ts';
import { StepActions } from '../rewind/actions.tsx';
import { Chevron } from '../ui/Chevron.tsx';
import { cx } from '../ui/cx.ts';
import { useFold } from '../ui/folds.ts';
import { Glyph } from '../ui/Glyph.tsx';

/** A folded row shows that something below it needs the user. */
function AsksBelow({ agent }: { agent: Agent }) {
  const pending = useApprovals().filter(({ chatId }) => chatId === agent.chatId);
  const agents = useAgents(pending[0]?.chatId);
  const asks = pending.some(({ agentId }) => pathTo(agentId, agents).indexOf(agent.id) > 0);
  return asks && <Glyph name="attention" label="One of its sub-agents needs approval" />;
}

function Origin({ agent }: { agent: Agent }) {
  return useIsInherited(agent) && 'in the original chat · ';
}

/** A sub-agent, folded to a constant height. `unfolded` gives its record, which has rows like this one. */
export const AgentRow = memo(({ id, unfolded }: { id: string; unfolded(agent: Agent): ReactNode }) => {
  const agent = useAgent(id);
  const [open, toggle] = useFold(`agent:${id}`);
  if (!agent) return <div className="h-12" />;
  const live = isLive(agent.state);
  const ran = !live && agent.state !== 'not_started';
  const spent = ran && dotted(tokensLabel(agent.usage), formatCost(agent.usage));
  return (
    <article aria-label={agent.name}>
      <div className="relative flex h-12 items-center gap-2 px-3 hover:bg-hover">
        <button
          type="button"
          aria-expanded={open}
          aria-label={`Steps of ${agent.name}`}
          onClick={toggle}
          className="absolute inset-0 -outline-offset-2"
        />
        <div className="pointer-events-none min-w-0 flex-1">
          <div className="flex items-center gap-2">
            <Glyph name={agentStatus(agent).glyph} />
            <AgentLink
              agent={agent}
              opens="viewer"
              className="pointer-events-auto relative truncate font-medium hover:underline"
            >
              {agent.name}
            </AgentLink>
            <StateWord agent={agent} />
            {ran && <StandingBadge agent={agent} />}
            {agent.state === 'failed' && <span className="flex-1 truncate text-xs text-muted">{explain(agent)}</span>}
            {agent.state === 'waiting' && <AsksBelow agent={agent} />}
          </div>
          <p className="flex pl-5.5 text-xs text-muted">
            <span className="truncate">
              <Origin agent={agent} />
              {agent.background && 'in the background · '}
              {agent.engine?.cut && 'record cut · '}
              {ran ? (
                dotted(shortModel(agent.model), agent.role, agent.effort && `thinking ${agent.effort}`)
              ) : (
                <Progress agent={agent} />
              )}
            </span>
            {spent && <span className="shrink-0 whitespace-pre">{` · ${spent}`}</span>}
          </p>
        </div>
        {agent.state !== 'not_started' && (
          <span className={cx('text-xs text-muted tabular-nums', (live || agent.step) && '@max-sm:hidden')}>
            <WorkingTime agent={agent} />
          </span>
        )}
        <Stop agent={agent} />
        {agent.step && !live && (
          <span className="relative empty:hidden">
            <Resume agent={agent} />
          </span>
        )}
        <span className="pointer-events-none">
          <Chevron open={open} />
        </span>
      </div>
      {open && <div className="mr-2 mb-2 ml-4.5 border-l pr-1 pl-3.5">{unfolded(agent)}</div>}
      {open && agent.call !== null && (
        <div className="mb-1.5 px-3 empty:hidden">
          <StepActions entry={agent.call} />
        </div>
      )}
    </article>
  );
});
