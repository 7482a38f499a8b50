import type { Agent } from '../../src/protocol/agent.ts';

/** The agent's id, then those of its ancestors. */
export function pathTo(id: string | null, agents: Agent[]): string[] {
  const agent = agents.find((each) => each.id === id);
  return agent ? [agent.id, ...pathTo(agent.parentId, agents)] : [];
}

/** All that are beneath `top`. In `agents`, parents come before their children. */
export function descendantsOf(top: Agent, agents: Agent[]): Agent[] {
  const ids = new Set<string | null>([top.id]);
  const descendants: Agent[] = [];
  for (const agent of agents) {
    if (!ids.has(agent.parentId)) continue;
    ids.add(agent.id);
    descendants.push(agent);
  }
  return descendants;
}
