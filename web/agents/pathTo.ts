import type { Agent } from '../../src/protocol/agent.ts';

/** The agent's id, then those of its ancestors. */
export function pathTo(id: string | null, agents: Agent[]): string[] {
  const agent = agents.find((each) => each.id === id);
  return agent ? [agent.id, ...pathTo(agent.parentId, agents)] : [];
}
