/** Words and figures that the terminal and the browser show alike. */
import { type AgentBudget, toppedUp } from './agent.ts';
import type { AgentChanges } from './changes.ts';
import type { BudgetQuestion, FanOut } from './chat.ts';
import { type Cost, isPartial, isReported, type Price, totalTokens, type Usage } from './model.ts';
import type { EntryOf, Facts, Mail } from './record.ts';

export function formatTokens(count: number): string {
  if (count < 1000) return String(count);
  const [value, unit] = count < 999_500 ? [count / 1000, 'k'] : [count / 1e6, 'M'];
  return `${value < 99.95 ? Number(value.toFixed(1)) : Math.round(value)}${unit}`;
}

/** The tokens of these agents together. What an engine does not report is left out, and the sum then says so. */
export function formatSpentTokens(usages: Usage[]): string | undefined {
  const known = usages.filter(isReported);
  const count = formatTokens(known.reduce((sum, usage) => sum + totalTokens(usage), 0));
  return known.length === 0 ? undefined : `${usages.some(isPartial) ? 'at least ' : ''}${count} tokens`;
}

/** Such as `$0.12`, or `~$0.12` for dollars at an estimated price. */
export function formatUsd(usd: number, estimated = false): string {
  if (usd > 0 && usd < 0.005) return '<$0.01';
  return `${estimated ? '~' : ''}$${usd.toFixed(2)}`;
}

/** As `formatUsd`, or `≥$0.12` where some calls had no price at all. Nothing where none had one. */
export function formatCost({ costUsd, knownUsd, estimated }: Cost): string | undefined {
  if (costUsd !== null) return formatUsd(costUsd, estimated);
  return knownUsd && knownUsd >= 0.005 ? `≥${formatUsd(knownUsd, estimated)}` : undefined;
}

/** For the question whether a model may be used. */
export const formatPrice = ({ input, output, estimated }: Price): string =>
  `${estimated ? 'an estimated ' : ''}$${input} in and $${output} out, for a million tokens`;

/** The share of input that came from the provider's cache, such as `83%`. A first call has nothing to hit. */
export function formatCacheHits({
  modelCalls,
  inputTokens,
  cacheReadTokens,
  cacheWriteTokens,
}: Usage): string | undefined {
  const input = inputTokens + cacheReadTokens + cacheWriteTokens;
  return input > 0 && (modelCalls > 1 || cacheReadTokens > 0)
    ? `${Math.floor((100 * cacheReadTokens) / input)}%`
    : undefined;
}

/** Such as `$0.12 of $1.00`. */
export function formatBudget(budget: AgentBudget): string {
  const { usd, tokens, spent } = budget;
  const parts = [
    usd && `${formatUsd(spent.usd)} of ${formatUsd(toppedUp(usd, 'usd', budget))}`,
    tokens && `${formatTokens(spent.tokens)} of ${formatTokens(toppedUp(tokens, 'tokens', budget))} tokens`,
  ];
  return parts.filter(Boolean).join(', ');
}

export function formatTopUp({ owner = 'This turn', spent, topUp, raise }: BudgetQuestion): string {
  if (!raise) return `${owner} has used ${spent}. A top-up adds ${topUp} to its budget.`;
  return `${owner} has used ${spent} of its ${raise.from}, and the next call would not fit. A top-up raises the budget to ${raise.to}.`;
}

/** Where an agent's work stands, unless it simply stands in a shared folder. */
export function describeMergeState({ files, checkout, canMerge, canUndo }: AgentChanges): string | undefined {
  if (files.length === 0) return undefined;
  if (!checkout) return canUndo ? undefined : 'undone';
  if (canMerge) return canUndo ? 'partly merged' : 'not merged';
  if (files.every(({ skipped }) => skipped)) return 'not merged';
  return files.some(({ skipped }) => skipped) ? 'partly merged' : 'merged';
}

export const describeHeldBack = (keys: string[]): string =>
  `This folder's .coppice/settings.json has changed, and the change to ${keys.join(', ')} is ignored, since you have not trusted it.`;

export function formatEstimate({ usd, unpricedTokens }: FanOut): string {
  const unpriced = `${formatTokens(Math.round(unpricedTokens))} tokens at an unknown price`;
  return unpricedTokens === 0 ? formatUsd(usd) : usd === 0 ? unpriced : `${formatUsd(usd)} and ${unpriced}`;
}

export function formatDuration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 10) return `${(Math.floor(ms / 100) / 10).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** `RegExp.escape`, which Node 20 lacks. */
export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** A turn that went on without what it asked for has not done its task, though it ended as completed. */
export const formatUnanswered = (count: number): string => `${plural(count, 'request')} not approved`;

/** One line of at most `max` characters. */
export function clip(text: string, max: number): string {
  const line = text
    .slice(0, max * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length > max ? `${line.slice(0, max - 1).toWellFormed()}…` : line;
}

/** The end of a text, from the start of a word: half a path or key could no longer be told for one, and filtered. */
export function clipStart(text: string, max: number): string {
  if (text.length <= max) return text;
  const tail = text.slice(-max - 1);
  return tail.slice(Math.max(tail.search(/\s\s*\S/), 0) + 1);
}

/** The text inside a code fence that wraps all of it, or else the text itself. */
export const withoutFence = (text: string): string => /^```\w*[^\S\n]*\n([\s\S]*)```$/.exec(text)?.[1]?.trim() ?? text;

/** The JSON of a reply: what stands in its one code fence, whatever is said around that, or else all of it. */
export function jsonIn(reply: string): string {
  const [, inside, ...after] = reply.split(/^```\w*[^\S\n]*$/m);
  return inside !== undefined && after.length === 1 ? inside.trim() : withoutFence(reply);
}

/** A call's arguments, or none where they are not a JSON object. */
export function readArguments(input: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(input);
    return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
  } catch {
    return {};
  }
}

/** A call as a verb and its target, such as `Read` and `index.ts`. */
export function describeCall(tool: string, input: string): { verb: string; target: string } {
  const { command, pattern, path, description, question, id, tasks, chain, ...rest } = readArguments(input);
  const groups = Array.isArray(rest.group_by) && rest.group_by.length > 0 && `by ${rest.group_by.join(', ')}`;
  const logs = [rest.source, rest.filter, rest.where, groups, rest.stat].flat().filter(Boolean).join(' · ');
  const note = rest.action && dotted(String(rest.action), String(rest.name ?? ''), String(rest.text ?? ''));
  const others = [note, rest.title, rest.url, rest.query, rest.code, rest.tool, rest.name, logs];
  const many = [tasks, chain].find((list) => Array.isArray(list) && list.length > 0) as unknown[] | undefined;
  const file = typeof path === 'string' ? path.split('/').findLast(Boolean) : undefined;
  const target = [
    many && plural(many.length, 'task'),
    command,
    pattern,
    file,
    description,
    question,
    id,
    ...others,
  ].find((value) => typeof value === 'string' && value);
  if (tool.startsWith('mcp__')) return { verb: clip(tool.slice(5).replace('__', ': '), 40), target: clip(input, 120) };
  const verb = tool === 'bash' ? 'Run' : tool.charAt(0).toUpperCase() + tool.slice(1).replaceAll('_', ' ');
  return { verb: clip(verb, 40), target: clip(String(target ?? ''), 120) };
}

/** All that a call returned, with the results of the sub-agents that it waited for. */
export const formatOutput = ({ text, reports = [] }: Pick<EntryOf<'result'>, 'text' | 'reports'>): string =>
  [
    text,
    ...reports.map(
      ({ agent, state, result, detail }) => `${agent.name} (${state.replace('_', ' ')})\n${result || detail || ''}`,
    ),
  ]
    .filter(Boolean)
    .join('\n\n');

/** Such as `Loaded AGENTS.md`, for a message that brings files of the user's set-up to the model. */
export const describeLoaded = ({ loaded = [] }: Mail): string | undefined =>
  loaded.length > 0 ? `Loaded ${loaded.map(({ name }) => name).join(', ')}` : undefined;

/** A summary without the line and the tags that only a model needs. */
export const notesIn = (summary: string): string => summary.replace(/^<coppice>.*\n|<\/?coppice>/g, '');

/** Joins the facts that apply into one line. */
export const dotted = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ');

/**
 * What the runtime saw a run do, whatever the agent says it did. For a chat it is `brief`, since "0 files changed" would
 * be taken to cover its sub-agents too.
 */
export function formatFacts({ toolCalls, filesChanged, commands, unattributed }: Facts, brief = false): string {
  const showsFiles = filesChanged.length > 0 || !(brief || unattributed);
  return dotted(
    (toolCalls > 0 || !brief) && plural(toolCalls, 'tool call'),
    showsFiles && `${plural(filesChanged.length, 'file')} changed`,
    (commands > 0 || !brief) && plural(commands, 'command'),
    unattributed && `${plural(unattributed.length, 'file')} changed during commands`,
  );
}

/** Text as a Markdown code block that nothing in it can close. */
export function fenced(text: string): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${fence}\n${text}\n${fence}`;
}
