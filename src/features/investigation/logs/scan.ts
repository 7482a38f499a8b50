import { clip } from '../../../protocol/format.ts';
import { awakeNow } from '../../../time/awake.ts';
import { withCpuTimeout } from '../../../tools/cpu-timeout.ts';
import { fieldNames, fieldText, type LogEntry, parseEntry, parseNumber } from './entry.ts';
import type { Query } from './query.ts';
import { type Clock, showTime } from './time.ts';
import { Counts, Entries, type View } from './views.ts';

const DEADLINE_MINUTES = 5;
const ENTRIES_FOR_FIELDS = 200;
const FIELDS_NAMED = 60;

/** One query's pass over entries, from any source. */
export class Scan {
  readonly notes = new Set<string>();
  readonly #deadline = awakeNow() + DEADLINE_MINUTES * 60_000;
  readonly #view: View;
  readonly #fields = new Set<string>();
  readonly #unseen: Set<string>;
  readonly #sampled = new Map<string, number>();
  readonly #skipped = new Map<string, { count: number; example: string }>();
  #read = 0;
  #matched = 0;
  #first = Infinity;
  #last = -Infinity;
  /** The times of the entries that only the range kept out. */
  readonly #outside = { first: Infinity, last: -Infinity };

  constructor(
    readonly query: Query,
    private readonly sources: string[],
  ) {
    const { groupBy, every, stat, where, limit = 40 } = query;
    this.#view = groupBy.length || every || stat ? new Counts(query) : new Entries(limit, sources.length > 1);
    this.#unseen = new Set([...groupBy, ...where.map(({ field }) => field), ...(stat ? [stat] : [])]);
  }

  /** Whether to stop reading, which the answer then says. */
  outOfTime(): boolean {
    const over = awakeNow() > this.#deadline;
    if (over) this.notes.add(`Sampled: reading stopped after ${DEADLINE_MINUTES} minutes. Query fewer files.`);
    return over;
  }

  batch(work: () => void): void {
    withCpuTimeout(work, 'A regular expression in the query takes too long. Simplify it.');
  }

  /** `known` is what a log server says about the entry. */
  add(source: string, text: string, clock: Clock, known?: { time: number; labels: object }): void {
    const { from, to, every, filter, where, groupBy, stat } = this.query;
    this.#read++;
    if (filter && !filter.test(text)) return;
    const entry = parseEntry(text, clock);
    if (known) Object.assign(entry, { time: known.time, fields: { ...entry.fields, ...known.labels } });
    const { time } = entry;
    if (entry.broken) this.#skip('are not whole JSON objects, and were read as plain text', text);
    if (time === undefined && (from ?? to ?? every) !== undefined) {
      this.#skip('have no readable time: left out', text);
      return;
    }
    if (time !== undefined && (time < (from ?? -Infinity) || time >= (to ?? Infinity))) {
      this.#outside.first = Math.min(this.#outside.first, time);
      this.#outside.last = Math.max(this.#outside.last, time);
      return;
    }
    this.#learnFields(source, entry);

    const get = (name: string): string | undefined =>
      name === 'source' ? source : fieldText(entry, name.replace(/^\./, ''));
    for (const field of this.#unseen) if (get(field) !== undefined) this.#unseen.delete(field);
    for (const { field, operator, holds } of where) {
      const actual = get(field);
      const verdict = actual === undefined ? operator.startsWith('!') : holds(actual);
      if (verdict === undefined) this.#skip(`have a ${field} that is not a number: left out`, actual ?? '');
      if (!verdict) return;
    }
    const written = stat && get(stat);
    const value = written ? parseNumber(written) : undefined;
    if (written && value === undefined) this.#skip(`have a ${stat} that is not a number: only counted`, written);
    this.#matched++;
    this.#first = Math.min(this.#first, time ?? Infinity);
    this.#last = Math.max(this.#last, time ?? -Infinity);
    this.#view.add({ source, text, time, value, group: groupBy.map((name) => get(name)?.slice(0, 400) ?? '-') });
  }

  #learnFields(source: string, { fields }: LogEntry): void {
    const sampled = this.#sampled.get(source) ?? 0;
    if (sampled >= ENTRIES_FOR_FIELDS) return;
    this.#sampled.set(source, sampled + 1);
    for (const name of fieldNames(fields)) if (this.#fields.size < FIELDS_NAMED) this.#fields.add(clip(name, 60));
  }

  #skip(why: string, example: string): void {
    const known = this.#skipped.get(why);
    if (known) known.count++;
    else this.#skipped.set(why, { count: 1, example: clip(example, 100) });
  }

  answer(): string {
    const { notes } = this;
    const body = this.#view.show(notes);
    for (const [why, { count, example }] of this.#skipped) notes.add(`${count} entries ${why}. One is: ${example}`);
    const unseen = this.#sampled.size ? [...this.#unseen] : [];
    if (unseen.length)
      notes.add(`No entry${this.query.filter ? ' that passes the filter' : ''} has the field ${unseen.join(' or ')}.`);
    const { first, last } = this.#outside;
    if (!this.#matched && first <= last)
      notes.add(`Outside the range, entries run from ${showTime(first)} to ${showTime(last)}.`);
    const listsFields = this.#view instanceof Entries || unseen.length > 0 || this.#matched === 0;
    if (listsFields && this.#fields.size) notes.add(`Fields: ${[...this.#fields].join(', ')}`);
    const span = this.#first <= this.#last ? `, from ${showTime(this.#first)} to ${showTime(this.#last)}` : '';
    const head = `${this.#matched} of ${this.#read} entries in ${this.sources.join(', ')} match${span}.`;
    return [head, ...body, ...[...notes].slice(0, 20).map((note) => `[${note}]`)].join('\n');
  }
}
