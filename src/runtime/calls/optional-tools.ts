// Loaded only for a chat that has one of these tools, or an MCP file.
import { chart, table } from '../../features/investigation/artifacts.ts';
import { runCode } from '../../features/investigation/code/tool.ts';
import { queryLogs } from '../../features/investigation/logs/tool.ts';
import { webFetch } from '../../features/investigation/web/fetch.ts';
import { webSearch } from '../../features/investigation/web/search.ts';
import { loadConfigs } from '../../features/mcp/config.ts';
import { type Holder, Servers } from '../../features/mcp/servers.ts';
import { mcpTools } from '../../features/mcp/tools.ts';
import { withoutSecrets } from '../../tools/secrets.ts';
import type { Session } from '../chat/session.ts';
import type { CallContext, RuntimeTool } from '../services.ts';
import { accessOf } from './gate.ts';
import { hostedSearch } from './hosted-search.ts';

/** MCP servers belong to no agent, so they outlast each one. */
const NO_AGENT = '';

const holderOf = ({ run }: CallContext): Holder => ({
  named: run.agent.parentId ? (run.launch.mcp ?? []) : undefined,
  deny: accessOf(run).deny,
});

/** For a tool that opens files in this process: no worker may say where a path leads. */
function onThisMachine(tool: RuntimeTool): RuntimeTool {
  const here = (context: CallContext): CallContext =>
    context.run.launch.pool ? { ...context, workspace: context.run.session.workspace } : context;
  return {
    ...tool,
    intent: (input, context) => tool.intent(input, here(context)),
    run: (input, context) => tool.run(input, here(context)),
  };
}

export class OptionalTools {
  byName = new Map<string, RuntimeTool>();
  readonly #fixed: unknown[];
  readonly #servers: Servers;
  #chatTools: RuntimeTool[] = [];

  constructor(private readonly session: Session) {
    const { home, env, serviceKeys } = session.services;
    this.#fixed = [
      onThisMachine(queryLogs(env) as RuntimeTool),
      runCode,
      webSearch(env, hostedSearch),
      webFetch,
      chart,
      table,
    ];
    this.#servers = new Servers({
      ...{ home, redact: session.workspace.redact },
      environment: (own) => this.#withoutProviderKeys({ ...withoutSecrets(env, [...serviceKeys]), ...own }),
      track: (process) => session.jobs.track(NO_AGENT, process),
      busy: () => session.supervisor.runs.size > 0,
    });
  }

  #withoutProviderKeys(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    return withoutSecrets(env, this.session.services.models.secrets());
  }

  /** Reads the MCP files and learns each server's tools. Gives what the user should be told. */
  async refresh(): Promise<string[]> {
    this.#chatTools = await Promise.all(this.session.tools.chatTools.map((tool) => tool.load()));
    const { home, env, serviceKeys } = this.session.services;
    const place = { home, folder: this.session.chat.folder, env: this.#withoutProviderKeys(env) };
    const { servers, problems, secrets } = loadConfigs(place);
    for (const secret of secrets) serviceKeys.add(secret);
    this.#servers.configure(servers);
    this.#index();
    const failures = await this.#servers.learn();
    this.#index();
    return [...problems, ...failures];
  }

  #index(): void {
    const tools = [...this.#fixed, ...this.#chatTools, ...mcpTools(this.#servers, holderOf)] as RuntimeTool[];
    this.byName = new Map(tools.map((tool) => [tool.name, tool]));
  }

  mcpNames(holder: Holder): string[] {
    const { direct, onDemand } = this.#servers.split(holder);
    return [...direct.map(({ name }) => name), ...(onDemand.length > 0 ? ['mcp_search', 'mcp_call'] : [])];
  }
}
