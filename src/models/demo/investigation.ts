// Where there are logs, the demo looks for a slow spell in each source, with one sub-agent apiece, and charts it.
import { code, describeChildren } from './findings.ts';
import { type Done, LABEL, type Step, type Transcript } from './transcript.ts';

type Row = Record<string, string>;
type Has = (tool: string) => boolean;

const CLOSING = `${LABEL} It looks for slow spells whatever you ask. Every figure comes from a real query.`;
const FOLLOW_UP = `${LABEL} It cannot understand messages, and its findings are above. Connect a provider for real work.`;
const BRIEF = /^Demo investigation of the log source (".*"), in steps of (\d+)m\./gm;
const DURATION = /duration|latency|elapsed|_ms$/i;
const SUBJECT = /^(route|path|endpoint|query|statement|operation)$/;
const MAX_SOURCES = 6;
const STEPS = 24;
/** A step is slow when its p95 is this many times the usual one. */
const SLOW_FACTOR = 3;

const query = (input: object) => ({ tool: 'query_logs', input });
const clock = (time = ''): string => time.slice(11, 16);

/** The table in an answer of query_logs, which lies between its first line and its notes. */
function parseRows(answer: Done | undefined): Row[] {
  const lines = answer && !answer.error ? answer.text.split('\n').filter((line) => line.includes('\t')) : [];
  const [head = [], ...rows] = lines.map((line) => line.split('\t'));
  return rows.map((cells) => Object.fromEntries(head.map((name, index) => [name, cells[index] ?? ''])));
}

const parseFields = (answer: Done): string[] => /^\[Fields: (.*)\]$/m.exec(answer.text)?.[1]?.split(', ') ?? [];

function slowSpell(series: Row[], minutes: number) {
  const timed = series.filter(({ p95 }) => p95 !== '-');
  const levels = timed.map(({ p95 }) => Number(p95)).sort((a, b) => a - b);
  const usual = levels[levels.length >> 1] ?? 0;
  const slow = timed.filter(({ p95 }) => Number(p95) > SLOW_FACTOR * usual);
  const from = slow[0]?.time;
  const last = slow.at(-1)?.time;
  if (!from || !last) return undefined;
  return {
    from,
    to: new Date(Date.parse(last) + minutes * 60_000).toISOString().replace('.000', ''),
    usual,
    peak: levels.at(-1),
  };
}

function ofSource(source: string, minutes: number, done: Done[]): Step {
  const [sample, trouble, series, drill] = done.filter(({ tool }) => tool === 'query_logs');
  if (!sample) return { text: 'Looking at a few entries.', calls: [query({ source, limit: 6 })] };
  if (sample.error) return { text: `- ${code(source)} could not be read: ${code(sample.text.slice(0, 200))}` };
  const stat = parseFields(sample).find((field) => DURATION.test(field));
  const subject = parseFields(sample).find((field) => SUBJECT.test(field));
  if (!trouble) {
    const warnings = query({ source, where: ['level~^(warn|error|crit|fatal)'], group_by: ['msg'], limit: 3 });
    const next = stat ? query({ source, every: `${minutes}m`, stat }) : query({ source, group_by: ['msg'], limit: 6 });
    return { text: `Counting warnings and errors, and ${stat ? code(stat) : 'messages'}.`, calls: [warnings, next] };
  }
  const counted = ({ msg = '', count, first, last }: Row): string =>
    `  - ${code(msg)} ${count === '1' ? `at ${clock(first)}` : `${count} times, ${clock(first)} to ${clock(last)}`}`;
  if (!stat) {
    const events = parseRows(series).toSorted((a, b) => String(a.first).localeCompare(String(b.first)));
    return { text: [`- ${code(source)} has no durations. Its commonest messages:`, ...events.map(counted)].join('\n') };
  }
  const warnings = parseRows(trouble).map(counted);
  const spell = slowSpell(parseRows(series), minutes);
  if (!spell) return { text: [`- ${code(source)} shows no slow spell in ${code(stat)}.`, ...warnings].join('\n') };

  const { from, to, usual, peak } = spell;
  const when = `from ${clock(from)} to ${clock(to)} UTC`;
  if (subject && !drill) {
    const calls = [query({ source, from, to, group_by: [subject], stat })];
    return { text: `It was slow ${when}. Splitting that by ${code(subject)}.`, calls };
  }
  const parts = parseRows(drill).toSorted((a, b) => Number(b.p50) - Number(a.p50));
  const [worst] = parts;
  if (subject && worst && !done.some(({ tool }) => tool === 'table')) {
    const figures = ['count', 'p50', 'p95', 'max'];
    const rows = parts.map((row) => [row[subject], ...figures.map((name) => Number(row[name]))]);
    const input = { title: `${source}: ${stat} by ${subject}, ${when}`, columns: [subject, ...figures], rows };
    return { text: 'Putting that in a table.', calls: [{ tool: 'table', input }] };
  }
  const lines = [
    `- ${code(source)} was slow ${when}: p95 of ${code(stat)} reached ${peak}, against a usual ${usual}.`,
    ...(subject && worst ? [`  - Slowest then: ${code(worst[subject] ?? '')}, with a median of ${worst.p50}`] : []),
  ];
  return { text: [...lines, ...warnings].join('\n') };
}

function latencyChart(series: Row[], stat: string, minutes: number): object {
  const values = series.flatMap(({ time, source, p95 }) => (p95 === '-' ? [] : { time, source, p95: Number(p95) }));
  const encoding = {
    x: { field: 'time', type: 'temporal', title: 'Time (UTC)', scale: { type: 'utc' }, axis: { format: '%H:%M' } },
    y: { field: 'p95', type: 'quantitative', title: `p95 of ${stat}` },
    color: { field: 'source', type: 'nominal', title: null },
  };
  const spec = { data: { values }, mark: { type: 'line', point: true }, encoding };
  return { title: `p95 of ${stat}, every ${minutes} minutes`, spec };
}

function ofChat({ said, done }: Transcript, has: Has): Step {
  if (said.includes(CLOSING)) return { text: FOLLOW_UP };
  const [listing, sample, series] = done.filter(({ tool }) => tool === 'query_logs');
  if (!listing || !sample) {
    const text = `${LABEL} It will investigate the logs, starting with what sources there are.`;
    return { text, calls: [query({ group_by: ['source'] }), query({ limit: 2 })] };
  }
  const sources = parseRows(listing).slice(0, MAX_SOURCES);
  if (!sources.length) return { text: `No entries were found: ${code(listing.text.slice(0, 300))}\n\n${CLOSING}` };
  const span = Math.max(...sources.map(({ first = '', last = '' }) => Date.parse(last) - Date.parse(first) || 0));
  const minutes = Math.max(1, Math.ceil(span / STEPS / 60_000));

  const delegation = done.find(({ tool }) => tool === 'delegate');
  if (!delegation && has('delegate')) {
    const tasks = sources.map(({ source }) => ({
      description: `Investigate ${source}`,
      prompt: `Demo investigation of the log source ${JSON.stringify(source)}, in steps of ${minutes}m. Find when it was slow, and its warnings and errors.`,
    }));
    const text = `Handing out ${sources.map(({ source = '' }) => code(source)).join(', ')}.`;
    return { text, calls: [{ tool: 'delegate', input: { agent: 'investigate', tasks } }] };
  }
  const stat = parseFields(sample).find((field) => DURATION.test(field));
  if (stat && !series) {
    return {
      text: 'Putting the sources on one time axis.',
      calls: [query({ group_by: ['source'], every: `${minutes}m`, stat })],
    };
  }
  if (stat && parseRows(series).length && has('chart') && !done.some(({ tool }) => tool === 'chart')) {
    return { text: '', calls: [{ tool: 'chart', input: latencyChart(parseRows(series), stat, minutes) }] };
  }
  const findings = delegation ? describeChildren(delegation).join('\n') : 'Sub-agents are off, so none looked closer.';
  return { text: `## What the logs show\n\n${findings}\n\n${CLOSING}` };
}

export function investigate(transcript: Transcript, has: Has): Step {
  const [, source, minutes] = [...transcript.heard.matchAll(BRIEF)].at(-1) ?? [];
  return source ? ofSource(JSON.parse(source), Number(minutes), transcript.done) : ofChat(transcript, has);
}
