import type { WebSocket } from 'ws';
import type { App } from '../app/types.ts';
import { TopicsFeed } from '../app/watch/topics.ts';
import { Watch } from '../app/watch/watch.ts';
import { type Frame, HEARTBEAT_MS, type Topic } from '../protocol/api/stream.ts';
import { subscription } from '../protocol/api/subscription.ts';

const BATCH_MS = 60;
/** For a moment after a command, whoever gave it is watching for its effect. */
const HURRY = { batchMs: 5, forMs: 60 };
/** A holder's death and a device's revocation raise no event. */
const POLL_MS = 1000;
const MOST_TOPICS = 2000;
/** A reader with this much unread gets nothing more, and is dropped if it stays so. */
const BACKLOG_BYTES = 1024 * 1024;
const STALL_MS = 10_000;

/** One open page. After each frame its watch is paused, until the batch's time is over and the socket has room. */
class Connection {
  readonly #feed: TopicsFeed;
  readonly #watch: Watch<Frame>;
  readonly #poller: NodeJS.Timeout;
  #pause: NodeJS.Timeout | undefined;
  #hurriedUntil = 0;
  #sentAt = Date.now();
  /** Since when its backlog has not shrunk. */
  #stalled: { at: number; bytes: number } | undefined;

  constructor(
    app: App,
    private readonly socket: WebSocket,
    isAllowed: () => boolean,
  ) {
    this.#feed = new TopicsFeed(app);
    this.#watch = new Watch(app, this.#feed, (frame) => this.#send(frame));
    this.#watch.closed.catch((error) => {
      app.onError(error, 'The live stream dropped a reader');
      socket.close(1011);
    });
    this.#poller = setInterval(() => (isAllowed() ? this.#watch.refresh() : this.close()), POLL_MS);
    socket.on('message', (data) => this.#subscribe(String(data)));
    this.#watch.resume();
  }

  hurry(): void {
    this.#hurriedUntil = performance.now() + HURRY.forMs;
    this.#resumeIn(0);
  }

  close(): void {
    clearInterval(this.#poller);
    clearTimeout(this.#pause);
    this.#watch.close();
    this.socket.terminate();
  }

  #subscribe(message: string): void {
    try {
      const { watch = {}, unwatch = [] } = subscription.parse(JSON.parse(message));
      for (const name of unwatch) this.#feed.remove(name);
      for (const [name, cursor] of Object.entries(watch) as [Topic, number][]) this.#feed.add(name, cursor);
      if (this.#feed.size > MOST_TOPICS) throw new RangeError();
      this.#watch.refresh();
    } catch {
      this.#watch.close();
      this.socket.close(
        1008,
        `Send {"watch": {TOPIC: CURSOR}, "unwatch": [TOPIC]}, for at most ${MOST_TOPICS} topics.`,
      );
    }
  }

  #send(frame: Frame): void {
    if (frame.updates.length || Date.now() - this.#sentAt >= HEARTBEAT_MS) {
      this.#sentAt = Date.now();
      this.socket.send(JSON.stringify(frame));
    }
    // A page's first subscription is answered at once.
    if (!this.#feed.size) return;
    this.#watch.pause();
    this.#resumeIn(performance.now() < this.#hurriedUntil ? HURRY.batchMs : BATCH_MS);
  }

  #resumeIn(ms: number): void {
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => this.#resumeIfRoom(), ms);
  }

  #resumeIfRoom(): void {
    const bytes = this.socket.bufferedAmount;
    if (bytes < BACKLOG_BYTES) {
      this.#stalled = undefined;
      this.#watch.resume();
      return;
    }
    if (!this.#stalled || bytes < this.#stalled.bytes) this.#stalled = { at: Date.now(), bytes };
    if (Date.now() - this.#stalled.at > STALL_MS) this.close();
    else this.#resumeIn(BATCH_MS);
  }
}

/** The open sockets of `/api/stream`. */
export class Sockets {
  readonly #connections = new Set<Connection>();

  constructor(private readonly app: App) {
    app.store.watch();
  }

  add(socket: WebSocket, isAllowed: () => boolean): void {
    const connection = new Connection(this.app, socket, isAllowed);
    this.#connections.add(connection);
    socket.on('close', () => {
      connection.close();
      this.#connections.delete(connection);
    });
  }

  /** Sends frames more often for a moment. */
  hurry(): void {
    for (const connection of this.#connections) connection.hurry();
  }

  close(): void {
    for (const connection of this.#connections) connection.close();
    this.#connections.clear();
  }
}
