import { DELEGATION_TOOLS } from '../../protocol/definition.ts';
import type { Feature, ToolHolder } from '../seam/feature.ts';
import type { RuntimeTool } from '../seam/handles.ts';

/** Where tools come from: those that every chat has, and then each feature's. Of two with one name, the first counts. */
export class ToolSources {
  constructor(
    readonly fixed: ReadonlyMap<string, RuntimeTool>,
    private readonly features: Feature[],
  ) {}

  /** What each feature gives the holder, in the features' order. */
  fromFeatures(holder: ToolHolder): (RuntimeTool[] | Promise<RuntimeTool[]>)[] {
    return this.features.map((feature) => feature.tools?.(holder)).filter((tools) => tools !== undefined);
  }

  /** All that a role holds: first those that it names, in its own order. */
  async forRole(holder: ToolHolder & Required<Pick<ToolHolder, 'role'>>): Promise<RuntimeTool[]> {
    const given = (await Promise.all(this.fromFeatures(holder))).flat();
    const tools = this.byName(given);
    const names = new Set([...holder.role.tools, ...given.map(({ name }) => name)]);
    return [...names].flatMap((name) => tools.get(name) ?? []);
  }

  /** The fixed tools, and then these. */
  byName(given: RuntimeTool[]): Map<string, RuntimeTool> {
    const tools = new Map(this.fixed);
    for (const tool of given) if (!tools.has(tool.name)) tools.set(tool.name, tool);
    return tools;
  }
}

/** Those of its tools that go into an agent's prompt. */
export function offeredTools(tools: RuntimeTool[], mayDelegate: boolean): RuntimeTool[] {
  const withheld: readonly string[] = mayDelegate ? [] : DELEGATION_TOOLS;
  return tools.filter(({ name, unlisted }) => !unlisted && !withheld.includes(name));
}
