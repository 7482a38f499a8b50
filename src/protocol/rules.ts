import { DELEGATION_TOOLS, OPTIONAL_TOOLS, WORK_TOOLS } from './definition.ts';
import { clip } from './format.ts';
import { nearest } from './nearest.ts';

const TOOLS = [...WORK_TOOLS, ...DELEGATION_TOOLS, ...OPTIONAL_TOOLS];

/** Why this is no allow or deny rule, if it is none. Other tools may exist, but a near miss of a built-in one is a typo. */
export function ruleProblem(rule: string): string | undefined {
  const tool = /^([a-z][\w.*-]*)(?:\(\s*\S.*\))?$/s.exec(rule)?.[1];
  if (!tool) return `"${clip(rule, 80)}" is not a rule. Write tool or tool(pattern), such as edit(README.md).`;
  const meant = nearest(tool, TOOLS, 1) ?? tool;
  return meant === tool ? undefined : `There is no tool "${tool}". Did you mean ${meant}?`;
}
