import { type Agent, type State, workingTime } from '../../protocol/agent.ts';
import {
  clip,
  formatCacheHits,
  formatDuration,
  formatSpentTokens,
  formatTokens,
  formatUsd,
  plural,
} from '../../protocol/format.ts';
import { addUsage, isReported, NO_USAGE, totalTokens, type Usage } from '../../protocol/model.ts';
import { placeOfWork } from '../../protocol/workers.ts';
import { inert, type Paint, type Style } from '../output.ts';

const MARKS: Record<State, [glyph: string, style: Style]> = {
  queued: ['○', 'dim'],
  running: ['●', 'blue'],
  waiting: ['◌', 'blue'],
  interrupted: ['◍', 'yellow'],
  completed: ['✓', 'green'],
  failed: ['✗', 'red'],
  stopped: ['■', 'dim'],
  not_started: ['–', 'dim'],
  unknown: ['?', 'yellow'],
};

export const needsUser = ({ reason }: Agent): boolean => reason === 'approval';

const spaced = (word: string): string => word.replaceAll('_', ' ');

export const labelOf = ({ parentId, name, nickname }: Agent): string =>
  parentId ? `${nickname} (${clip(name, 60)})` : `"${clip(name, 60)}"`;

export const stateOf = ({ state, reason }: Agent): string =>
  reason && reason !== 'children' && state !== 'stopped' ? `${state}: ${spaced(reason)}` : spaced(state);

/** Why it waits or failed, or else what it did last. */
export const stepOf = ({ state, detail, latest }: Agent): string => (state !== 'running' && detail) || latest;

export const describeCheckout = ({ nickname, checkout, worker }: Agent): string | undefined =>
  checkout &&
  `${nickname} has a private checkout from ${checkout.base.slice(0, 10)}, saved as ${checkout.ref}${worker ? `, on ${inert(placeOfWork(worker))}` : ''}.`;

export const usageOf = (agents: Agent[]): Usage => agents.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE);

export const spendOf = (usage: Usage, parts = [usage]): string[] => [
  ...[formatSpentTokens(parts) ?? []].flat(),
  ...(usage.costUsd === null ? [] : [formatUsd(usage.costUsd)]),
  ...(formatCacheHits(usage) ? [`${formatCacheHits(usage)} cached`] : []),
];

/** The whole tree in a line, such as `3 sub-agents: 2 running, 1 completed · 12k tokens · $0.04`. */
export function summaryOf(agents: Agent[]): string {
  const children = agents.slice(1);
  const counts = Object.keys(MARKS).flatMap((state) => {
    const count = children.filter((agent) => agent.state === state).length;
    return count ? [`${count} ${spaced(state)}`] : [];
  });
  const tally = children.length ? [`${plural(children.length, 'sub-agent')}: ${counts.join(', ')}`] : [];
  return [
    ...tally,
    ...spendOf(
      usageOf(agents),
      agents.map(({ usage }) => usage),
    ),
  ].join(' · ');
}

export function byParent(agents: Agent[]): Map<string | null, Agent[]> {
  const children = new Map<string | null, Agent[]>();
  for (const agent of agents) {
    const siblings = children.get(agent.parentId);
    if (siblings) siblings.push(agent);
    else children.set(agent.parentId, [agent]);
  }
  return children;
}

export interface Branch {
  agent: Agent;
  /** The lines that lead to it. */
  stem: string;
}

/** `top` and those of `agents` that descend from it, depth first. */
export function branches(top: Agent, agents: Agent[]): Branch[] {
  const children = byParent(agents);
  const walk = (agent: Agent, stem: string, indent: string): Branch[] => [
    { agent, stem },
    ...(children.get(agent.id) ?? []).flatMap((child, index, { length }) =>
      index === length - 1 ? walk(child, `${indent}└ `, `${indent}  `) : walk(child, `${indent}├ `, `${indent}│ `),
    ),
  ];
  return walk(top, '', '');
}

/** Terminals draw these two columns wide. */
const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]/g;
const columnsOf = (text: string): number => text.length + (text.match(WIDE)?.length ?? 0);

function toWidth(text: string, width: number): string {
  let line = clip(inert(clip(text, width)), width);
  while (columnsOf(line) > width) line = clip(line, line.length - 1);
  return line + ' '.repeat(width - columnsOf(line));
}

/** A line for each agent, in aligned columns: name, state, tokens, cost, cache hits, time and latest step. */
export function formatRows(rows: Branch[], width: number, paint: Paint): string[] {
  const now = Date.now();
  const titleOf = (agent: Agent): string => (agent.parentId ? `${agent.nickname}: ${agent.name}` : agent.name);
  const widest = (measure: (row: Branch) => number): number =>
    rows.reduce((most, row) => Math.max(most, measure(row)), 0);
  const nameWidth = Math.min(
    widest(({ agent, stem }) => stem.length + columnsOf(titleOf(agent))),
    Math.max(12, Math.floor(width * 0.3)),
  );
  const stateWidth = widest(({ agent }) => Math.max(stateOf(agent).length, 'completed'.length));

  return rows.map(({ agent, stem }) => {
    const [glyph, style] = needsUser(agent) ? (['◆', 'yellow'] as const) : MARKS[agent.state];
    const { usage } = agent;
    const figures = [
      (isReported(usage) ? formatTokens(totalTokens(usage)) : '-').padStart(5),
      (usage.costUsd === null ? '-' : formatUsd(usage.costUsd)).padStart(6),
      (formatCacheHits(usage) ?? '-').padStart(4),
      formatDuration(workingTime(agent, now)).padStart(7),
    ].join(' ');
    const name = toWidth(titleOf(agent), Math.max(2, nameWidth - stem.length));
    const room = width - nameWidth - stateWidth - figures.length - 8;
    const step = room > 5 ? toWidth(stepOf(agent), room).trimEnd() : '';
    const state = paint(style, stateOf(agent).padEnd(stateWidth));
    return `${paint('dim', stem)}${paint(style, glyph)} ${name}  ${state} ${paint('dim', figures)}  ${step}`.trimEnd();
  });
}
