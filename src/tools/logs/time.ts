import { UserError } from '../../protocol/errors.ts';

const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
const MONTH = `(?<month>${MONTHS.join('|')})`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?(?: ?(?<half>[AP]M))?`;
const ZONE = String.raw`(?: ?(?<zone>(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?|Z|UTC|GMT)\b)?`;
/** Year first, as web servers write it, and as syslog does. 01/02/2024 could be either month, and is not read. */
const STAMPS = [
  String.raw`(?<year>\d{4})[-/](?<month>\d\d)[-/](?<day>\d\d)[T\s]${CLOCK}${ZONE}`,
  String.raw`(?<day>\d\d?)[/ -]${MONTH}[/ -](?<year>\d{4})[: ]${CLOCK}${ZONE}`,
  String.raw`${MONTH} +(?<day>\d\d?),? (?:(?<year>\d{4}) )?${CLOCK}${ZONE}`,
].map((pattern) => new RegExp(pattern));
const ISO = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;
/** A time further into a line than this is part of its message. */
const HEAD_CHARS = 120;

const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const QUARTER_HOUR = 900_000;

export function stampIn(line: string): Record<string, string | undefined> | undefined {
  const head = line.slice(0, HEAD_CHARS).replace(/[\u00a0\u202f]/g, ' ');
  let first: RegExpExecArray | undefined;
  for (const pattern of STAMPS) {
    const found = pattern.exec(head);
    if (found && found.index < (first?.index ?? Infinity)) first = found;
    if (first && first.index < 8) break;
  }
  return first?.groups;
}

function offsetOf(zone: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** Reads the times of one file, as milliseconds since 1970. */
export class Clock {
  /** Whether it has taken a time with no zone for UTC. */
  assumedUtc = false;
  readonly #zone: Intl.DateTimeFormat | undefined;
  #known = { quarter: Number.NaN, offset: 0 };

  /** A time with no year is in the year up to `written`. */
  constructor(
    timeZone: string | undefined,
    private readonly written: number,
  ) {
    this.#zone = timeZone ? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }) : undefined;
  }

  read(value: unknown): number | undefined {
    if (typeof value === 'number') return fromEpoch(value);
    if (typeof value !== 'string') return undefined;
    if (ISO.test(value)) return Date.parse(value) || undefined;
    if (/^\d{9,}(\.\d+)?$/.test(value)) return fromEpoch(Number(value));
    const stamp = stampIn(value);
    if (!stamp) return undefined;
    const { year, month = '', day, hour, minute, second = '0', half, zone } = stamp;
    const index = MONTHS.includes(month) ? MONTHS.indexOf(month) : Number(month) - 1;
    const hours = half ? (Number(hour) % 12) + (half === 'PM' ? 12 : 0) : Number(hour);
    if (index > 11 || Number(day) > 31 || hours > 24) return undefined;
    const inYear = (given: number): number =>
      Date.UTC(given, index, Number(day), hours, Number(minute)) + Math.round(Number(second.replace(',', '.')) * 1000);
    const latest = new Date(this.written).getUTCFullYear();
    const wall = inYear(Number(year ?? (inYear(latest) > this.written + 86_400_000 ? latest - 1 : latest)));
    return wall - (zone ? offsetOf(zone) : this.#offsetAt(wall));
  }

  #offsetAt(wall: number): number {
    const zone = this.#zone;
    this.assumedUtc = !zone;
    const quarter = Math.floor(wall / QUARTER_HOUR);
    if (zone && quarter !== this.#known.quarter) {
      const at = (time: number): number => offsetOf(zone.format(time));
      this.#known = { quarter, offset: at(wall - at(wall)) };
    }
    return this.#known.offset;
  }
}

/** Seconds, milliseconds, microseconds or nanoseconds, told apart by size. A small number is no date. */
function fromEpoch(value: number): number | undefined {
  if (!(value >= 1e8 && value < 1e20)) return undefined;
  return Math.round(value < 1e11 ? value * 1000 : value < 1e14 ? value : value < 1e17 ? value / 1e3 : value / 1e6);
}

export function spanOf(text: string): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text.trim()) ?? [];
  return Number(amount) * (UNITS[unit] ?? 0) || undefined;
}

/** One end of a query's range. */
export function momentOf(name: string, text: string, now: number): number {
  const ago = text === 'now' ? 0 : spanOf(text.replace(/^(now)?-| ago$/g, ''));
  if (ago !== undefined) return now - ago;
  const moment = new Clock(undefined, now).read(/^\d{4}-\d\d-\d\d$/.test(text) ? `${text} 00:00` : text);
  if (moment) return moment;
  throw new UserError(`"${name}" must be a time such as 2026-03-14T09:30:00Z, or an age such as 2h, not "${text}".`);
}

export const showTime = (time: number): string => new Date(time).toISOString().replace('.000', '');
