import {
  DELEGATION_TOOLS,
  type Definition,
  INHERITED_MCP,
  isMcpName,
  OPTIONAL_TOOLS,
  WORK_TOOLS,
} from '../protocol/definition.ts';

const IMPLIED: readonly string[] = [...OPTIONAL_TOOLS, INHERITED_MCP];
export const ALL_TOOLS: readonly string[] = [...WORK_TOOLS, ...DELEGATION_TOOLS, ...IMPLIED];
/** These can do what the other does, so a role that limits the one does not inherit the other. */
const STANDS_IN_FOR: Record<string, string> = { run_code: 'bash', query_logs: 'read' };
const COMPANIONS: readonly string[] = DELEGATION_TOOLS.slice(1);

/** The tools that one field allows. A tool with no `only` is whole, and one that is not `named` came with all the rest. */
export type Grant = Map<string, { only?: string[]; deny: string[]; named?: boolean }>;

export const everything = (): Grant => new Map(ALL_TOOLS.map((tool) => [tool, { deny: [] }]));

/** MCP names are patterns that may overlap, so those that are forbidden become deny rules. They gather under this key. */
const FORBIDDEN_MCP = '';

const isWhole = (pattern: string): boolean => /^(\*|\*\*|\*\*\/\*)$/.test(pattern);

export function allow(grant: Grant, tools: readonly string[], pattern = '*'): void {
  const named = tools !== ALL_TOOLS;
  for (const tool of tools) {
    const { only, deny } = grant.get(tool) ?? { only: [], deny: [] };
    if (isWhole(pattern) || COMPANIONS.includes(tool)) grant.set(tool, { deny: [], named });
    else
      grant.set(tool, { named, only: only && [...only, pattern], deny: deny.filter((denied) => denied !== pattern) });
  }
}

export function forbid(grant: Grant, tools: readonly string[], pattern = '*'): void {
  for (const tool of tools) {
    if (tool === INHERITED_MCP) for (const name of [...grant.keys()].filter(isMcpName)) grant.delete(name);
    else if (isMcpName(tool)) grant.set(FORBIDDEN_MCP, { deny: [...(grant.get(FORBIDDEN_MCP)?.deny ?? []), tool] });
    else if (isWhole(pattern)) grant.delete(tool);
    else if (!COMPANIONS.includes(tool)) grant.get(tool)?.deny.push(pattern);
  }
}

/** What all of the grants allow. */
export function intersect(grants: Grant[]): Pick<Definition, 'tools' | 'inherits' | 'only' | 'deny'> {
  const deny = grants.flatMap((grant) => grant.get(FORBIDDEN_MCP)?.deny ?? []);
  const result = { tools: [] as string[], inherits: [] as string[], only: [] as string[], deny };
  const isUnlimited = (tool: string): boolean =>
    result.tools.includes(tool) && !result.only.concat(result.deny).some((rule) => rule.startsWith(`${tool}(`));
  for (const tool of new Set([...ALL_TOOLS, ...grants.flatMap((grant) => [...grant.keys()].filter(isMcpName))])) {
    const limits = grants.flatMap(
      (grant) => grant.get(tool) ?? (isMcpName(tool) ? grant.get(INHERITED_MCP) : []) ?? [],
    );
    if (limits.length < grants.length) continue;
    if (COMPANIONS.includes(tool) && !result.tools.includes('delegate')) continue;
    const lists = limits.flatMap(({ only }) => (only ? [only] : []));
    const only = lists[0]?.filter((pattern) => lists.every((list) => list.includes(pattern)));
    if (only?.length === 0) continue;
    const rules = (patterns: string[] = []): string[] => [...new Set(patterns)].map((each) => `${tool}(${each})`);
    const other = STANDS_IN_FOR[tool];
    if (!IMPLIED.includes(tool) || limits.some(({ named }) => named)) result.tools.push(tool);
    else if (!other || isUnlimited(other)) result.inherits.push(tool);
    result.only.push(...rules(only));
    result.deny.push(...rules(limits.flatMap(({ deny }) => deny)));
  }
  return result;
}
