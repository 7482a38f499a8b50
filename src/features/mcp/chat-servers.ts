import { isMcpName } from '../../protocol/definition.ts';
import type { CallContext, ChatHandle, RunHandle, RuntimeTool, ToolHolder } from '../../runtime/index.ts';
import { withoutKeys } from '../../tools/secrets/keys.ts';
import { loadConfigs } from './config.ts';
import { type Holder, Servers } from './servers.ts';
import { mcpTools } from './tools.ts';

/** A problem that is still there is told again once this many entries have passed. */
const RETELL_AFTER = 200;

const toHolder = ({ run }: CallContext): Holder => ({
  named: run.parent ? (run.launch.mcp ?? []) : undefined,
  deny: run.access().deny,
});

/** One chat's MCP servers, as its files last described them. */
class ChatServers {
  readonly #servers: Servers;
  #loaded: Promise<{ tools: RuntimeTool[]; problems: string[] }> | undefined;

  constructor(private readonly chat: ChatHandle) {
    const { home, env, redactor } = chat.services;
    this.#servers = new Servers({
      home,
      redact: (text) => redactor.mask(text, 'user'),
      environment: (own) => this.#withoutProviderKeys({ ...redactor.withoutKeys(env), ...own }),
      track: (process) => chat.processes.track(undefined, process),
      busy: () => chat.runs.size > 0,
    });
  }

  #withoutProviderKeys(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    return withoutKeys(env, this.chat.services.models.secrets());
  }

  /** Reads the MCP files and learns each server's tools. */
  async #load(): Promise<{ tools: RuntimeTool[]; problems: string[] }> {
    const { home, env, redactor } = this.chat.services;
    const { servers, problems, secrets } = loadConfigs({
      home,
      folder: this.chat.folder,
      env: this.#withoutProviderKeys(env),
    });
    redactor.addKeys(secrets);
    this.#servers.configure(servers);
    const failures = await this.#servers.learn();
    return { tools: mcpTools(this.#servers, toHolder) as RuntimeTool[], problems: [...problems, ...failures] };
  }

  /** Every tool can be called, since each checks for itself who holds it. Only those that fit are listed. */
  async toolsFor({ run, role, deny }: ToolHolder): Promise<RuntimeTool[]> {
    // The start of a chat's own run takes up edits to the files.
    if (!role || !this.#loaded) this.#loaded = this.#load();
    const { tools, problems } = await this.#loaded;
    if (run && role) return tools;
    if (run && !run.isEnding) tellProblems(run, problems);
    const named = role && [...role.tools, ...(role.inherits ?? [])].filter(isMcpName);
    const { direct, onDemand } = this.#servers.split({ named, deny });
    const listed = new Set([
      ...direct.map(({ name }) => name),
      ...(onDemand.length > 0 ? ['mcp_search', 'mcp_call'] : []),
    ]);
    return tools.map((tool) => (listed.has(tool.name) ? tool : { ...tool, unlisted: true }));
  }
}

function tellProblems(run: RunHandle, problems: string[]): void {
  if (problems.length === 0) return;
  const recent = run.chat.store.records.page(run.agent.id, { limit: RETELL_AFTER, tail: true });
  for (const text of problems) {
    if (!recent.some((entry) => entry.kind === 'note' && entry.text === text)) run.append({ kind: 'note', text });
  }
}

const serversByChat = new WeakMap<ChatHandle, ChatServers>();

export function mcpToolsFor(holder: ToolHolder): Promise<RuntimeTool[]> {
  const servers = serversByChat.get(holder.chat) ?? new ChatServers(holder.chat);
  serversByChat.set(holder.chat, servers);
  return servers.toolsFor(holder);
}
