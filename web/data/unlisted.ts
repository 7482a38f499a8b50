import { useEffect } from 'react';
import { useQuery } from './queries.ts';
import { agentCells, useAgent } from './trees.ts';

const POLL_MS = 1000;

/** A tree leaves out unlisted agents, so one that is on screen is asked for by itself. Gives whether it may yet come. */
export function useUnlisted(id: string | undefined): boolean {
  const known = useAgent(id);
  const input = id && (!known || known.unlisted) ? { id } : undefined;
  const { data, error, retry } = useQuery('GET /agents/:id', input);
  const agent = data?.agent.unlisted ? data.agent : undefined;
  useEffect(() => {
    if (!agent) return;
    agentCells.at(agent.id).set(agent);
    const timer = agent.state === 'completed' ? undefined : setInterval(retry, POLL_MS);
    return () => clearInterval(timer);
  }, [agent, retry]);
  return Boolean(input && !known && !error && (agent || !data));
}
