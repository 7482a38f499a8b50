import type { Prefix, ToolSpec } from '../../models/types.ts';
import type { Definition } from '../../protocol/definition.ts';
import type { Tables } from '../../store/store.ts';
import { toolSpec, withArgumentDescriptions } from '../calls/tool-spec.ts';
import { estimateTextTokens } from '../record/render.ts';
import type { ArgumentDescriptions, ChatHandle, RuntimeTool } from '../seam/handles.ts';

type SizedPrefix = Prefix & { tokens: number };

export function readPrefix(store: Tables, id: string): SizedPrefix {
  const stored = store.records.prefix(id);
  return { id, tokens: estimateTextTokens(stored), ...JSON.parse(stored) };
}

/** A chat's system prompts and tool lists. They hold nothing of any one agent, so that siblings share a cache entry. */
export class Prefixes {
  readonly #byId = new Map<string, SizedPrefix>();
  readonly #idByContent = new Map<string, string>();
  readonly #describedThisTick = new Map<RuntimeTool, { roles: Definition[]; descriptions: ArgumentDescriptions }>();

  constructor(private readonly chat: ChatHandle) {}

  get(id: string): SizedPrefix {
    const prefix = this.#byId.get(id) ?? readPrefix(this.chat.store, id);
    this.#byId.set(id, prefix);
    return prefix;
  }

  /** Stores the same prefix without one of its tools, and returns its id. */
  withoutTool(id: string, tool: string): string {
    const { system, tools } = this.get(id);
    return this.chat.store.records.savePrefix(this.chat.id, {
      system,
      tools: tools.filter(({ name }) => name !== tool),
    });
  }

  /** Listing the models is slow, and one reply may start a thousand sub-agents. */
  #describeArguments(tool: RuntimeTool, roles: Definition[]): ArgumentDescriptions | undefined {
    if (!tool.describeArguments) return undefined;
    const known = this.#describedThisTick.get(tool);
    if (known?.roles === roles) return known.descriptions;
    const descriptions = tool.describeArguments(this.chat, roles);
    this.#describedThisTick.set(tool, { roles, descriptions });
    setImmediate(() => this.#describedThisTick.delete(tool));
    return descriptions;
  }

  /** Stores the prefix for these prompts and tools, and returns its id. */
  save(prompts: string[], held: RuntimeTool[], roles: Definition[], contextWindow: number, role?: Definition): string {
    const { chat } = this;
    const tools = held.map((tool) =>
      tool.brief && role && !role.tools.includes(tool.brief.without) ? tool.brief.tool : tool,
    );
    const system = [
      ...prompts,
      ...tools.map(({ guidance }) => (typeof guidance === 'function' ? guidance(contextWindow) : guidance)),
      !role?.omitsInstructions && chat.instructions(contextWindow),
    ]
      .filter(Boolean)
      .join('\n\n');
    const descriptions = tools.map((tool) => this.#describeArguments(tool, roles));
    const content = JSON.stringify([system, tools.map(({ name }) => name), descriptions]);
    let id = this.#idByContent.get(content);
    if (!id) {
      const specs = tools
        .map(
          (tool, index): ToolSpec => ({
            ...withArgumentDescriptions(toolSpec(tool), descriptions[index]),
            unshared: tool.unshared,
          }),
        )
        .sort((a, b) => Number(a.unshared ?? false) - Number(b.unshared ?? false));
      id = chat.store.records.savePrefix(chat.id, { system, tools: specs });
      this.#idByContent.set(content, id);
    }
    return id;
  }
}
