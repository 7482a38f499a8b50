import { type Agent, isLive, workingTime } from '../../src/protocol/agent.ts';
import { contextPercent, formatFill, isNearlyFull } from '../../src/protocol/context.ts';
import { cannotStopOne, showsSteps } from '../../src/protocol/engines.ts';
import {
  dotted,
  formatBudget,
  formatCost,
  formatDuration,
  formatSpentTokens,
  plural,
} from '../../src/protocol/format.ts';
import { addUsage } from '../../src/protocol/model.ts';
import { placeOfWork } from '../../src/protocol/workers.ts';
import { useAgents } from '../data/index.ts';
import { cx } from '../ui/cx.ts';
import { Glyph } from '../ui/Glyph.tsx';
import { useNow } from '../ui/useNow.ts';
import { descendantsOf } from './ancestry.ts';
import { agentStatus, explain, formatCached, MODEL_SOURCES, tokensLabel } from './status.ts';

export function WorkingTime({ agent }: { agent: Agent }) {
  const running = agent.state === 'running';
  const ms = workingTime(agent, useNow(running));
  // Tenths would only flicker on a clock that ticks once a second.
  return running && ms < 10_000 ? `${Math.floor(ms / 1000)}s` : formatDuration(ms);
}

export function StateWord({ agent }: { agent: Agent }) {
  const { glyph, word } = agentStatus(agent);
  return (
    <span
      className={cx(
        'shrink-0 text-xs',
        glyph === 'attention' ? 'text-attention' : glyph === 'failed' ? 'text-danger' : 'text-muted',
      )}
    >
      {word}
    </span>
  );
}

function ContextMeter({ agent }: { agent: Agent }) {
  const percent = contextPercent(agent);
  return (
    <span className="flex items-center gap-1.5" title={formatFill(agent)}>
      <span className="h-1 w-8 overflow-hidden rounded-full bg-line-strong">
        <span
          className={cx('block h-full', isNearlyFull(agent) ? 'bg-attention' : 'bg-muted')}
          style={{ width: `${percent}%` }}
        />
      </span>
      {percent}% of context
    </span>
  );
}

/** What it has spent together with those beneath it, and its budget. */
function Subtree({ agent }: { agent: Agent }) {
  const descendants = descendantsOf(agent, useAgents(agent.chatId));
  const usages = [agent, ...descendants].map(({ usage }) => usage);
  const usage = usages.reduce(addUsage);
  const spent = dotted(formatSpentTokens(usages), formatCost(usage), formatCached(usage));
  const line = dotted(
    descendants.length > 0 && spent && `With ${plural(descendants.length, 'sub-agent')}: ${spent}`,
    agent.budget && `Budget: ${formatBudget(agent.budget)}`,
  );
  return line && <p className="short:hidden">{line}</p>;
}

/** How a sub-agent stands, under its name in the viewer and on its page. */
export function AgentStats({ agent }: { agent: Agent }) {
  const { glyph, word } = agentStatus(agent);
  const why = explain(agent);
  return (
    <div className="flex flex-col gap-1.5 text-xs text-muted">
      <div className="flex flex-wrap items-center gap-x-3 gap-y-1 tabular-nums">
        <span role="status" className="flex items-center gap-1.5 font-medium text-fg">
          <Glyph name={glyph} />
          {word}
        </span>
        <span>
          {dotted(
            agent.background && 'in the background',
            agent.engine?.cut && 'record cut at its limit',
            tokensLabel(agent.usage),
            formatCost(agent.usage),
            formatCached(agent.usage),
            showsSteps(agent.engine) && plural(agent.toolCalls, 'tool use'),
          )}{' '}
          · <WorkingTime agent={agent} />
        </span>
        {agent.contextWindow > 0 && !agent.phases && <ContextMeter agent={agent} />}
      </div>
      <p className="wrap-anywhere short:hidden">
        {dotted(
          agent.nickname,
          agent.role,
          agent.engine?.native ? agent.model : `${agent.model} (${MODEL_SOURCES[agent.modelSource]})`,
          agent.effort && `thinking ${agent.effort}`,
          agent.speed === 'fast' && 'fast',
          agent.worker && `on ${placeOfWork(agent.worker)}`,
        )}
      </p>
      <Subtree agent={agent} />
      {agent.warning && <p className="wrap-anywhere text-attention">{agent.warning}</p>}
      {agent.engine?.stoppable === false && isLive(agent.state) && <p>{cannotStopOne(agent.engine)}</p>}
      {why && (
        <p className={cx('line-clamp-3 wrap-anywhere', agent.state === 'failed' ? 'text-danger' : 'text-soft')}>
          {why}
        </p>
      )}
    </div>
  );
}
