import { DELEGATION_TOOLS } from '../../protocol/definition.ts';
import type { Feature, ToolHolder } from '../seam/feature.ts';
import type { RuntimeTool } from '../seam/handles.ts';

/** Where tools come from: those that every chat has, and then each feature's. */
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
    const named = holder.role.tools.flatMap(
      (name) => this.fixed.get(name) ?? given.filter((tool) => tool.name === name),
    );
    return [...new Set([...named, ...given])];
  }
}

/** Those of its tools that go into an agent's prompt. */
export function offeredTools(tools: RuntimeTool[], mayDelegate: boolean): RuntimeTool[] {
  const withheld: readonly string[] = mayDelegate ? [] : DELEGATION_TOOLS;
  return tools.filter(({ name, unlisted }) => !unlisted && !withheld.includes(name));
}
