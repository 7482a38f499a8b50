import { useParams } from '@tanstack/react-router';
import type { Agent } from '../../src/protocol/agent.ts';
import { READ_ONLY } from '../ui/readOnly.ts';

/** Whether this page may act on the agent. A fork shows the sub-agents of its original, but they are not its own. */
export function useControllable(agent: Pick<Agent, 'chatId'>): boolean {
  return useParams({ strict: false, select: ({ chatId }) => chatId === agent.chatId }) && !READ_ONLY;
}

/** Whether the agent is on show in a fork of its chat. */
export function useIsInherited(agent: Pick<Agent, 'chatId'>): boolean {
  return !useControllable(agent) && !READ_ONLY;
}
