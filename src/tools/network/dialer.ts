import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { type Deferred, deferred } from '../../protocol/deferred.ts';
import { UserError } from '../../protocol/errors.ts';
import { startHelper, stopHelper, unrefHelper } from './helper.ts';

const IDLE_MS = 30_000;

/** A paused socket reads nothing, so what a server says first is left for Coppice. */
const DIAL = `
process.on('disconnect', () => process.exit());
process.on('message', ({ id, host, port }) => {
  const socket = net.connect({ host, port }, () => process.send({ id }, socket)).pause();
  socket.on('error', () => process.send({ id }));
});`;

/** Connects to ports in a workspace's own loopback. Its helper runs only while connections are being made. */
export class Dialer {
  readonly #calls = new Map<number, Deferred<Socket | undefined>>();
  #count = 0;
  #helper: ChildProcess | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(private readonly entrance: string[]) {}

  async connect(host: string, port: number): Promise<Socket> {
    const id = ++this.#count;
    const call = deferred<Socket | undefined>();
    this.#calls.set(id, call);
    this.#helper ??= this.#start();
    this.#helper.send({ id, host, port });
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => this.close(), IDLE_MS).unref();
    const socket = await call.promise;
    this.#calls.delete(id);
    if (!socket) throw new UserError(`nothing in the workspace answers on port ${port}`);
    return socket;
  }

  #start(): ChildProcess {
    const helper = startHelper(this.entrance, DIAL);
    helper.on('message', ({ id }: { id: number }, socket: Socket | undefined) => {
      const call = this.#calls.get(id);
      if (call) call.resolve(socket);
      else socket?.destroy();
    });
    const ended = (): void => {
      if (this.#helper === helper) this.close();
    };
    unrefHelper(helper.on('disconnect', ended).on('error', ended));
    return helper;
  }

  /** Connections that have been made stay open. */
  close(): void {
    clearTimeout(this.#idle);
    if (this.#helper) stopHelper(this.#helper);
    this.#helper = undefined;
    for (const call of this.#calls.values()) call.resolve(undefined);
  }
}
