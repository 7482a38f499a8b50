import type { Agent } from '../../src/protocol/agent.ts';
import { useAgents } from '../data/index.ts';
import { onDemand } from '../ui/onDemand.tsx';

const JobCard = onDemand(async () => (await import('./JobCard.tsx')).JobCard);

/** The job that this agent is, or else the last one that it started. */
export function CsvJobs({ agent }: { agent: Agent }) {
  const started = useAgents(agent.chatId).findLast(({ hasUnlisted, parentId }) => hasUnlisted && parentId === agent.id);
  const job = agent.hasUnlisted ? agent : started;
  return job && <JobCard key={job.id} agent={job} />;
}
