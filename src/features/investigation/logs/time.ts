import { UserError } from '../../../protocol/errors.ts';

const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
const MONTH = `(?<month>${MONTHS.join('|')})`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?(?: ?(?<half>[AP]M|[ap]m)\b)?`;
/** Hours from UTC. CST, IST and BST each name several zones, and are left to the source's own. */
const NAMED_ZONES: Record<string, number> = {
  WET: 0,
  WEST: 1,
  CET: 1,
  CEST: 2,
  EET: 2,
  EEST: 3,
  MSK: 3,
  HKT: 8,
  SGT: 8,
  JST: 9,
  KST: 9,
  AEST: 10,
  AEDT: 11,
  NZST: 12,
  NZDT: 13,
  EDT: -4,
  EST: -5,
  CDT: -5,
  MDT: -6,
  MST: -7,
  PDT: -7,
  PST: -8,
};
const OFFSET = String.raw`(?:(?:UTC|GMT)[+-]\d\d?|[+-]\d\d)(?::?\d\d)?`;
const ZONE = String.raw`(?: ?(?<zone>${OFFSET}|Z|UTC|GMT|${Object.keys(NAMED_ZONES).join('|')})\b)?`;
const COMPACT_DATE = String.raw`(?<month>0[1-9]|1[0-2])(?<day>[0-3]\d)`;
const COMPACT_CLOCK = String.raw`(?<hour>[0-2]\d)(?<minute>[0-5]\d)(?<second>[0-5]\d(?:[.,]\d+)?)(?!\d)`;
/** 01/02/2024 could be either month, and is not read. */
const STAMPS = [
  // 2026-03-14 10:00:05
  String.raw`(?<year>\d{4})[-/.](?<month>\d\d)[-/.](?<day>\d\d)[T\s]${CLOCK}${ZONE}`,
  // Web servers: 14/Mar/2026:10:00:05
  String.raw`(?<day>\d\d?)[/ -]${MONTH}[/ -](?<year>\d{4})[: ]${CLOCK}${ZONE}`,
  // syslog and `date`: Mar 14 10:00:05
  String.raw`${MONTH} +(?<day>\d\d?),? (?:(?<year>\d{4}) )?${CLOCK}${ZONE}(?: (?<lateYear>20\d\d)(?![\w.-]))?`,
  // glog: I0314 10:00:05
  String.raw`^[IWEF](?<month>\d\d)(?<day>\d\d) ${CLOCK}`,
  // Android: 03-14 10:00:05.250
  String.raw`^(?<month>\d\d)-(?<day>\d\d) (?=[\d:]{8}\.\d{3})${CLOCK}${ZONE}`,
  // Spark: 26/03/14 10:00:05 INFO. Only its level tells it from a date that has the year last.
  String.raw`^(?<shortYear>\d\d)/(?<month>\d\d)/(?<day>\d\d) ${CLOCK}(?= +(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL) )`,
  // Hadoop and MySQL: 260314 100005, 260314 10:00:05
  String.raw`^(?<shortYear>\d\d)${COMPACT_DATE} +(?<hour>[0-2]?\d)(?<gap>:?)(?<minute>[0-5]\d)\k<gap>(?<second>[0-5]\d)(?= )`,
  // 20260314T100005Z, 20260314100005. Further into a line, it is likelier to be part of a name.
  String.raw`(?<=^\[?|^\[?[A-Z]+\]? )(?<year>20\d\d)${COMPACT_DATE}[T _-]?${COMPACT_CLOCK}${ZONE}`,
  // 20260314 10:00:05, 20260314-10:0:5:250
  String.raw`\b(?<year>20\d\d)${COMPACT_DATE}[T -](?<hour>\d\d?):(?<minute>\d\d?):(?<second>\d\d?(?:[.,]\d+)?)(?::(?<milliseconds>\d{1,3}))?${ZONE}`,
  // Db2: 2026-03-14-10.00.05.250000
  String.raw`(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)-(?<hour>\d\d)\.(?<minute>\d\d)\.(?<second>\d\d\.\d+)`,
].map((pattern) => new RegExp(pattern));

/** A count from 1970 in seconds, or in thousandths of those up to three times over. */
const EPOCH = String.raw`([12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?)(?=[\s\],;:|]|$)`;
/** Where such a number is a time by itself: first on its line, or in a record that starts with its own number. */
export const LEADING_EPOCH = new RegExp(String.raw`^(?:\[|- |\d{1,9} (?:\S+ ){0,4}?)?${EPOCH}`);
const ANY_EPOCH = new RegExp(String.raw`(?:^|[\s[])${EPOCH}`);
/** Left to `Date.parse`, but for the days that it would carry over into the next month. */
const ISO = /^2\d{3}-(?!02-(29|3)|(0[469]|11)-31)\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;
/** What comes further into a line than this is part of its message. */
export const HEAD_CHARS = 120;

const DAY = 86_400_000;
const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: DAY, w: 7 * DAY };
const LONGEST_SPAN = 36_600 * DAY;
const QUARTER_HOUR = 900_000;

export function findStamp(line: string): RegExpExecArray | undefined {
  const head = line.slice(0, HEAD_CHARS).replace(/[\u00a0\u202f]/g, ' ');
  let first: RegExpExecArray | undefined;
  for (const pattern of STAMPS) {
    const found = pattern.exec(head);
    if (found && found.index < (first?.index ?? Infinity)) first = found;
    if (first && first.index < 8) break;
  }
  return first;
}

function zoneOffset(zone: string): number {
  const [, sign, hours = NAMED_ZONES[zone] ?? 0, minutes = 0] = /([+-])(\d\d?):?(\d\d)?$/.exec(zone) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The time on the writer's clock, as if that showed UTC. With no year of its own, it is in the year up to `latest`. */
function wallTime(stamp: Record<string, string | undefined>, latest: number): number | undefined {
  const { year, lateYear, shortYear, month = '', day, hour, minute, second = '0', milliseconds = 0, half } = stamp;
  const monthIndex = MONTHS.includes(month) ? MONTHS.indexOf(month) : Number(month) - 1;
  const hours = half ? (Number(hour) % 12) + (half.toUpperCase() === 'PM' ? 12 : 0) : Number(hour);
  const seconds = Number(second.replace(',', '.'));
  if (hours > 24 || Number(minute) > 59 || seconds >= 61) return undefined;
  const sinceMidnight = (hours * 60 + Number(minute)) * 60_000 + Math.round(seconds * 1000) + Number(milliseconds);

  const dateIn = (given: number): number => Date.UTC(given, monthIndex, Number(day));
  const guessYear = (): number => {
    const last = new Date(latest + DAY).getUTCFullYear();
    return dateIn(last) + sinceMidnight > latest + DAY ? last - 1 : last;
  };
  const inYear = shortYear ? 2000 + Number(shortYear) : Number(year ?? lateYear ?? guessYear());
  // A year such as 0001 stands for a time that was never set.
  const exists = inYear >= 1970 && new Date(dateIn(inYear)).getUTCMonth() === monthIndex;
  return exists ? dateIn(inYear) + sinceMidnight : undefined;
}

/** Reads the times of one file, as milliseconds since 1970. */
export class Clock {
  /** Whether it has taken a time with no zone for UTC. */
  assumedUtc = false;
  /** Whether it has met a time with no year. */
  guessedYear = false;
  /** Whether it has taken the first of three pairs of digits for the year. */
  assumedYearFirst = false;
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
    if (/^(?!20\d{12}$)\d{9,}(\.\d+)?$/.test(value)) return fromEpoch(Number(value));
    const stamp = findStamp(value);
    if (!stamp?.groups) return this.#epochIn(value, LEADING_EPOCH);
    // Some lines give their time twice. A count from 1970 needs no guess about the year or the zone.
    const epoch = stamp.index > 10 ? this.#epochIn(value.slice(0, stamp.index), ANY_EPOCH) : undefined;
    if (epoch !== undefined && Math.abs((wallTime(stamp.groups, epoch) ?? 0) - epoch) < DAY) return epoch;

    const wall = wallTime(stamp.groups, this.written);
    if (wall === undefined) return undefined;
    const { year, lateYear, shortYear, zone } = stamp.groups;
    // A date that is still to come was not written year first.
    if (shortYear && wall > this.written + DAY) return undefined;
    this.assumedYearFirst ||= shortYear !== undefined;
    this.guessedYear ||= (year ?? lateYear ?? shortYear) === undefined;
    return wall - (zone ? zoneOffset(zone) : this.#offsetAt(wall));
  }

  /** A number that lies after the file's last change is no time. */
  #epochIn(text: string, pattern: RegExp): number | undefined {
    const time = fromEpoch(Number(pattern.exec(text.slice(0, HEAD_CHARS))?.[1]));
    return time !== undefined && time <= this.written + DAY ? time : undefined;
  }

  #offsetAt(wall: number): number {
    const zone = this.#zone;
    this.assumedUtc = !zone;
    const quarter = Math.floor(wall / QUARTER_HOUR);
    if (zone && quarter !== this.#known.quarter) {
      const at = (time: number): number => zoneOffset(zone.format(time));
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

export function parseSpan(text: string): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text.trim()) ?? [];
  const span = Number(amount) * (UNITS[unit] ?? 0);
  return span >= 1 && span <= LONGEST_SPAN ? span : undefined;
}

/** One end of a query's range. */
export function parseMoment(name: string, written: string, now: number): number {
  const text = written.trim().replace(/^\d{4}-\d\d-\d\d$/, '$& 00:00');
  const ago = text === 'now' ? 0 : parseSpan(text.replace(/^(now)?-| ago$/g, ''));
  if (ago !== undefined) return Math.max(now - ago, 0);
  // What stands around a time, such as a zone that is not known here, would change its meaning.
  const isWhole = (findStamp(text)?.[0] ?? LEADING_EPOCH.exec(text)?.[0] ?? text).length === text.length;
  const moment = isWhole ? new Clock(undefined, now).read(text) : undefined;
  if (moment !== undefined) return moment;
  throw new UserError(
    `"${name}" must be a time such as ${showTime(now - (now % 1000))} (now), or an age such as 2h, not "${written}".`,
  );
}

export const showTime = (time: number): string => new Date(time).toISOString().replace('.000', '');
