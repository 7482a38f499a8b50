import { useEffect } from 'react';
import { useQuery } from './queries.ts';
import { agentStores, useAgent } from './trees.ts';

const POLL_MS = 1000;

/** A tree leaves out unlisted agents, so one that is on screen is asked for by itself. Gives whether it may yet come. */
export function useUnlisted(id: string | undefined): boolean {
  const known = useAgent(id);
  const input = id && (!known || known.unlisted) ? { id } : undefined;
  const { data, error } = useQuery('GET /agents/:id', input, {
    pollMs: (details) => (details?.agent.unlisted && details.agent.state !== 'completed' ? POLL_MS : false),
  });
  const agent = data?.agent.unlisted ? data.agent : undefined;
  useEffect(() => {
    if (agent) agentStores.at(agent.id).setState(agent);
  }, [agent]);
  return Boolean(input && !known && !error && (agent || !data));
}
