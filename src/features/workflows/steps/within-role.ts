import type { Definition } from '../../../protocol/definition.ts';
import { patternsFor } from '../../../tools/rules.ts';

/** A role cut down to what another holds too. Read-only access and deny rules come down the tree by themselves. */
export function withinRole(role: Definition, limit: Definition): Definition {
  // Patterns add up, so a tool that the two narrow in different ways is left out.
  const clashes = (tool: string): boolean => {
    const [own, allowed] = [role, limit].map(({ only }) => patternsFor(only, tool).join('\n'));
    return Boolean(own && allowed && own !== allowed);
  };
  const isNamed = (tool: string): boolean => limit.tools.includes(tool) && !clashes(tool);
  const isHeld = (tool: string): boolean => isNamed(tool) || Boolean(limit.inherits?.includes(tool) && !clashes(tool));
  return {
    ...role,
    tools: role.tools.filter(isNamed),
    inherits: [...role.tools, ...(role.inherits ?? [])].filter(isHeld),
    only: [...new Set([...role.only, ...limit.only])],
    // A check or a skill runs commands without the tool.
    deny: isNamed('bash') ? role.deny : [...role.deny, 'bash'],
    mcpServers: undefined,
    memory: undefined,
  };
}
