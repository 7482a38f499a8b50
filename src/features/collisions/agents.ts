import type { Agent } from '../../protocol/agent.ts';
import type { RunHandle } from '../../runtime/index.ts';

/** Another chat goes by its id, since its title must not reach a record that may be shared. */
export function displayName({ chat }: RunHandle, { chatId, parentId, nickname }: Readonly<Agent>): string {
  if (chatId === chat.id) return parentId ? nickname : "this chat's own agent";
  return parentId ? `${nickname} of the chat ${chatId}` : `the chat ${chatId}`;
}

export const descendsFrom = (run: RunHandle | undefined, id: string): boolean =>
  run !== undefined && (run.agent.id === id || descendsFrom(run.parent, id));
