import type { Entry, EntryOf, Facts } from './record.ts';

/**
 * Counts what one run does, for the line that ends it in the terminal and in the browser. An ending's own facts are its
 * task's, and run on over a stop or a failure. Give it each entry from the run's start.
 */
export class RunCounter {
  #toolCalls = 0;
  #commands = 0;
  /** The files that the run's ending will name although they were changed before it. */
  readonly #carried: Set<string>;

  /** `previous` ended the run before. */
  constructor(previous?: EntryOf<'ending'>) {
    this.#carried = new Set(previous?.state === 'completed' ? [] : previous?.facts.filesChanged);
  }

  add(entry: Entry): void {
    if (entry.kind === 'call') this.#toolCalls++;
    if (entry.kind !== 'result') return;
    if (entry.ran && !entry.hook) this.#commands++;
    for (const path of entry.merged ?? [entry.changed ?? '']) this.#carried.delete(path);
  }

  factsAt({ facts }: EntryOf<'ending'>): Facts {
    const filesChanged = facts.filesChanged.filter((path) => !this.#carried.has(path));
    return { ...facts, toolCalls: this.#toolCalls, commands: this.#commands, filesChanged };
  }
}
