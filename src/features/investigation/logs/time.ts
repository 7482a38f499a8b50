import { UserError } from '../../../protocol/errors.ts';

const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
const MONTH = `(?<month>${MONTHS.join('|')})`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?(?: ?(?<half>[AP]M|[ap]m)\b)?`;
/** Hours from UTC. CST, IST and BST each name several zones, and are left to the source's own. */
const NAMED_ZONES: Record<string, number> = {
  ...{ WET: 0, WEST: 1, CET: 1, CEST: 2, EET: 2, EEST: 3, MSK: 3, HKT: 8, SGT: 8, JST: 9, KST: 9 },
  ...{ AEST: 10, AEDT: 11, NZST: 12, NZDT: 13, EDT: -4, EST: -5, CDT: -5, MDT: -6, MST: -7, PDT: -7, PST: -8 },
};
const OFFSET = String.raw`(?:(?:UTC|GMT)[+-]\d\d?|[+-]\d\d)(?::?\d\d)?`;
const ZONE = String.raw`(?: ?(?<zone>${OFFSET}|Z|UTC|GMT|${Object.keys(NAMED_ZONES).join('|')})\b)?`;
/** Year first, as web servers write it, as syslog and `date` do, and glog. 01/02/2024 could be either month, and is not read. */
const STAMPS = [
  String.raw`(?<year>\d{4})[-/](?<month>\d\d)[-/](?<day>\d\d)[T\s]${CLOCK}${ZONE}`,
  String.raw`(?<day>\d\d?)[/ -]${MONTH}[/ -](?<year>\d{4})[: ]${CLOCK}${ZONE}`,
  String.raw`${MONTH} +(?<day>\d\d?),? (?:(?<year>\d{4}) )?${CLOCK}${ZONE}(?: (?<lateYear>20\d\d)(?![\w.-]))?`,
  String.raw`^[IWEF](?<month>\d\d)(?<day>\d\d) ${CLOCK}`,
].map((pattern) => new RegExp(pattern));
/** Left to `Date.parse`, but for the days that it would carry over into the next month. */
const ISO = /^2\d{3}-(?!02-(29|3)|(0[469]|11)-31)\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;
/** A time further into a line than this is part of its message. */
const HEAD_CHARS = 120;

const DAY = 86_400_000;
const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: DAY, w: 7 * DAY };
const LONGEST_SPAN = 36_600 * DAY;
const QUARTER_HOUR = 900_000;

export function stampIn(line: string): RegExpExecArray | undefined {
  const head = line.slice(0, HEAD_CHARS).replace(/[\u00a0\u202f]/g, ' ');
  let first: RegExpExecArray | undefined;
  for (const pattern of STAMPS) {
    const found = pattern.exec(head);
    if (found && found.index < (first?.index ?? Infinity)) first = found;
    if (first && first.index < 8) break;
  }
  return first;
}

function offsetOf(zone: string): number {
  const [, sign, hours = NAMED_ZONES[zone] ?? 0, minutes = 0] = /([+-])(\d\d?):?(\d\d)?$/.exec(zone) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** Reads the times of one file, as milliseconds since 1970. */
export class Clock {
  /** Whether it has taken a time with no zone for UTC. */
  assumedUtc = false;
  /** Whether it has met a time in the hour that comes twice when the clocks go back. */
  metRepeatedHour = false;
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
    const stamp = stampIn(value)?.groups;
    if (!stamp) return undefined;
    const { lateYear, year = lateYear, month = '', day, hour, minute, second = '0', half, zone } = stamp;
    const index = MONTHS.includes(month) ? MONTHS.indexOf(month) : Number(month) - 1;
    const hours = half ? (Number(hour) % 12) + (half.toUpperCase() === 'PM' ? 12 : 0) : Number(hour);
    const seconds = Number(second.replace(',', '.'));
    const dateIn = (given: number): number => Date.UTC(given, index, Number(day));
    const latest = new Date(this.written).getUTCFullYear();
    const sinceMidnight = (hours * 60 + Number(minute)) * 60_000 + Math.round(seconds * 1000);
    const inYear = Number(year ?? (dateIn(latest) + sinceMidnight > this.written + DAY ? latest - 1 : latest));
    // A year such as 0001 stands for a time that was never set.
    const exists = inYear >= 1970 && new Date(dateIn(inYear)).getUTCMonth() === index;
    if (!exists || hours > 24 || Number(minute) > 59 || seconds >= 61) return undefined;
    const wall = dateIn(inYear) + sinceMidnight;
    return wall - (zone ? offsetOf(zone) : this.#offsetAt(wall));
  }

  #offsetAt(wall: number): number {
    const zone = this.#zone;
    this.assumedUtc = !zone;
    const quarter = Math.floor(wall / QUARTER_HOUR);
    if (zone && quarter !== this.#known.quarter) {
      const at = (time: number): number => offsetOf(zone.format(time));
      const around = new Set([at(wall - DAY), at(wall + DAY)]);
      const fitting = [...around].filter((offset) => at(wall - offset) === offset);
      this.metRepeatedHour ||= fitting.length > 1;
      this.#known = { quarter, offset: fitting[0] ?? at(wall - DAY) };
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
  const span = Number(amount) * (UNITS[unit] ?? 0);
  return span >= 1 && span <= LONGEST_SPAN ? span : undefined;
}

/** One end of a query's range. */
export function momentOf(name: string, written: string, now: number): number {
  const text = written.trim().replace(/^\d{4}-\d\d-\d\d$/, '$& 00:00');
  const ago = text === 'now' ? 0 : spanOf(text.replace(/^(now)?-| ago$/g, ''));
  if (ago !== undefined) return Math.max(now - ago, 0);
  // What stands around a time, such as a zone that is not known here, would change its meaning.
  const isWhole = (stampIn(text)?.[0] ?? text).length === text.length;
  const moment = isWhole ? new Clock(undefined, now).read(text) : undefined;
  if (moment !== undefined) return moment;
  throw new UserError(
    `"${name}" must be a time such as ${showTime(now - (now % 1000))} (now), or an age such as 2h, not "${written}".`,
  );
}

export const showTime = (time: number): string => new Date(time).toISOString().replace('.000', '');
