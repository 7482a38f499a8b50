// Vega draws times in the reader's zone, so a bar for 14 March could read "Mar 13". Here every reader sees the times
// that the data states: they are all moved to UTC, and then drawn in UTC.

type Json = Record<string, unknown>;

const DATE_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/i;
const ISO_DATE = /^\d{4}(-\d\d){0,2}$/;
const NAMES_ZONE = /\b(?:UTC?|GMT|[ECMP][SD]T)\b|:\d\d ?(?:Z|[+-]\d\d:?\d\d)/i;

const isObject = (value: unknown): value is Json => !!value && typeof value === 'object';

/** A copy in which `change` has had each value. It is given the keys that lead there, without a list's indices. */
function mapValues(node: unknown, change: (value: unknown, path: string[]) => unknown, path: string[] = []): unknown {
  if (Array.isArray(node)) return node.map((item) => mapValues(item, change, path));
  if (!isObject(node)) return change(node, path);
  return Object.fromEntries(
    Object.entries(node).map(([key, value]) => [key, mapValues(value, change, [...path, key])]),
  );
}

function findTimeFields(node: unknown): string[] {
  if (!isObject(node)) return [];
  const isTime = typeof node.field === 'string' && (node.type === 'temporal' || node.timeUnit);
  return [...(isTime ? [String(node.field).replaceAll('\\', '')] : []), ...Object.values(node).flatMap(findTimeFields)];
}

/** The field of a row that a path leads to, if it leads into inline data. */
function fieldAt(path: string[]): string | undefined {
  if (path[0] === 'datasets') return path.slice(2).join('.');
  const at = path.findIndex((key, index) => key === 'values' && path[index - 1] === 'data');
  return at < 0 ? undefined : path.slice(at + 1).join('.');
}

/** Such as `+09:00`, and empty for UTC itself. */
function utcOffset(zone: string): string {
  const [, hours, minutes = '00'] = /^([+-]\d\d):?(\d\d)?$/.exec(zone) ?? [];
  return Number(hours) || Number(minutes) ? `${hours}:${minutes}` : '';
}

/**
 * Times that share one offset, or state none, keep their clock time. Those of several offsets become true UTC. `zone` is
 * what a reader must be told, where the data states one.
 */
export function withTimesAsUtc(spec: Json): { spec: Json; zone?: string } {
  const fields = new Set(findTimeFields(spec));
  // Outside the rows, a time may stand in a domain, a filter or a rule.
  const isTime = (value: unknown, path: string[]): boolean => {
    const field = fieldAt(path);
    return field === undefined ? fields.size > 0 && DATE_TIME.test(String(value)) : fields.has(field);
  };
  const offsets = new Set<string>();
  mapValues(spec, (value, path) => {
    if (!isTime(value, path)) return;
    const zone = DATE_TIME.exec(String(value))?.[3];
    if (zone) offsets.add(utcOffset(zone));
    else if (typeof value === 'number' || NAMES_ZONE.test(String(value))) offsets.add('');
  });
  const [shared = ''] = offsets.size === 1 ? offsets : [];

  const moved = mapValues(spec, (value, path) => {
    if (typeof value !== 'string' || !isTime(value, path) || ISO_DATE.test(value)) return value;
    const [, day, time = '', zone = ''] = DATE_TIME.exec(value) ?? [];
    if (day) return `${day}T${time.replace(',', '.')}${(!shared && utcOffset(zone)) || 'Z'}`;
    return NAMES_ZONE.test(value) || Number.isNaN(Date.parse(value)) ? value : `${value} UTC`;
  });
  return { spec: moved as Json, zone: offsets.size > 0 ? `UTC${shared}` : undefined };
}

const LOCAL_PARTS = /\b(year|quarter|month|week|date|day|dayofyear|hours|minutes)\(/g;

const expressionInUtc = (expression: string): string =>
  expression
    .replace(/\btime(Format|Parse|Offset|Sequence)\(/g, 'utc$1(')
    .replace(/\bdatetime\((?=\d+,|year\()/g, 'utc(')
    .replace(LOCAL_PARTS, 'utc$1(');

/** A compiled Vega specification whose scales, units and expressions all go by UTC. Vega has no one switch for that. */
export function drawnInUtc<Spec>(compiled: Spec): Spec {
  const convert = (key: string, value: unknown): unknown => {
    if (key === 'values' && Array.isArray(value) && !value.some((item) => item?.signal)) return value;
    if (Array.isArray(value)) return value.map((item) => convert('', item));
    if (isObject(value)) {
      const inner = Object.fromEntries(Object.entries(value).map(([name, item]) => [name, convert(name, item)]));
      return value.type === 'timeunit' ? { ...inner, timezone: 'utc' } : inner;
    }
    if (value === 'time' && (key === 'type' || key === 'formatType')) return 'utc';
    return typeof value === 'string' && /^(signal|expr|update|test)$/.test(key) ? expressionInUtc(value) : value;
  };
  return convert('', compiled) as Spec;
}
