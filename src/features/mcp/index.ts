import type { AppFeature } from '../../app/types.ts';
import type { Definition } from '../../protocol/definition.ts';
import type { ChatHandle, RuntimeTool, ToolHolder } from '../../runtime/index.ts';
import { lentServers } from '../../setup/lent-servers.ts';
import { locate } from '../../setup/places.ts';
import { mcpPlaces } from './config/places.ts';
import { isSubAgent, namedBy } from './holder.ts';
import { signInSecrets } from './oauth/sign-ins.ts';

/** Once a chat has had an MCP file it stays true, so that servers are closed when the file goes. */
const usesMcp = new WeakMap<ChatHandle, boolean>();

/** The holder's role, if its file declares servers. */
async function roleWithServers({ chat, run, role }: ToolHolder): Promise<Definition | undefined> {
  if (!run) return role?.mcpServers && (role as Definition);
  if (!run.launch.ownServers && !run.launch.role) return undefined;
  const { agents } = await chat.services.definitions(chat.folder);
  return agents.find(({ source, mcpServers }) => mcpServers && source === run.launch.source);
}

/** The files are looked for at the start of each of the chat's own runs. */
async function toolsFor(holder: ToolHolder): Promise<RuntimeTool[]> {
  const { chat } = holder;
  const role = await roleWithServers(holder);
  const isLent = Object.keys(lentServers.get(chat.id) ?? {}).length > 0;
  const isUsed =
    !!role || isLent || usesMcp.get(chat) || (await mcpPlaces(locate(chat.services, chat.folder))).length > 0;
  usesMcp.set(chat, isUsed || !!usesMcp.get(chat)); // Another holder may have found some meanwhile.
  return isUsed ? (await import('./chat-servers.ts')).serversOf(chat).toolsFor(holder, role) : [];
}

/** Tools from other programs, by the Model Context Protocol. A chat's servers serve its whole tree. */
export const mcp: AppFeature = {
  secrets: signInSecrets,

  secretsIn: async (app, folder) =>
    (await (await import('./survey.ts')).findEveryServer(app.services, folder)).flatMap(({ keys = [] }) => keys),

  plan({ parent, role, launch }) {
    if (usesMcp.get(parent.chat)) launch.mcp = namedBy(role);
    if (role.mcpServers) launch.ownServers = true;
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

  tools(holder) {
    const { chat, run, role } = holder;
    const hasNone = isSubAgent(holder) && usesMcp.get(chat) === false && !role?.mcpServers && !run?.launch.ownServers;
    return hasNone ? undefined : toolsFor(holder);
  },

  async commands(place) {
    const { typed, services, folder } = place;
    if (typed && !typed.name.startsWith('mcp__')) return [];
    if ((await mcpPlaces(locate(services, folder))).length === 0) return [];
    return (await import('./prompts.ts')).promptCommands(place);
  },

  async survey(survey) {
    const { services, folder, brief, forTrust } = survey;
    const { agents } = await services.definitions(folder);
    if (!agents.some(({ mcpServers }) => mcpServers) && (await mcpPlaces(survey)).length === 0) return undefined;
    return (await import('./survey.ts')).surveyServers(services, folder, brief || !!forTrust);
  },
};
