// What a prompt file's front matter grants and takes away while it is in use.
import type { Field } from '../../../definitions/fields.ts';
import { FORMATS, type Format } from '../../../definitions/formats.ts';
import { ALL_TOOLS, intersect } from '../../../definitions/grant.ts';
import { allowList, denyList } from '../../../definitions/tool-lists.ts';
import { DELEGATION_TOOLS, INHERITED_MCP } from '../../../protocol/definition.ts';
import { fieldText, valueLines } from './document.ts';
import type { PromptFile } from './prompt-file.ts';

/** These never ask inside the workspace, so a rule for all of one would only open the rest of the disk. */
const NEEDS_NO_RULE: string[] = ['read', 'grep', 'glob', 'query_logs', 'ask', 'skill', ...DELEGATION_TOOLS];
/** A tool that is named whole is allowed inside the workspace and its sandbox, and no further. */
const WHOLE: Record<string, string> = { bash: 'bash(**)', edit: 'edit(**)', write: 'edit(**)' };
/** What a list of Copilot's tools can leave out. */
const COPILOT_GROUPS = [['bash'], ['edit', 'write'], ['web_fetch'], ['web_search']];

export interface PromptRules {
  allow: string[];
  deny: string[];
  /** Each with its line. */
  mistakes: string[];
}

/** Throws if what it forbids cannot be understood. */
export function readRules(file: PromptFile, fill = (text: string): string => text): PromptRules {
  const mistakes: string[] = [];
  const report = (line: number, message: string): void => void mistakes.push(`Line ${line}: ${message}`);
  const format = FORMATS.find(({ tool }) => tool === (file.dialect === 'copilot' ? 'copilot' : 'claude')) as Format;
  const field = (key: string): Field | undefined => {
    const raw = file.fields.get(key);
    return raw && { ...raw, value: fill(valueLines(raw).join('\n')) };
  };

  const allowed = field('allowed-tools');
  const allow = [...(allowed ? allowList(allowed, format, report) : [])].flatMap(([tool, { only }]) => {
    if (only) return only.map((pattern) => `${tool}(${pattern})`);
    return NEEDS_NO_RULE.includes(tool) ? [] : (WHOLE[tool] ?? tool);
  });

  const deny: string[] = [];
  const disallowed = field('disallowed-tools');
  if (disallowed) {
    const left = denyList(disallowed, format, report);
    deny.push(...ALL_TOOLS.filter((tool) => !left.has(tool)), ...intersect([left]).deny);
  }
  const offered = file.dialect === 'copilot' && field('tools');
  if (offered) {
    const named = allowList(offered, format, report);
    deny.push(...COPILOT_GROUPS.filter((tools) => !tools.some((tool) => named.has(tool))).flat());
    if (![...named.keys()].some((tool) => tool.startsWith('mcp__'))) deny.push(INHERITED_MCP);
  }
  // The agents of Copilot and OpenCode that only talk.
  const agent = fieldText(file, 'agent') || fieldText(file, 'mode');
  if (file.dialect !== 'claude' && /^(ask|plan)$/i.test(agent)) deny.push('edit');
  return { allow: [...new Set(allow)], deny: [...new Set(deny)], mistakes };
}
