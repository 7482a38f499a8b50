// The two answers to a query. Each keeps a bounded amount, however much it is given.
import { clip } from '../../../protocol/format.ts';
import type { Query } from './query.ts';
import { showTime } from './time.ts';

export interface Match {
  source: string;
  text: string;
  time: number | undefined;
  group: string[];
  value: number | undefined;
}

export interface View {
  add(match: Match): void;
  show(notes: Set<string>): string[];
}

const ANSWER_CHARS = 40_000;
const ENTRY_CHARS = 4000;
const MAX_ROWS = 2000;
const SAMPLE = 4096;

/** A slice of a string keeps the whole of it alive, here a chunk of the file. */
const copied = (text: string): string => Buffer.from(text).toString();

/** The earliest and the latest entries. */
export class Entries implements View {
  #kept: Match[] = [];
  #count = 0;

  constructor(
    private readonly limit: number,
    private readonly named: boolean,
  ) {}

  add(match: Match): void {
    this.#count++;
    match.text = copied(match.text.slice(0, ENTRY_CHARS + 1));
    if (this.#kept.push(match) >= this.limit + 200) this.#trim();
  }

  #trim(): void {
    this.#kept.sort((a, b) => (a.time ?? 0) - (b.time ?? 0));
    this.#kept.splice(Math.floor(this.limit / 2), Math.max(0, this.#kept.length - this.limit));
  }

  show(notes: Set<string>): string[] {
    this.#trim();
    const chars = Math.min(ENTRY_CHARS, Math.floor(ANSWER_CHARS / this.#kept.length));
    const lines = this.#kept.map(({ source, text }) => {
      const shown = text.length > chars ? `${text.slice(0, chars).toWellFormed()}…` : text;
      return this.named ? `${source}: ${shown}` : shown;
    });
    const missing = this.#count - lines.length;
    if (missing === 0) return lines;
    notes.add(
      `Sampled: these are the earliest and latest ${lines.length} of ${this.#count}. Narrow, or count instead.`,
    );
    return lines.toSpliced(Math.floor(this.limit / 2), 0, `… ${missing} more …`);
  }
}

class Row {
  count = 0;
  first = Infinity;
  last = -Infinity;
  values = 0;
  #sum = 0;
  #max = -Infinity;
  #seed = 1;
  readonly #sample: number[] = [];

  constructor(
    readonly start: number,
    readonly group: string[],
  ) {}

  add({ time, value }: Match): void {
    this.count++;
    this.first = Math.min(this.first, time ?? Infinity);
    this.last = Math.max(this.last, time ?? -Infinity);
    if (value === undefined) return;
    this.#sum += value;
    this.#max = Math.max(this.#max, value);
    // A seeded reservoir, so that the same query gives the same answer.
    this.#seed = (this.#seed * 48_271) % 2_147_483_647;
    const slot = ++this.values <= SAMPLE ? this.values - 1 : this.#seed % this.values;
    if (slot < SAMPLE) this.#sample[slot] = value;
  }

  /** Percentiles are by nearest rank. */
  stats(): string[] {
    const sorted = Float64Array.from(this.#sample).sort();
    const at = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1] ?? 0;
    const mean = this.#sum / this.values;
    const rounded = Math.abs(mean) < 10 ? mean.toPrecision(3) : mean.toFixed(1);
    return [rounded, at(0.5), at(0.95), this.#max].map((value) => (this.values ? String(Number(value)) : '-'));
  }
}

/** Counts and statistics, by group and over time. */
export class Counts implements View {
  readonly #rows = new Map<string, Row>();
  #overflow = 0;

  constructor(private readonly query: Query) {}

  add(match: Match): void {
    const { every } = this.query;
    const start = every ? Math.floor((match.time ?? 0) / every) * every : 0;
    const key = `${start}\0${match.group.join('\0')}`;
    let row = this.#rows.get(key);
    if (!row && this.#rows.size < MAX_ROWS) {
      row = new Row(start, match.group.map(copied));
      this.#rows.set(copied(key), row);
    }
    if (row) row.add(match);
    else this.#overflow++;
  }

  show(notes: Set<string>): string[] {
    const { every, groupBy, stat, limit = every ? 500 : 50 } = this.query;
    const rows = [...this.#rows.values()].sort((a, b) => a.start - b.start || b.count - a.count);
    const time = (value: number): string => (Number.isFinite(value) ? showTime(value) : '-');
    const cells = (row: Row): unknown[] => [
      ...(every ? [time(row.start)] : []),
      ...row.group.map((value) => clip(value, 200)),
      row.count,
      ...(stat ? row.stats() : []),
      ...(every ? [] : [time(row.first), time(row.last)]),
    ];
    let room = ANSWER_CHARS;
    const lines = rows.slice(0, limit).flatMap((row) => {
      const line = cells(row).join('\t');
      room -= line.length;
      return room > 0 ? line : [];
    });
    const fix = `Narrow the query${every ? ', or use a longer "every"' : ''}.`;
    if (this.#overflow) {
      notes.add(`Sampled: only the first ${MAX_ROWS} rows met were counted; ${this.#overflow} entries are in others.`);
    }
    if (lines.length < rows.length) {
      notes.add(`These are the ${every ? 'earliest' : 'largest'} ${lines.length} of ${rows.length} rows. ${fix}`);
    }
    if (rows.slice(0, lines.length).some(({ values }) => values > SAMPLE)) {
      notes.add(`Sampled: p50 and p95 come from ${SAMPLE} values in each larger row. The other figures are exact.`);
    }
    const head = [every && 'time', ...groupBy, 'count', stat && 'avg\tp50\tp95\tmax', !every && 'first\tlast'];
    return lines.length ? [head.filter(Boolean).join('\t'), ...lines] : [];
  }
}
