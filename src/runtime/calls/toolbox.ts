import { existsSync } from 'node:fs';
import {
  DELEGATION_TOOLS,
  type Definition,
  isMcpName,
  isOptionalTool,
  OPTIONAL_TOOLS,
} from '../../protocol/definition.ts';
import { logSourceNames } from '../../protocol/settings.ts';
import { mcpFiles } from '../../settings/home.ts';
import type { Session } from '../chat/session.ts';
import type { Run } from '../run/run.ts';
import type { ChatTool, RuntimeTool } from '../services.ts';
import type { OptionalTools } from './optional-tools.ts';

/** A problem that is still there is told again once this many entries have passed. */
const RETELL_AFTER = 200;

/** The tools of one chat: those that every chat has, and optional ones, whose code is loaded when first needed. */
export class Toolbox {
  /** Those that the chat's present run is offered. */
  chatTools: ChatTool[] = [];
  #optional: OptionalTools | undefined;
  #ready: Promise<string[]> | undefined;
  #hasMcpFile: boolean | undefined;

  constructor(private readonly session: Session) {}

  get(name: string): RuntimeTool | undefined {
    return this.session.services.tools.get(name) ?? this.#optional?.byName.get(name) ?? this.#extra(name);
  }

  /** MCP tools check for themselves who holds them, since a server's list can change. */
  holds({ agent, launch }: Run, name: string): boolean {
    const isFixed = this.session.services.tools.has(name);
    if (!isFixed && isMcpName(name)) return true;
    if (agent.depth > 0) return launch.tools.includes(name);
    return isFixed || this.#configured().includes(name) || Boolean(this.#extra(name));
  }

  /** Loads what a run may call. The start of a chat's run takes up edits to the MCP files, and tells of mistakes. */
  async prepare(run: Run): Promise<void> {
    const isChat = !run.agent.parentId;
    if (isChat) [this.#ready, this.#hasMcpFile] = [undefined, undefined];
    if (isChat) this.chatTools = this.session.services.chatTools.filter((tool) => tool.isOffered(run));
    const loading = this.#load(isChat ? this.#configured() : run.launch.tools);
    if (!loading) return;
    await run.unlessCut(loading);
    const problems = isChat && !run.signal.aborted ? await loading : [];
    const told =
      problems.length > 0 ? this.session.store.records.page(run.agent.id, { limit: RETELL_AFTER, tail: true }) : [];
    for (const text of problems) {
      if (!told.some((entry) => entry.kind === 'note' && entry.text === text)) run.append({ kind: 'note', text });
    }
  }

  /** Must settle before `forRole` is asked about these. */
  prepareRoles(roles: Definition[]): Promise<unknown> | undefined {
    return this.#load([...this.#configured(), ...roles.flatMap(({ tools }) => tools)]);
  }

  forChat(): string[] {
    const mcp = this.#optional?.mcpNames({ deny: this.session.settings().get('deny') }) ?? [];
    const extra = this.session.extras?.tools?.map(({ name }) => name) ?? [];
    const all = [...this.session.services.tools.keys(), ...this.#configured(), ...mcp, ...extra];
    return this.#offered(all, 0).filter((name) => name !== 'ask' || this.session.attended);
  }

  /** A role's tools, and the patterns by which it holds MCP tools. */
  forRole({ tools, inherits = [] }: Definition, depth: number, deny: string[]): { tools: string[]; mcp?: string[] } {
    const own = tools.filter((name) => !isMcpName(name) || this.session.services.tools.has(name));
    if (!this.#optional) return { tools: this.#offered(own, depth) };
    const mcp = [...tools, ...inherits].filter(isMcpName);
    const inherited = this.#configured().filter((name) => inherits.includes(name));
    return {
      tools: this.#offered([...own, ...inherited, ...this.#optional.mcpNames({ named: mcp, deny })], depth),
      mcp,
    };
  }

  /** Those that exist, and that an agent at this depth may use. */
  #offered(names: string[], depth: number): string[] {
    const withheld: readonly string[] = depth < this.session.settings().get('subagents.depth') ? [] : DELEGATION_TOOLS;
    return [...new Set(names)].filter((name) => this.get(name) && !withheld.includes(name));
  }

  #extra(name: string): RuntimeTool | undefined {
    return this.session.extras?.tools?.find((tool) => tool.name === name);
  }

  /** The optional tools that the settings give the chat. */
  #configured(): string[] {
    const settings = this.session.settings();
    const wanted: string[] = [...settings.get('tools')];
    if (logSourceNames(settings).length > 0) wanted.push('query_logs', 'run_code', 'chart', 'table');
    if (settings.get('web.search') || settings.get('web.searchUrl')) wanted.push('web_search', 'web_fetch');
    return [...OPTIONAL_TOOLS.filter((name) => wanted.includes(name)), ...this.chatTools.map(({ name }) => name)];
  }

  #load(names: string[]): Promise<string[]> | undefined {
    const { session } = this;
    this.#hasMcpFile ??= mcpFiles(session.services.home, session.chat.folder).some((path) => existsSync(path));
    const isWanted = this.#hasMcpFile || this.chatTools.length > 0 || names.some(isOptionalTool);
    if (!isWanted && !this.#optional) return undefined;
    this.#ready ??= import('./optional-tools.ts').then(({ OptionalTools }) => {
      this.#optional ??= new OptionalTools(session);
      return this.#optional.refresh();
    });
    return this.#ready;
  }
}
