import type { Definition } from '../../protocol/definition.ts';
import type { CallContext, ChatHandle, RuntimeTool, ToolHolder } from '../../runtime/index.ts';
import { lentServers } from '../../setup/lent-servers.ts';
import { describeMistakeIn, type Found, findServers, serversOfRole } from './config/load.ts';
import { isSubAgent, namedBy } from './holder.ts';
import { hostFor, locationsFor } from './host.ts';
import { type Holder, type Listed, Servers } from './servers.ts';
import { mcpTools } from './tools.ts';
import type { McpHost } from './types.ts';

interface Loaded {
  servers: Servers;
  tools: RuntimeTool[];
  problems: string[];
}

const toHolder = ({ run }: CallContext): Holder => ({
  named: run.parent ? (run.launch.mcp ?? []) : run.launch.role && namedBy(run.launch.role),
  deny: run.access().deny,
});

/** What the servers of these tools say about using them. */
function instructionsFor(tools: Listed[]): string {
  const said = [...new Set(tools.map(({ server }) => server))].flatMap(({ config, catalogue }) =>
    catalogue?.instructions
      ? `The MCP server ${config.name} says this about its tools:\n${catalogue.instructions}`
      : [],
  );
  return said.join('\n\n');
}

/** Every tool can be called, since each checks for itself who holds it. Only those that fit are listed. */
function offer({ servers, tools }: Loaded, holder: Holder): RuntimeTool[] {
  const { direct, onDemand } = servers.split(holder);
  const listed = new Set([
    ...direct.map(({ name }) => name),
    ...(onDemand.length > 0 ? ['mcp_search', 'mcp_call'] : []),
  ]);
  const [first] = listed;
  const guidance = instructionsFor([...direct, ...onDemand]) || undefined;
  return tools.map((tool) => {
    if (!listed.has(tool.name)) return { ...tool, unlisted: true };
    return tool.name === first ? { ...tool, guidance } : tool;
  });
}

/** One chat's MCP servers, as its files last described them. */
class ChatServers {
  readonly #host: McpHost;
  readonly #shared: Servers;
  /** By the role's file. */
  readonly #ofRoles = new Map<string, Servers>();
  /** What this turn has loaded: the chat's own, and each role's. */
  #loaded: Promise<Loaded> | undefined;
  readonly #loadedForRoles = new Map<string, Promise<Loaded>>();

  constructor(private readonly chat: ChatHandle) {
    this.#host = {
      ...hostFor(chat.services, chat.folder),
      track: (process) => chat.processes.track(undefined, process),
      busy: () => chat.runs.size > 0,
    };
    this.#shared = new Servers(this.#host);
  }

  async #load(servers: Servers, found: Found[]): Promise<Loaded> {
    this.#host.learnKeys(found.flatMap(({ keys = [] }) => keys));
    servers.configure(found.flatMap(({ config }) => config ?? []));
    const failures = await servers.learn();
    const mistakes = found.filter(({ isMistake }) => isMistake).map(describeMistakeIn);
    const problems = [...mistakes, ...failures];
    return { servers, tools: mcpTools(servers, toHolder) as RuntimeTool[], problems };
  }

  /** With `anew`, takes up edits to the files. */
  shared(anew: boolean): Promise<Loaded> {
    if (anew || !this.#loaded) {
      const where = locationsFor(this.chat.services, this.chat.folder);
      this.#loaded = findServers(where, lentServers.get(this.chat.id)).then((found) => this.#load(this.#shared, found));
      this.#loadedForRoles.clear();
    }
    return this.#loaded;
  }

  #withOwn(role: Definition): Promise<Loaded> {
    const { source } = role;
    const servers = this.#ofRoles.get(source) ?? new Servers(this.#host, this.#shared);
    this.#ofRoles.set(source, servers);
    const loaded =
      this.#loadedForRoles.get(source) ??
      this.#load(servers, serversOfRole(role, locationsFor(this.chat.services, this.chat.folder)));
    this.#loadedForRoles.set(source, loaded);
    return loaded;
  }

  async toolsFor(holder: ToolHolder, ownRole: Definition | undefined): Promise<RuntimeTool[]> {
    const { run, role, deny } = holder;
    const shared = await this.shared(!isSubAgent(holder));
    const loaded = ownRole ? await this.#withOwn(ownRole) : shared;
    const problems = [...(isSubAgent(holder) ? [] : shared.problems), ...(ownRole ? loaded.problems : [])];
    if (run && !run.isEnding) for (const problem of problems) run.warnOnce(problem);
    if (run?.parent) return loaded.tools;
    return offer(loaded, { named: role && namedBy(role), deny });
  }
}

const serversByChat = new WeakMap<ChatHandle, ChatServers>();

export function serversOf(chat: ChatHandle): ChatServers {
  const servers = serversByChat.get(chat) ?? new ChatServers(chat);
  serversByChat.set(chat, servers);
  return servers;
}
