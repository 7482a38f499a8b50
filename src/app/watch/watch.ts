import { deferred } from '../../protocol/deferred.ts';
import type { Commit } from '../../store/store.ts';
import type { App } from '../types.ts';

/** Reads one part of the home from a cursor. It queues nothing, so its reader can be slow and still miss no entry. */
export interface Feed<Update> {
  /** What has changed since the last read, if anything. `commit` is the one that has just been made, where known. */
  read(commit?: Commit): Update | undefined;
  /** Whether the last read left entries for the next. */
  behind: boolean;
  /** Hears that an agent's draft has grown, and returns whether it follows that agent. */
  draftGrew?(agentId: string): boolean;
}

/**
 * The one live stream, under the socket, `--json`, the library and the terminal. It hands `send` each update of a feed,
 * as soon as a commit of any process or a growing draft makes one.
 *
 * A watch is flowing, paused or closed. It begins paused. A reader that cannot keep up pauses it, and on `resume` gets
 * what it has missed from the store.
 */
export class Watch<Update> {
  readonly #closed = deferred();
  /** Resolves once the watch is closed. Rejects if the feed or `send` threw, which closes it too. */
  readonly closed: Promise<void> = this.#closed.promise;
  readonly #stopDrafts: (() => void) | undefined;
  #state: 'flowing' | 'paused' | 'closed' = 'paused';
  /** Whether the feed may have something that has not been read. */
  #stale = true;
  #ending = false;
  #draftsDue: NodeJS.Immediate | undefined;

  constructor(
    private readonly app: Pick<App, 'store' | 'onDelta'>,
    private readonly feed: Feed<Update>,
    private readonly send: (update: Update) => void,
  ) {
    this.closed.catch(() => {}); // A reader may look for the error only when it ends the watch.
    app.store.on('commit', this.refresh).on('foreign', this.refresh);
    this.#stopDrafts = feed.draftGrew && app.onDelta(this.#onDelta);
  }

  /** Reads the feed now, or on `resume`. Call it for a change that raises no event. */
  refresh = (commit?: Commit): void => {
    this.#stale = true;
    this.#flow(commit);
  };

  pause(): void {
    if (this.#state === 'flowing') this.#state = 'paused';
  }

  resume(): void {
    if (this.#state === 'paused') this.#state = 'flowing';
    this.#flow();
  }

  /** Closes the watch once the reader has all that is committed. */
  end(): Promise<void> {
    this.#ending = true;
    this.refresh();
    return this.closed;
  }

  close(): void {
    this.#state = 'closed';
    this.app.store.off('commit', this.refresh).off('foreign', this.refresh);
    this.#stopDrafts?.();
    clearImmediate(this.#draftsDue);
    this.#closed.resolve();
  }

  /** A read commits what is open, so drafts wait for the end of the tick, when that has happened anyway. */
  #onDelta = (agentId: string): void => {
    if (!this.feed.draftGrew?.(agentId)) return;
    this.#draftsDue ??= setImmediate(() => {
      this.#draftsDue = undefined;
      this.refresh();
    });
  };

  #flow(commit?: Commit): void {
    try {
      while (this.#state === 'flowing' && this.#stale) {
        const update = this.feed.read(commit);
        this.#stale = this.feed.behind;
        if (update) this.send(update);
      }
      if (this.#ending && !this.#stale) this.close();
    } catch (error) {
      // This may be inside a commit, which one reader's failure must not break.
      this.#closed.reject(error);
      this.close();
    }
  }
}
