import type { Agent } from '../../src/protocol/agent.ts';
import { Resume, Stop } from './controls.tsx';
import { AgentStats } from './facts.tsx';

/** A sub-agent's name, controls and figures, on its page and in the viewer. */
export function Heading({ agent, as: Title }: { agent: Agent; as: 'h1' | 'h2' }) {
  return (
    <div className="mx-auto flex w-full max-w-196 flex-col gap-2 px-4 pt-3 pb-1 short:gap-0 short:py-0">
      <div className="flex items-center gap-2">
        <Title className="line-clamp-2 flex-1 text-lg font-semibold wrap-anywhere">{agent.name}</Title>
        <Resume agent={agent} />
        <Stop key={agent.id} agent={agent} variant="secondary" />
      </div>
      <AgentStats agent={agent} />
    </div>
  );
}
