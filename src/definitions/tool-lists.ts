// Lists such as `tools: Read, Bash(git log:*)` and `disallowedTools: [Write]`.
import { isMcpName } from '../protocol/definition.ts';
import { DefinitionError, type Field, findLine, mapEntries, type Report, type Value } from './fields.ts';
import type { Format } from './formats.ts';
import { ALL_TOOLS, allow, BEYOND_READING, everything, forbid, type Grant } from './grant.ts';
import { isPartialTool, misspeltTool, toolsNamed, toolsStartingWith } from './tool-names.ts';

const CALL = /^([\w./:*@-]+)\s*(?:\((.*)\))?$/s;
const WORD = /^\w+$/;
const EVERY_TOOL = /^(\*|all|all tools)$/i;
const NEGATION = /(^|\s)(except|excluding|but|no|not|never|without)(\s|$)/i;

function splitOutsideParentheses(text: string, separator: RegExp): string[] {
  const parts = text.includes('(') || text.includes(')') ? splitNested(text, separator) : text.split(separator);
  return parts.map((part) => part.trim().replace(/^(- +|\[)?["'`“‘]?|["'`”’]?\]?$/g, '')).filter(Boolean);
}

function splitNested(text: string, separator: RegExp): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (let index = 0; index <= text.length; index++) {
    const character = text[index];
    if (character === '(') depth++;
    else if (character === ')') depth--;
    else if (character === undefined || (depth <= 0 && separator.test(character))) {
      parts.push(text.slice(start, index));
      start = index + 1;
    }
  }
  return parts;
}

export function listItems(value: Value): string[] {
  if (Array.isArray(value)) {
    const items = value.flatMap(listItems);
    // YAML cuts `[Bash(git add, git commit)]` in two at its comma.
    return items.some((item) => /\([^)]*$/.test(item.slice(-200))) ? listItems(items.join(', ')) : items;
  }
  if (typeof value === 'string') return splitOutsideParentheses(value, /[,;\n]/);
  // To YAML, the item `Bash(git log: *)` is a map.
  return value.entries.map(([key, item]) => `${key}:${listItems(item).join(',')}`);
}

/** Spaces separate tools only where every word is one, so that a sentence grants nothing. */
function toolItems(field: Field): string[] {
  return listItems(field.value).flatMap((item) => {
    if (WORD.test(item) && !NEGATION.test(item)) return item;
    if (NEGATION.test(item.replace(/\(.*/s, ''))) {
      throw new DefinitionError(`"${field.key}" must be a list of tools, not a sentence.`, findLine(field, item));
    }
    const words = splitOutsideParentheses(item, /\s/).filter((word) => word !== '-');
    return words.every((word) => toolsNamed(CALL.exec(word)?.[1] ?? '')) ? words : item;
  });
}

/** A pattern as another product writes it, in Coppice's form. */
function patternsFor(name: string, tools: readonly string[], written: string): string[] {
  const parts = written.split(',').map((part) => part.trim());
  const several = tools.includes('delegate') || parts.every((part) => part.endsWith('*'));
  return (several ? parts : [written.trim()]).filter(Boolean).map((pattern) => {
    if (tools.includes('web_fetch')) return pattern.replace(/^domain:/, '');
    // Claude Code writes `/src` for the project's own folder, and `//etc` for the root's.
    if (!tools.includes('bash')) return pattern.replace(/^\.?\//, '');
    const isPrefix = name === 'run_shell_command' && !pattern.includes('*');
    return isPrefix ? `${pattern} *` : pattern.replace(/:\*$/, ' *');
  });
}

function reportUnknown(field: Field, name: string, outcome: string, report: Report): void {
  const meant = misspeltTool(name)?.name;
  const hint = meant
    ? `Did you mean "${meant}"?`
    : `The tools are ${ALL_TOOLS.slice(0, ALL_TOOLS.indexOf('delegate') + 1).join(', ')}.`;
  report(findLine(field, name), `There is no tool "${name.slice(0, 80)}", so ${outcome}. ${hint}`);
}

export function toolsToAllow(field: Field, name: string, format: Format, report: Report): readonly string[] {
  if (EVERY_TOOL.test(name)) return ALL_TOOLS;
  const tools = toolsNamed(format.tool === 'copilot' && name === 'edit' ? 'edit/*' : name);
  // Any editor extension may add tools to Copilot, so only a near miss is worth a word.
  if (!tools && (format.tool !== 'copilot' || misspeltTool(name))) reportUnknown(field, name, 'it is left out', report);
  return tools ?? [];
}

/** A typo in a prohibition still forbids the tool that was meant, and an unknown name forbids all but reading. */
export function toolsToForbid(field: Field, name: string, format: Format, report: Report): readonly string[] {
  if (EVERY_TOOL.test(name)) return ALL_TOOLS;
  if (!CALL.test(name) || /^\*\w/.test(name)) {
    throw new DefinitionError(`Cannot tell which tool "${name.slice(0, 80)}" forbids.`, findLine(field, name));
  }
  const known = isPartialTool(name) ? [] : toolsNamed(name);
  const meant = known ? undefined : misspeltTool(name);
  const byPrefix = name.endsWith('*') ? toolsStartingWith(name.slice(0, -1)) : [];
  // OpenCode joins a server's name to its tool's with `_`, which either may also hold.
  const isServerTool = (known?.some(isMcpName) ?? !meant) && /^(?!mcp_)[\w-]+(_[\w-]*\*?|\*)$/i.test(name);
  if (format.tool === 'opencode' && isServerTool)
    return [`mcp__${name.replace(/_(?=.)/g, '_*').replace('**', '*')}`, ...byPrefix];
  if (known) return known.every(isMcpName) ? [...known, ...byPrefix] : known;
  reportUnknown(field, name, meant ? 'the nearest is forbidden' : 'the agent can only read', report);
  return meant?.tools ?? BEYOND_READING;
}

export function allowList(field: Field, format: Format, report: Report): Grant {
  const grant: Grant = new Map();
  for (const item of toolItems(field)) {
    const call = CALL.exec(item);
    const name = call?.[1] ?? item;
    const tools = toolsToAllow(field, name, format, report);
    if (call?.[2] === undefined) allow(grant, tools);
    else for (const pattern of patternsFor(name, tools, call[2])) allow(grant, tools, pattern);
  }
  return grant;
}

export function denyList(field: Field, format: Format, report: Report): Grant {
  const grant = everything();
  for (const item of mapEntries(field.value)?.map(([key]) => key) ?? toolItems(field)) {
    const [, name = item, written] = CALL.exec(item.replace(/:(true|false)?$/, '')) ?? [];
    const tools = toolsToForbid(field, name, format, report);
    for (const pattern of written && tools !== BEYOND_READING ? patternsFor(name, tools, written) : ['*'])
      forbid(grant, tools, pattern);
  }
  return grant;
}
