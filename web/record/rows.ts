// Turns a record's entries into the flat list of rows that a virtual list can show.
import type { ShownEntry } from '../../src/protocol/api/views.ts';
import { type TimedCall, timeCalls } from '../../src/protocol/call-times.ts';
import { reportSources, type Source } from '../../src/protocol/modes.ts';
import { artifactsIn, isBackground } from '../../src/protocol/record.ts';
import { RunCounter } from '../../src/protocol/run-counter.ts';
import { abandonedFold, type Marker } from '../rewind/markers.ts';

export type Shown<Kind extends ShownEntry['kind']> = Extract<ShownEntry, { kind: Kind }>;

export interface Step extends TimedCall {
  call: Shown<'call'>;
  result?: Shown<'result'>;
  /** The sub-agents that it started. */
  agents: string[];
  /** Its run has ended, so no result is on the way. */
  over: boolean;
}

type TextEntry = Shown<'message' | 'thought' | 'text' | 'note' | 'epoch' | 'ending'>;

interface EntryLine {
  kind: 'entry';
  entry: TextEntry;
  retried?: boolean;
  /** Of a command that the runtime ran under this note, such as a goal's check. */
  output?: Shown<'result'>;
  /** The ledger that this text cites, where it is a research report. */
  sources?: Source[];
  /** The sub-agents that this note started, where it opens a comparison. */
  attempts?: string[];
}

type Line = EntryLine | { kind: 'step'; step: Step } | { kind: 'agent'; id: string };
export type Item = (Line | { kind: 'activity'; steps: Step[]; lines: Line[] } | { kind: 'rewind'; marker: Marker }) &
  Place;

interface Place {
  /** The rewind that abandoned it. */
  abandonedBy?: number;
}

export type Row = (Item | { kind: 'earlier'; count: number } | { kind: 'artifact'; call: number }) &
  Place & {
    key: string;
    /** Where it stands in an Activity card. */
    card?: { first: boolean; last: boolean };
  };

/** Pairs calls with their results and children, and drops the bookkeeping. */
function pairCalls(entries: ShownEntry[]): Line[] {
  const lines: Line[] = [];
  const steps = new Map<number, Step>();
  const comparisons = new Map<number, EntryLine>();
  let replyFrom = 0;
  let unfinished: Step[] = [];
  const open = new Map<number, Step>();
  /** A comparison's answer is its table as text, which its own row shows live. */
  let isTableNext = false;
  for (const entry of entries) {
    switch (entry.kind) {
      case 'call': {
        const step = { call: entry, beganAt: entry.at, agents: [], over: false };
        steps.set(entry.id, step);
        open.set(entry.id, step);
        unfinished.push(step);
        lines.push({ kind: 'step', step });
        break;
      }
      case 'result': {
        const step = steps.get(entry.call);
        // Hooks run side by side, so a result need not follow its note.
        const note = entry.hook
          ? lines.findLast((line) => line.kind === 'entry' && line.entry.id === entry.call)
          : lines.at(-1);
        isTableNext = comparisons.has(entry.call) && !entry.unfinished;
        timeCalls(open, entry);
        if (step) step.result = entry;
        else if (note?.kind === 'entry' && note.entry.id === entry.call && !entry.reports) note.output = entry;
        break;
      }
      case 'child': {
        const step = steps.get(entry.call);
        const comparison = comparisons.get(entry.call);
        // Its call may lie before the loaded entries.
        if (step) step.agents.push(entry.agent);
        else if (comparison) comparison.attempts = [...(comparison.attempts ?? []), entry.agent];
        else lines.push({ kind: 'agent', id: entry.agent });
        break;
      }
      case 'step': {
        const reply = lines.slice(replyFrom);
        if (entry.finish === 'broken' && !reply.some(({ kind }) => kind === 'step')) {
          for (const line of reply)
            if (line.kind === 'entry') line.retried = ['text', 'thought'].includes(line.entry.kind);
        }
        replyFrom = lines.length;
        break;
      }
      case 'note': {
        const sources = reportSources(entry.progress);
        const report = sources && lines.findLast(isText);
        const line: EntryLine = { kind: 'entry', entry };
        if (entry.comparison) comparisons.set(entry.id, line);
        if (report) report.sources = sources;
        else if (!isOnlyForCard(entry)) lines.push(line);
        break;
      }
      case 'start':
        timeCalls(open, entry);
        break;
      case 'fit':
      case 'rewind':
        break;
      default:
        if (entry.kind === 'ending') {
          for (const step of unfinished) step.over = true;
          unfinished = [];
        }
        if (!(isTableNext && entry.kind === 'text') && !isBlank(entry) && !isBackground(entry))
          lines.push({ kind: 'entry', entry });
        isTableNext = false;
    }
  }
  return lines.filter((line) => !isSilentHook(line));
}

/** A formatter and a guard on every edit would otherwise outnumber the calls. */
const isSilentHook = (line: Line): boolean =>
  line.kind === 'entry' && line.output?.hook?.outcome === 'passed' && !line.output.text.trim();

const isText = (line: Line): line is EntryLine => line.kind === 'entry' && line.entry.kind === 'text';

function isBlank(entry: TextEntry): boolean {
  if (entry.kind === 'epoch') return !entry.summary;
  // After a rewind, this one only repeats the ending above it.
  if (entry.kind === 'ending') return Boolean(entry.rewound) && entry.state === 'completed';
  return (entry.kind === 'text' || entry.kind === 'thought') && !entry.text.trim();
}

/** The card above the composer tells of these, and in the transcript they would stand before what caused them. */
function isOnlyForCard({ progress }: Shown<'note'>): boolean {
  if (progress?.mode === 'research') return progress.phase !== 'report';
  return progress?.phase === 'working' && progress.round === 1;
}

const isThought = (item?: Item): item is Line => item?.kind === 'entry' && item.entry.kind === 'thought';

/** The call that a line shows, or that its hook ran for. */
function callOf(line: Line): number | undefined {
  if (line.kind === 'step') return line.step.call.id;
  return line.kind === 'entry' && line.entry.kind === 'note' ? line.entry.forCall : undefined;
}

/** A reply's calls are all on record before their hooks, so each hook's line is moved up beneath its own. */
function placeHook(line: Line, items: Item[]): boolean {
  const call = callOf(line);
  const activity = call === undefined ? undefined : items.findLast((item) => item.kind === 'activity');
  if (!activity?.steps.some((step) => step.call.id === call)) return false;
  const after = activity.lines.findLastIndex((each) => callOf(each) === call);
  activity.lines.splice(after < 0 ? activity.lines.length : after + 1, 0, line);
  return true;
}

/** Gathers consecutive calls, with their hooks and the thoughts between them, into activities. */
export function groupEntries(entries: ShownEntry[]): Item[] {
  const items: Item[] = [];
  for (const line of pairCalls(entries)) {
    if (line.kind !== 'step') {
      if (!placeHook(line, items)) items.push(line);
      continue;
    }
    const at = items.findLastIndex((item) => !isThought(item));
    let activity = items[at];
    if (activity?.kind === 'activity') activity.lines.push(...items.splice(at + 1).filter(isThought));
    else {
      activity = { kind: 'activity', steps: [], lines: [] };
      items.push(activity);
    }
    const { step } = line;
    activity.steps.push(step);
    // A call that started sub-agents is shown as their rows, unless it has an error of its own to tell.
    if (step.agents.length === 0 || (step.result?.error && !step.result.reports?.length)) activity.lines.push(line);
    activity.lines.push(...step.agents.map((id) => ({ kind: 'agent' as const, id })));
  }
  return items;
}

/** Gives each ending the figures of its own run. The first keeps its own, since its run may begin before these entries. */
function countRuns(entries: ShownEntry[]): ShownEntry[] {
  let counter: RunCounter | undefined;
  return entries.map((entry) => {
    counter?.add(entry);
    if (entry.kind !== 'ending') return entry;
    const counted = counter ? { ...entry, facts: counter.factsAt(entry) } : entry;
    counter = new RunCounter(entry);
    return counted;
  });
}

/** Groups what stands, with each rewind where it was made and what it abandoned beneath it. */
export function groupWithRewinds(stands: ShownEntry[], markers: Marker[]): Item[] {
  const counted = countRuns(stands);
  const between = (after = 0, before = Infinity): Item[] =>
    groupEntries(counted.filter(({ id }) => id > after && id < before));
  return [
    ...between(0, markers[0]?.entry.id),
    ...markers.flatMap((marker, index): Item[] => [
      { kind: 'rewind', marker },
      ...groupEntries(countRuns(marker.abandoned)).map((item) => ({ ...item, abandonedBy: marker.entry.id })),
      ...between(marker.entry.id, markers[index + 1]?.entry.id),
    ]),
  ];
}

const rowKey = (line: Line): string =>
  line.kind === 'agent' ? `agent:${line.id}` : `entry:${line.kind === 'step' ? line.step.call.id : line.entry.id}`;

const isSettled = (line: Line): boolean =>
  line.kind === 'entry' || (line.kind === 'step' && line.step.result !== undefined);

/**
 * An open card lists its `latest` settled lines behind one row for the earlier ones. Sub-agents, calls that are still
 * out and lines that the user opened are never put behind it.
 */
export function layOutRows(items: Item[], folds: ReadonlyMap<string, boolean>, latest: number): Row[] {
  const drawn = new Set<number>();
  /** A resumed sub-agent reports its earlier charts again. */
  const artifacts = (entry?: ShownEntry): Row[] => {
    const calls = [...new Set(entry && artifactsIn(entry))].filter((call) => !drawn.has(call));
    for (const call of calls) drawn.add(call);
    return calls.map((call) => ({ kind: 'artifact', call, key: `artifact:${call}` }));
  };
  const rowsOf = (item: Item): Row[] => {
    if (item.kind === 'rewind') return [{ ...item, key: `entry:${item.marker.entry.id}` }];
    if (item.kind !== 'activity') {
      return [{ ...item, key: rowKey(item) }, ...artifacts(item.kind === 'entry' ? item.entry : undefined)];
    }
    const id = item.steps[0]?.call.id;
    const lines = item.lines.map((line) => ({ ...line, key: rowKey(line) }));
    const earlier = new Set(
      lines.slice(0, Math.max(0, lines.length - latest)).filter((line) => isSettled(line) && !folds.get(line.key)),
    );
    const shown: Row[] =
      earlier.size < 3 || folds.get(`earlier:${id}`)
        ? lines
        : [
            { kind: 'earlier', count: earlier.size, key: `earlier:${id}` },
            ...lines.filter((line) => !earlier.has(line)),
          ];
    const header: Row = { ...item, key: `activity:${id}` };
    const rows = lines.length === 1 ? shown : folds.get(header.key) === false ? [header] : [header, ...shown];
    for (const [index, row] of rows.entries()) row.card = { first: index === 0, last: index === rows.length - 1 };
    return [...rows, ...item.steps.flatMap(({ result }) => artifacts(result))];
  };
  return items.flatMap((item) => {
    const { abandonedBy } = item;
    if (!abandonedBy) return rowsOf(item);
    return folds.get(abandonedFold(abandonedBy)) ? rowsOf(item).map((row) => ({ ...row, abandonedBy })) : [];
  });
}
