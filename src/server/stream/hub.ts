import type { WebSocket } from 'ws';
import * as z from 'zod/mini';
import type { App } from '../../app/types.ts';
import { type Frame, HEARTBEAT_MS, type Topic } from '../../protocol/api/stream.ts';
import { type Feed, openFeed } from './feeds.ts';

const BATCH_MS = 60;
/** For a moment after a command, whoever gave it is watching for its effect. */
const HURRY = { batchMs: 5, forMs: 60 };
/** A holder's death and a device's revocation raise no event. */
const LOOK_MS = 1000;
const MOST_TOPICS = 2000;
/** A reader with this much unread gets nothing more, and is dropped if it stays so. */
const BACKLOG_BYTES = 1024 * 1024;
const STALL_MS = 10_000;

const topic = z.custom<Topic>((value) => typeof value === 'string' && /^(home|(tree|record):.{1,64})$/.test(value));
const subscription = z.strictObject({
  watch: z.optional(z.record(topic, z.int().check(z.gte(0)))),
  unwatch: z.optional(z.array(topic)),
});

interface Reader {
  socket: WebSocket;
  feeds: Map<Topic, Feed>;
  isAllowed(): boolean;
  sentAt: number;
  /** Since when its backlog has not shrunk. */
  stalled?: { at: number; bytes: number };
}

/** Sends each open page what has changed in the topics that it watches, in batches. */
export class Hub {
  readonly #readers = new Set<Reader>();
  readonly #looker = setInterval(() => this.#look(), LOOK_MS);
  #due: NodeJS.Timeout | undefined;
  #pumpedAt = 0;
  #hurriedUntil = 0;

  constructor(private readonly app: App) {
    app.store.on('commit', this.#schedule).on('foreign', this.#schedule).watch();
    app.onDelta((agentId) => {
      if (this.#due) return;
      for (const { feeds } of this.#readers) if (feeds.has(`record:${agentId}`)) this.#schedule();
    });
  }

  add(socket: WebSocket, isAllowed: () => boolean): void {
    const reader: Reader = { socket, feeds: new Map(), isAllowed, sentAt: Date.now() };
    this.#readers.add(reader);
    socket.on('close', () => this.#readers.delete(reader));
    socket.on('message', (data) => {
      try {
        this.#subscribe(reader, String(data));
      } catch {
        socket.close(1008, `Send {"watch": {TOPIC: CURSOR}, "unwatch": [TOPIC]}, for at most ${MOST_TOPICS} topics.`);
      }
    });
  }

  hurry(): void {
    this.#hurriedUntil = performance.now() + HURRY.forMs;
    clearTimeout(this.#due);
    this.#due = undefined;
    this.#schedule();
  }

  close(): void {
    clearInterval(this.#looker);
    clearTimeout(this.#due);
    for (const { socket } of this.#readers) socket.terminate();
    this.#readers.clear();
  }

  #subscribe({ feeds }: Reader, message: string): void {
    const { watch = {}, unwatch = [] } = subscription.parse(JSON.parse(message));
    for (const name of unwatch) feeds.delete(name);
    for (const [name, cursor] of Object.entries(watch) as [Topic, number][]) {
      feeds.set(name, openFeed(this.app, name, cursor, this.#schedule));
    }
    if (feeds.size > MOST_TOPICS) throw new RangeError();
    this.#schedule();
  }

  #schedule = (): void => {
    if (this.#due || !this.#readers.size) return;
    const now = performance.now();
    const gap = now < this.#hurriedUntil ? HURRY.batchMs : BATCH_MS;
    this.#due = setTimeout(this.#pump, Math.max(0, this.#pumpedAt + gap - now));
  };

  #look(): void {
    for (const { socket, isAllowed } of this.#readers) if (!isAllowed()) socket.terminate();
    this.#schedule();
  }

  #pump = (): void => {
    this.#due = undefined;
    this.app.store.db.snapshot((change) => {
      for (const reader of this.#readers) {
        try {
          if (this.#keepsUp(reader)) this.#send(reader, change);
        } catch (error) {
          this.app.onError(error, 'The live stream dropped a reader');
          reader.socket.close(1011);
        }
      }
    });
    this.#pumpedAt = performance.now();
  };

  #keepsUp(reader: Reader): boolean {
    const { bufferedAmount: bytes, readyState, OPEN } = reader.socket;
    if (bytes < BACKLOG_BYTES) {
      reader.stalled = undefined;
      return readyState === OPEN;
    }
    if (!reader.stalled || bytes < reader.stalled.bytes) reader.stalled = { at: Date.now(), bytes };
    if (Date.now() - reader.stalled.at > STALL_MS) reader.socket.terminate();
    return false;
  }

  #send(reader: Reader, change: number): void {
    const updates = [...reader.feeds.values()].flatMap((feed) => feed(change) ?? []);
    if (!updates.length && Date.now() - reader.sentAt < HEARTBEAT_MS) return;
    reader.sentAt = Date.now();
    reader.socket.send(JSON.stringify({ change, updates } satisfies Frame));
  }
}
