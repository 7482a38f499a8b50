import type { RunHandle, RunHooks } from '../../runtime/index.ts';

const PROMPT = `Swarm mode: the user wants work done in parallel. Whenever a task splits into independent parts, start a sub-agent for each, all in one delegate call, rather than doing them yourself. Give each that changes files isolation "checkout", then bring its work in with merge_agent and check the whole. Where a checkout is refused, give them separate files instead. Do a task that does not split yourself, and start no second round of sub-agents merely because results came in.`;

export const swarm = ({ chat }: RunHandle): RunHooks => ({
  prompt: () => (chat.settings().get('subagents.depth') > 0 ? PROMPT : ''),
});
