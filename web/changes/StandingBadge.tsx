import { useEffect } from 'react';
import type { Agent } from '../../src/protocol/agent.ts';
import type { Standing } from '../../src/protocol/changes.ts';
import { useAgent, useQuery } from '../data/index.ts';
import { Badge } from '../ui/Badge.tsx';
import { READ_ONLY } from '../ui/readOnly.ts';

/** What has become of a sub-agent's work. Siblings share one request. */
export function useStanding({ id, parentId, checkout, ending }: Agent): Standing | undefined {
  const parent = useAgent(parentId ?? undefined);
  const input = parentId && !READ_ONLY ? { id: parentId } : undefined;
  // Its parent may merge a checkout at any moment of its work.
  const version = checkout ? parent?.activeAt : parent?.ending;
  const { data, retry } = useQuery('GET /agents/:id/merges', input, { version });
  // A parent that waits for other sub-agents does nothing when this one ends.
  const unlistedEnding = checkout && data && !data[id] ? ending : undefined;
  useEffect(() => {
    if (unlistedEnding) retry();
  }, [unlistedEnding, retry]);
  return data?.[id];
}

export function StandingBadge({ agent }: { agent: Agent }) {
  const standing = useStanding(agent);
  return standing && <Badge tone={standing === 'merged' ? 'accent' : 'neutral'}>{standing}</Badge>;
}
