import type { Interval, Lane, Span, Timeline } from '../protocol/api/traces.ts';
import { describeCall } from '../protocol/format.ts';
import { addCost } from '../protocol/model.ts';
import type { Store } from '../store/store.ts';
import { flatten, readTurns, type TracedRun } from './runs.ts';

const ONLY_WAITS = /^(delegate|wait_agents|agent_chat|ask)$/;

function laneSpans({ agent, steps, tools, ending, end, activeAt, children }: TracedRun): Span[] {
  const starters = new Set(children.map((child) => child.agent.call));
  const spans = steps.map(({ id, startedAt, at, model, purpose, finish }): Span => {
    const label = purpose ? `${model} (${purpose})` : model;
    return { kind: 'model', label, entry: id, start: startedAt || at, end: at, failed: finish === 'broken' };
  });
  for (const { call, start, failed, ...use } of tools.values()) {
    const { verb, target } = describeCall(call.tool, call.input);
    const kind = ONLY_WAITS.test(call.tool) || starters.has(call.id) ? 'wait' : 'tool';
    spans.push({ kind, label: `${verb} ${target}`.trim(), entry: call.id, start, end: use.end ?? end, failed });
  }
  if (!ending && agent.state === 'running' && [...tools.values()].every((use) => use.end)) {
    spans.push({ kind: 'model', label: agent.model, start: Math.max(activeAt, agent.workingSince ?? 0), end });
  }
  return spans.sort((a, b) => a.start - b.start);
}

/** How much time stretches cover, given in the order of their starts. */
function covered(stretches: Interval[]): number {
  let total = 0;
  let reached = 0;
  for (const { start, end } of stretches) {
    total += Math.max(0, end - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return total;
}

/**
 * Marks the chain of work that the run's end waited for. It walks back from the end, each time to whatever finished
 * last, and returns when that chain began. So a sub-agent that queued leads on to the one that made room for it.
 */
function markCritical(run: TracedRun, spans: Map<TracedRun, Span[]>): number {
  const own = spans.get(run)?.filter(({ kind }) => kind !== 'wait') ?? [];
  let time = Infinity;
  for (const item of [...own, ...run.children].sort((a, b) => b.end - a.end || b.start - a.start)) {
    if ('agent' in item) {
      if (item.end <= time) time = Math.min(item.end, markCritical(item, spans));
      continue;
    }
    // A call may start while the reply that made it is still being written.
    if (item.kind === 'model' ? item.start > time : item.end > time) continue;
    item.critical = true;
    time = item.start;
  }
  return time;
}

function buildLane(agentId: string, runs: TracedRun[], spans: Span[]): Lane {
  const modelMs = covered(spans.filter(({ kind }) => kind === 'model'));
  const workMs = covered(spans.filter(({ kind }) => kind !== 'wait'));
  return {
    agentId,
    spans,
    modelMs,
    toolMs: workMs - modelMs,
    waitMs: Math.max(0, covered(runs) - workMs),
    runs: runs.map(({ start, end }) => ({ start, end })),
    ...runs.flatMap(({ steps }) => steps.map(({ usage }) => usage)).reduce(addCost, { costUsd: 0 }),
  };
}

/** One turn of a chat: the one asked for, else the latest in which that agent ran. */
export function buildTimeline(store: Store, chatId: string, wanted: { turn?: number; agent?: string }): Timeline {
  const turns = readTurns(store, chatId);
  const latest = turns.findLast((turn) => flatten(turn).some(({ agent }) => agent.id === wanted.agent));
  const shown = turns[wanted.turn ?? -1] ?? latest ?? turns.at(-1);
  const spans = new Map((shown ? flatten(shown) : []).map((run) => [run, laneSpans(run)]));
  if (shown) markCritical(shown, spans);

  function buildLanes(runs: TracedRun[]): Lane[] {
    const byAgent = new Map<string, TracedRun[]>();
    for (const run of runs) byAgent.set(run.agent.id, [...(byAgent.get(run.agent.id) ?? []), run]);
    return [...byAgent].flatMap(([id, own]) => {
      const work = own.flatMap((run) => spans.get(run) ?? []);
      return [buildLane(id, own, work), ...buildLanes(own.flatMap((run) => run.children))];
    });
  }
  return {
    turns: turns.map(({ start, end }) => ({ start, end })),
    turn: shown?.index ?? 0,
    lanes: buildLanes(shown ? [shown] : []),
  };
}
