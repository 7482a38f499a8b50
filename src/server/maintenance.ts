import { unwatchFile, watchFile } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sweep } from '../app/sweep.ts';
import { sweepCopies } from '../app/sweep-copies.ts';
import type { App } from '../app/types.ts';
import { globalFile } from '../settings/home.ts';
import { SearchIndex } from '../store/search.ts';
import { DAY_MS } from '../time/day.ts';
import { startChore } from '../tools/chores.ts';
import { indexBatch } from '../traces/indexer.ts';

const SWEEP_AFTER_MS = 5000;
/** A timer stands still while the computer sleeps, so the time of the next sweep is read from the clock this often. */
const CLOCK_POLL_MS = 60_000;
const INDEX_AFTER_MS = 2000;
const INDEX_PAUSE_MS = 10;

/** What a server does in its spare time: it keeps the search index up to date, and sweeps. */
export class Maintenance {
  readonly index: SearchIndex;
  readonly #closed = new AbortController();
  #indexing = false;
  #sweeping: AbortController | undefined;
  #nextSweep: NodeJS.Timeout | undefined;

  constructor(private readonly app: App) {
    this.index = new SearchIndex(app.home);
    app.store.on('commit', this.#indexSoon).on('foreign', this.#indexSoon);
    // `coppice config set` and an editor save the setting behind the server's back.
    watchFile(globalFile(app.home), { interval: 1000, persistent: false }, this.sweepSoon);
    this.#indexSoon();
    this.sweepSoon();
  }

  #report = (what: string) => (error: unknown) => {
    if (!this.#closed.signal.aborted) this.app.onError(error, `${what} failed, and will be tried again`);
  };

  #indexSoon = (): void => {
    if (this.#indexing) return;
    this.#indexing = true;
    const catchUp = async (): Promise<void> => {
      const { signal } = this.#closed;
      await sleep(INDEX_AFTER_MS, undefined, { signal });
      while (indexBatch(this.app.store, this.index)) await sleep(INDEX_PAUSE_MS, undefined, { signal });
    };
    catchUp()
      .catch(this.#report('Indexing'))
      .finally(() => {
        this.#indexing = false;
      });
  };

  /** The pause lets a user take back a wrong choice. A sweep that is under way ends at once. */
  sweepSoon = (): void => {
    this.#sweeping?.abort();
    this.#sweepAt(Date.now() + SWEEP_AFTER_MS);
  };

  #sweepAt(time: number): void {
    clearTimeout(this.#nextSweep);
    const left = time - Date.now();
    if (left > 0) {
      this.#nextSweep = setTimeout(() => this.#sweepAt(time), Math.min(left, CLOCK_POLL_MS));
      return;
    }
    this.#sweepAt(Date.now() + DAY_MS);
    this.#sweeping?.abort();
    this.#sweeping = new AbortController();
    const { signal } = this.#sweeping;
    sweep(this.app, this.index, signal).catch((error) => signal.aborted || this.#report('The sweep')(error));
    startChore(() => sweepCopies(this.app).catch(this.#report('The sweep of copies')));
  }

  close(): void {
    this.#closed.abort();
    this.#sweeping?.abort();
    clearTimeout(this.#nextSweep);
    unwatchFile(globalFile(this.app.home), this.sweepSoon);
    this.app.store.off('commit', this.#indexSoon).off('foreign', this.#indexSoon);
    this.index.close();
  }
}
