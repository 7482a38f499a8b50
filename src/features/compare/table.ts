// A comparison's attempts, read from the store, and as text.
import type { Agent } from '../../protocol/agent.ts';
import type { AgentChanges } from '../../protocol/changes.ts';
import { type Attempt, describeDiffSize, toAttempt } from '../../protocol/compare.ts';
import { clip, formatCost, formatDuration, formatSpentTokens } from '../../protocol/format.ts';
import type { Report } from '../../protocol/record.ts';
import { escapeTags } from '../../runtime/index.ts';
import type { Tables } from '../../store/store.ts';

const REPORT_CHARS = 2000;

/** The attempts of the comparison that the note `call` opened in the parent's record. */
export function readAttempts(
  store: Tables,
  parent: Pick<Agent, 'id' | 'chatId'>,
  call: number,
  changesOf: (agentId: string) => Promise<AgentChanges>,
): Promise<Attempt[]> {
  const agents = store.agents.inChat(parent.chatId);
  const read = async (agent: Agent): Promise<Attempt> => {
    const hasCheck = Boolean(store.agents.launch(agent.id).check);
    return toAttempt(agent, agents, hasCheck, agent.checkout && (await changesOf(agent.id)));
  };
  return Promise.all(store.agents.children(parent.id, call).map(read));
}

/** The heading, and a row for each attempt. */
export function tableOf(attempts: Attempt[]): string[][] {
  const rows = attempts.map((attempt) => {
    const { agent, check, usage, ms, merged } = attempt;
    const state = `${agent.state.replace('_', ' ')}${merged ? ', merged' : ''}`;
    const cost = formatCost(usage) ?? formatSpentTokens([usage]) ?? '-';
    return [agent.nickname, agent.model, state, check ?? '-', describeDiffSize(attempt), cost, formatDuration(ms)];
  });
  return [['Attempt', 'Model', 'State', 'Check', 'Diff', 'Cost', 'Time'], ...rows];
}

/** Padded, so that it reads as well in a terminal. */
function toMarkdown([heading = [], ...rows]: string[][]): string {
  const widths = heading.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]): string => `| ${widths.map((width, at) => cells[at]?.padEnd(width)).join(' | ')} |`;
  return [heading, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n');
}

const resultOf = ({ id }: Agent, reports: Report[]): string =>
  reports.findLast(({ agent }) => agent.id === id)?.result.trim() ?? '';

/** The chat's answer where the attempts had a schema. Each result stands as it was written, so no number is rounded. */
export function outcomeAsJson(attempts: Attempt[], reports: Report[]): string {
  const rows = attempts.map(({ agent, check }) => {
    const { id, nickname, model, state, reason, detail } = agent;
    const facts = JSON.stringify({ id, nickname, model, state, reason, detail, check });
    const result = (state === 'completed' && resultOf(agent, reports)) || 'null';
    return `${facts.slice(0, -1)},"result":${result}}`;
  });
  // The chat's model reads this later, and must find no tags in it.
  return `[\n${rows.join(',\n')}\n]`.replaceAll('<', '\\u003c');
}

/** The chat's answer. Its model reads that as its own words later, so each attempt's are quoted and attributed. */
export function describeOutcome(attempts: Attempt[], reports: Report[]): string {
  const said = attempts.flatMap(({ agent }) => {
    const result = resultOf(agent, reports);
    const rest = result.length > REPORT_CHARS ? `… (\`coppice show ${agent.id}\` has it all)` : '';
    const why = agent.state === 'completed' ? '' : clip(agent.detail ?? '', REPORT_CHARS);
    const text = [why, result.slice(0, REPORT_CHARS).toWellFormed() + rest].filter(Boolean).join('\n\n');
    return text ? `${agent.nickname} (${agent.model}):\n${escapeTags(text).replace(/^/gm, '> ')}` : [];
  });
  const hasWork = attempts.some(({ canMerge }) => canMerge);
  const next =
    'Nothing is merged yet. `coppice compare --diff` shows the diffs, and `coppice merge ATTEMPT` brings one in.';
  return [...said, toMarkdown(tableOf(attempts)), ...(hasWork ? [next] : [])].join('\n\n');
}
