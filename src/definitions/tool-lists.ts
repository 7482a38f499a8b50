// Lists such as `tools: Read, Bash(git log:*)` and `disallowedTools: [Write]`.
import { isMcpName } from '../protocol/definition.ts';
import { entriesOf, type Field, lineOf, type Report, Unreadable, type Value } from './fields.ts';
import type { Format } from './formats.ts';
import { ALL_TOOLS, allow, everything, forbid, type Grant } from './grant.ts';
import { isPartialTool, misspeltTool, toolsNamed } from './tool-names.ts';

const CALL = /^([\w./:*@-]+)\s*(?:\((.*)\))?$/s;
const WORD = /^\w+$/;
const EVERY_TOOL = /^(\*|all|all tools)$/i;
const NEGATION = /(^|\s)(except|excluding|but|no|not|never|without)(\s|$)/i;

function splitOutsideParentheses(text: string, separator: RegExp): string[] {
  const parts = text.includes('(') || text.includes(')') ? splitNested(text, separator) : text.split(separator);
  return parts.map((part) => part.trim().replace(/^(- +)?["'`“‘]?|["'`”’]$/g, '')).filter(Boolean);
}

function splitNested(text: string, separator: RegExp): string[] {
  const parts: string[] = [];
  let [depth, start] = [0, 0];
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

export function itemsOf(value: Value): string[] {
  if (Array.isArray(value)) return value.flatMap(itemsOf);
  if (typeof value === 'string') return splitOutsideParentheses(value, /[,;\n]/);
  // To YAML, the item `Bash(git log: *)` is a map.
  return value.entries.map(([key, item]) => `${key}:${itemsOf(item).join(',')}`);
}

/** Spaces separate tools only where every word is one, so that a sentence grants nothing. */
function toolItems(field: Field): string[] {
  return itemsOf(field.value).flatMap((item) => {
    if (WORD.test(item) && !NEGATION.test(item)) return item;
    if (NEGATION.test(item.replace(/\(.*/s, ''))) {
      throw new Unreadable(`"${field.key}" must be a list of tools, not a sentence.`, lineOf(field, item));
    }
    const words = splitOutsideParentheses(item, /\s/);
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
  report(lineOf(field, name), `There is no tool "${name.slice(0, 80)}", so ${outcome}. ${hint}`);
}

export function toolsToAllow(field: Field, name: string, format: Format, report: Report): readonly string[] {
  if (EVERY_TOOL.test(name)) return ALL_TOOLS;
  const tools = toolsNamed(format.tool === 'copilot' && name === 'edit' ? 'edit/*' : name);
  // Any editor extension may add tools to Copilot, so only a near miss is worth a word.
  if (!tools && (format.tool !== 'copilot' || misspeltTool(name))) reportUnknown(field, name, 'it is left out', report);
  return tools ?? [];
}

/** A slip in a prohibition still forbids the tool that was meant. */
export function toolsToForbid(field: Field, name: string, report: Report): readonly string[] {
  if (EVERY_TOOL.test(name)) return ALL_TOOLS;
  if (!CALL.test(name) || /^\*\w/.test(name)) {
    throw new Unreadable(`Cannot tell which tool "${name.slice(0, 80)}" forbids.`, lineOf(field, name));
  }
  const tools = isPartialTool(name) ? [] : toolsNamed(name);
  if (tools?.every(isMcpName) && name.endsWith('*')) {
    return [...tools, ...ALL_TOOLS.filter((tool) => tool.startsWith(name.slice(0, -1).toLowerCase()))];
  }
  if (tools) return tools;
  const meant = misspeltTool(name);
  reportUnknown(field, name, meant ? 'the nearest is forbidden' : 'it forbids nothing', report);
  return meant?.tools ?? [];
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

export function denyList(field: Field, report: Report): Grant {
  const grant = everything();
  for (const item of entriesOf(field.value)?.map(([key]) => key) ?? toolItems(field)) {
    const [, name = item, written] = CALL.exec(item.replace(/:(true|false)?$/, '')) ?? [];
    const tools = toolsToForbid(field, name, report);
    for (const pattern of written ? patternsFor(name, tools, written) : ['*']) forbid(grant, tools, pattern);
  }
  return grant;
}
