import { DELEGATION_TOOLS, type Definition, WORK_TOOLS } from '../protocol/definition.ts';

export const ALL_TOOLS: readonly string[] = [...WORK_TOOLS, ...DELEGATION_TOOLS];
const COMPANIONS: readonly string[] = DELEGATION_TOOLS.slice(1);

/** The tools that one field allows. A tool with no `only` is whole. */
export type Grant = Map<string, { only?: string[]; deny: string[] }>;

export const everything = (): Grant => new Map(ALL_TOOLS.map((tool) => [tool, { deny: [] }]));

const isWhole = (pattern: string): boolean => /^(\*|\*\*|\*\*\/\*)$/.test(pattern);

export function allow(grant: Grant, tools: readonly string[], pattern = '*'): void {
  for (const tool of tools) {
    const { only, deny } = grant.get(tool) ?? { only: [], deny: [] };
    if (isWhole(pattern) || COMPANIONS.includes(tool)) grant.set(tool, { deny: [] });
    else grant.set(tool, { only: only && [...only, pattern], deny: deny.filter((denied) => denied !== pattern) });
  }
}

export function forbid(grant: Grant, tools: readonly string[], pattern = '*'): void {
  for (const tool of tools) {
    if (isWhole(pattern)) grant.delete(tool);
    else if (!COMPANIONS.includes(tool)) grant.get(tool)?.deny.push(pattern);
  }
}

/** What all of the grants allow. */
export function intersect(grants: Grant[]): Pick<Definition, 'tools' | 'only' | 'deny'> {
  const result = { tools: [] as string[], only: [] as string[], deny: [] as string[] };
  for (const tool of ALL_TOOLS) {
    const limits = grants.flatMap((grant) => grant.get(tool) ?? []);
    if (limits.length < grants.length) continue;
    if (COMPANIONS.includes(tool) && !result.tools.includes('delegate')) continue;
    const lists = limits.flatMap(({ only }) => (only ? [only] : []));
    const only = lists[0]?.filter((pattern) => lists.every((list) => list.includes(pattern)));
    if (only?.length === 0) continue;
    const rules = (patterns: string[] = []): string[] => [...new Set(patterns)].map((each) => `${tool}(${each})`);
    result.tools.push(tool);
    result.only.push(...rules(only));
    result.deny.push(...rules(limits.flatMap(({ deny }) => deny)));
  }
  return result;
}
