// A plain chat loads none of the code behind these.
import type { Chats } from '../features/chats.ts';
import type { Run } from '../runtime/run/run.ts';
import type { ChatTool, Engine } from '../runtime/services.ts';

export const csvEngine: Engine = { run: async (run) => (await import('../features/csv/engine.ts')).runJob(run) };

/** Once offered, it stays, so that the chat keeps its cached prefix. */
function speaksOfTables({ session, inbox, tally }: Run): boolean {
  if (session.settings().get('subagents.depth') === 0) return false;
  if (inbox.some(({ from, text }) => from !== 'child' && /\b[ct]svs?(\b|_)/i.test(text))) return true;
  return !!tally.prefix && session.prefixes.get(tally.prefix).tools.some(({ name }) => name === 'csv_job');
}

export const chatTools = (chats: () => Chats): ChatTool[] => [
  { name: 'csv_job', isOffered: speaksOfTables, load: async () => (await import('../features/csv/tool.ts')).csvJob },
  {
    name: 'agent_chat',
    isOffered: ({ session }) => session.settings().get('agentChats.enabled') && session.chat.starter?.kind !== 'chat',
    load: async () => (await import('../features/agent-chats/tool.ts')).agentChat(chats()),
  },
];
