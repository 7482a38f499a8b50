import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import type { Namespace } from '../sandbox/namespace.ts';
import { type Listener, listenInside } from './listener.ts';
import { type NetworkRules, Pass } from './pass.ts';

const byNamespace = new WeakMap<Namespace, Gateway>();

/** A workspace's way out of its own loopback: the proxy's port, and the passes of the commands that are running. */
export class Gateway {
  readonly #passes = new Map<string, Pass>();
  #listener: Promise<Listener> | undefined;
  #proxy: Promise<Server> | undefined;

  static of(namespace: Namespace): Gateway {
    const gateway = byNamespace.get(namespace) ?? new Gateway(namespace);
    byNamespace.set(namespace, gateway);
    return gateway;
  }

  private constructor(private readonly namespace: Namespace) {}

  /** Undefined if the port cannot be opened. Close the pass when its command has ended. */
  async admit(rules: NetworkRules, findPerl: () => string | undefined): Promise<Pass | undefined> {
    const earlier = this.#listener;
    if (!earlier || !(await earlier).isOpen()) {
      // Another command may have opened it again meanwhile.
      if (this.#listener === earlier) this.#listener = this.#listen(findPerl());
      if (!(await this.#listener)?.isOpen()) return undefined;
    }
    const pass = new Pass(rules);
    this.#passes.set(pass.token, pass);
    pass.signal.addEventListener('abort', () => this.#passes.delete(pass.token));
    return pass;
  }

  async #listen(perl: string | undefined): Promise<Listener> {
    const listener = await listenInside(this.namespace, perl, (socket) => this.#serve(socket));
    return listener.isOpen() || !perl ? listener : this.#listen(undefined);
  }

  /** The proxy's code is loaded for the first connection. */
  #serve(socket: Socket): void {
    socket.on('error', () => {}).unref();
    this.#proxy ??= import('./proxy.ts').then(({ createProxy }) => createProxy(this.namespace, this.#passes));
    this.#proxy.then(
      (proxy) => proxy.emit('connection', socket),
      () => socket.destroy(),
    );
  }
}
