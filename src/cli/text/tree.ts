import { type Agent, type State, workingTime } from '../../protocol/agent.ts';
import {
  clip,
  dotted,
  formatCacheHits,
  formatCost,
  formatDuration,
  formatTokens,
  plural,
} from '../../protocol/format.ts';
import { isReported, totalTokens } from '../../protocol/model.ts';
import type { Paint, Style } from '../output.ts';
import { escapeControls } from '../output.ts';
import { describeSpend, describeState, describeStep, spaced } from './agents.ts';
import { pad, truncate, widest } from './columns.ts';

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

export function markOf({ state }: Pick<Agent, 'state'>, paint: Paint): string {
  const [glyph, style] = MARKS[state];
  return paint(style, glyph);
}

/** Those below the first, as in `3 sub-agents: 2 running, 1 completed`. */
export function countStates(agents: Agent[]): string {
  const children = agents.slice(1);
  const counts = Object.keys(MARKS).flatMap((state) => {
    const count = children.filter((agent) => agent.state === state).length;
    return count ? [`${count} ${spaced(state)}`] : [];
  });
  return children.length ? `${plural(children.length, 'sub-agent')}: ${counts.join(', ')}` : '';
}

/** The whole tree in a line: its states, and all that it has spent. */
export const summarizeTree = (agents: Agent[]): string => dotted(countStates(agents), ...describeSpend(agents));

export function byParent(agents: Agent[]): Map<string | null, Agent[]> {
  const children = new Map<string | null, Agent[]>();
  for (const agent of agents) {
    const siblings = children.get(agent.parentId);
    if (siblings) siblings.push(agent);
    else children.set(agent.parentId, [agent]);
  }
  return children;
}

interface Branch {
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

const FIRST_SHOWN: State[] = ['running', 'waiting', 'failed', 'interrupted', 'queued'];

function urgency(agent: Agent): number {
  const place = FIRST_SHOWN.indexOf(agent.state);
  return needsUser(agent) ? -1 : place < 0 ? FIRST_SHOWN.length : place;
}

/** At most `height` agents, in their own order: the most urgent, then the last to end, each with its ancestors. */
export function mostUrgent(agents: Map<string, Agent>, height: number): Agent[] {
  const all = [...agents.values()];
  const chosen = new Set(all.slice(0, 1));
  for (const agent of all.toSorted((a, b) => urgency(a) - urgency(b) || (b.endedAt ?? 0) - (a.endedAt ?? 0))) {
    if (chosen.size >= height) break;
    const line: Agent[] = [];
    for (let at: Agent | undefined = agent; at && !chosen.has(at); at = agents.get(at.parentId ?? '')) line.push(at);
    if (chosen.size + line.length <= height) for (const each of line) chosen.add(each);
  }
  return all.filter((agent) => chosen.has(agent));
}

/** What an agent is doing says more than its figures, so each is shown only where it leaves the step `spare` columns. */
const FIGURES: { width: number; spare: number; of(agent: Agent): string | undefined }[] = [
  { width: 5, spare: 18, of: ({ usage }) => (isReported(usage) ? formatTokens(totalTokens(usage)) : undefined) },
  { width: 6, spare: 17, of: ({ usage }) => formatCost(usage) },
  { width: 4, spare: 22, of: ({ usage }) => formatCacheHits(usage) },
  { width: 7, spare: 16, of: (agent) => formatDuration(workingTime(agent, Date.now())) },
  { width: 0, spare: 40, of: ({ effort }) => (effort ? `thinking ${effort}` : '') },
];

const cell = (text: string, width: number): string => truncate(escapeControls(clip(text, 2 * width)), width);

/** A line for each agent, in aligned columns: name, state, the figures that fit, and the latest step. */
export function formatRows(rows: Branch[], width: number, paint: Paint): string[] {
  const agentTitle = (agent: Agent): string => (agent.parentId ? `${agent.nickname}: ${agent.name}` : agent.name);
  const nameWidth = Math.min(
    widest(rows.map(({ agent, stem }) => stem + agentTitle(agent))),
    Math.max(12, Math.floor(width * 0.3), Math.min(width - 70, 48)),
  );
  const stateWidth = widest(['completed', ...rows.map(({ agent }) => describeState(agent))]);
  // Four columns go to the glyph and the gap after the name.
  let room = width - nameWidth - stateWidth - 4;
  const sized = FIGURES.map((column) => ({
    ...column,
    width: Math.max(column.width, widest(rows.map(({ agent }) => column.of(agent) ?? ''))),
  }));
  const kept = new Set<object>();
  for (const column of sized.toSorted((a, b) => a.spare - b.spare)) {
    if (column.width === 0 || room - column.width - 1 < column.spare) break;
    room -= column.width + 1;
    kept.add(column);
  }
  const columns = sized.filter((column) => kept.has(column));

  return rows.map(({ agent, stem }) => {
    const [glyph, style] = needsUser(agent) ? (['◆', 'yellow'] as const) : MARKS[agent.state];
    const titleWidth = Math.max(2, nameWidth - stem.length);
    const title = pad(cell(agentTitle(agent), titleWidth), titleWidth);
    const state = paint(style, describeState(agent).padEnd(stateWidth));
    // A workflow calls no model, and zeros would read as the cost of all its agents.
    const figureIn = (column: (typeof columns)[number]): string => (agent.phases ? '' : (column.of(agent) ?? '-'));
    const figures = columns.map((column) => ` ${figureIn(column).padStart(column.width)}`).join('');
    const step = room > 8 ? cell(dotted(agent.step?.phase, describeStep(agent)), room - 3) : '';
    return `${paint('dim', stem)}${paint(style, glyph)} ${title}  ${state}${paint('dim', figures)}  ${step}`.trimEnd();
  });
}
