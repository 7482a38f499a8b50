import { existsSync } from 'node:fs';
import { isMcpName } from '../../protocol/definition.ts';
import type { ChatHandle, Feature, ToolHolder } from '../../runtime/index.ts';
import { mcpFiles } from '../../settings/home.ts';

/** Once a chat has had an MCP file it stays true, so that servers are closed when the file goes. */
const usesMcp = new WeakMap<ChatHandle, boolean>();

/** The files are looked for at the start of each of the chat's own runs. */
function hasServers({ chat, role }: ToolHolder): boolean {
  const known = usesMcp.get(chat);
  if (known || (role && known === false)) return known;
  const found = mcpFiles(chat.services.home, chat.folder).some((path) => existsSync(path));
  usesMcp.set(chat, found);
  return found;
}

/** Tools from other programs, by the Model Context Protocol. A chat's servers serve its whole tree. */
export const mcp: Feature = {
  plan({ parent, role, launch }) {
    if (usesMcp.get(parent.chat)) launch.mcp = [...role.tools, ...(role.inherits ?? [])].filter(isMcpName);
  },

  attach(run) {
    if (!run.launch.checkout) return undefined;
    return {
      async end(verdict) {
        if (usesMcp.get(run.chat)) await (await import('./server.ts')).closePrivateServers(run.workspace);
        return verdict;
      },
    };
  },

  tools: (holder) =>
    hasServers(holder) ? import('./chat-servers.ts').then(({ mcpToolsFor }) => mcpToolsFor(holder)) : undefined,
};
