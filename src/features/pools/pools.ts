import { enterCheckout, setUpCheckout } from '../../feature-kit/run-checkout.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Settings } from '../../protocol/settings.ts';
import type { WorkerInfo } from '../../protocol/workers.ts';
import type { RunHandle, Wait } from '../../runtime/index.ts';
import { scratchOfChat } from '../../settings/home.ts';
import type { GitEnvironment } from '../../tools/checkout/git.ts';
import { findOrigin } from '../../tools/checkout/origin.ts';
import type { Checkout } from '../../tools/checkout/types.ts';
import { Cluster } from './cluster.ts';
import { Lost, listenForWorkers, type WorkerListener } from './link.ts';
import { place } from './placement.ts';
import { type Home, WorkerSession } from './worker-session.ts';
import { remoteWorkspace } from './workspace.ts';

const MOVED =
  'Your workspace has been made again on a worker, with your files as your last finished call left them. What git ignores, $TMPDIR, your git commits and background commands did not come along.';

/** The runs that share one checkout in a pool, and so one worker. */
interface CheckoutUsers {
  home: Home;
  pool: string;
  runs: Set<RunHandle>;
  session?: WorkerSession;
  placing?: Promise<void>;
}

/** Opens each thing once, and again after a failure. */
function shared<Value>(open: Map<string, Promise<Value>>, key: string, make: () => Promise<Value>): Promise<Value> {
  const value = open.get(key) ?? make();
  open.set(key, value);
  value.catch(() => open.delete(key));
  return value;
}

/** Puts sub-agents' checkouts on workers, and moves them on when a worker is lost. */
export class TemporalPools {
  readonly #clusters = new Map<string, Promise<Cluster>>();
  readonly #listeners = new Map<string, Promise<WorkerListener>>();
  readonly #usersByCheckout = new Map<string, CheckoutUsers>();

  constructor(
    private readonly environment: GitEnvironment,
    private readonly sdk: () => NodeJS.Require,
  ) {}

  #cluster(settings: Settings): Promise<Cluster> {
    const address = settings.get('workers.temporal');
    if (!address) throw new UserError('A pool needs Temporal. Set workers.temporal to its address.');
    return shared(this.#clusters, address, () => Cluster.connect(this.sdk(), address, this.environment.env));
  }

  #listener(settings: Settings): Promise<WorkerListener> {
    const [host, port = 0] = [settings.get('workers.host'), settings.get('workers.port')];
    return shared(this.#listeners, `${host} ${port}`, () => listenForWorkers(host, port));
  }

  async workers(settings: Settings): Promise<WorkerInfo[]> {
    return (await this.#cluster(settings)).workers();
  }

  async check(folder: string, settings: Settings): Promise<void> {
    const readOnly = (['permissions', 'subagents.access'] as const).find((key) => settings.get(key) === 'read-only');
    if (readOnly) {
      throw new UserError(
        `A pool needs private checkouts, which ${readOnly}=read-only rules out. Change that, or leave out the pool.`,
      );
    }
    await findOrigin(this.environment, folder, settings.trusted);
    await this.workers(settings);
  }

  /** Opens the run's checkout, waits for a worker, and gives the run its workspace there. */
  enter(run: RunHandle, pool: string): Promise<void> {
    return enterCheckout(run, (checkout) => this.#relocate(run, pool, checkout));
  }

  /** Returns whether the worker's copy is new. */
  async #relocate(run: RunHandle, pool: string, checkout: Checkout): Promise<boolean> {
    const { chat, agent } = run;
    const key = `${checkout.ref} ${pool}`;
    const home: Home = {
      host: this.environment,
      checkout,
      scratch: scratchOfChat(this.environment.home, agent.chatId),
      merges: () => chat.store.checkouts.merges(agent.chatId),
      isOurs: () => !chat.isHalted,
      tell: (text) => {
        for (const each of users.runs) chat.post(each.agent.id, { from: 'runtime', text });
      },
    };
    const users: CheckoutUsers = this.#usersByCheckout.get(key) ?? { home, pool, runs: new Set<RunHandle>() };
    this.#usersByCheckout.set(key, users);
    users.runs.add(run);
    run.ended.then(() => {
      users.runs.delete(run);
      if (users.runs.size > 0) return;
      this.#usersByCheckout.delete(key);
      users.session?.link.close();
    });
    // A run that is taken up again has been on a worker before.
    const hasMoved = Boolean(agent.worker?.name);
    run.update({ worker: { pool, name: users.session?.worker.name } });
    const workspace = remoteWorkspace(users.home, run, {
      leftBehind: () => users.session?.leftBehind,
      session: async () => {
        if (await this.#ensure(users, run)) {
          home.tell(MOVED);
          await setUpCheckout(run);
        }
        if (!users.session) throw new Lost('It has no worker.');
        return users.session;
      },
    });
    run.setWorkspace(workspace);
    const isNew = await this.#ensure(users, run);
    if (isNew && hasMoved) chat.post(agent.id, { from: 'runtime', text: MOVED });
    return isNew;
  }

  /** Waits until the checkout has a worker. Returns whether this very call got it one. */
  async #ensure(users: CheckoutUsers, run: RunHandle): Promise<boolean> {
    const wait: Wait = { reason: 'worker', detail: `Waiting for a worker in the pool "${users.pool}"` };
    while (!users.session?.link.isOpen) {
      const { signal } = run;
      signal.throwIfAborted();
      const isOwn = !users.placing;
      users.placing ??= this.#place(users, run, wait).finally(() => {
        users.placing = undefined;
      });
      // Another run's failure may be only that it was stopped, so this one then tries for itself.
      const over = isOwn ? users.placing : users.placing.catch(() => {});
      await run.pausing(wait, run.raceWithAbort(over));
      signal.throwIfAborted();
      if (isOwn) return true;
    }
    return false;
  }

  /** A parent keeps its place while it waits, so a child that queued behind it in a full pool would never start. */
  #workerAbove({ parent }: RunHandle, pool: string): string | undefined {
    if (!parent) return undefined;
    const above = [...this.#usersByCheckout.values()].find((users) => users.pool === pool && users.runs.has(parent));
    return above?.session?.link.isOpen ? above.session.worker.id : this.#workerAbove(parent, pool);
  }

  async #place(users: CheckoutUsers, run: RunHandle, wait: Wait): Promise<void> {
    const { chat, agent, signal } = run;
    const { pool, home } = users;
    const settings = chat.settings();
    const [cluster, listener] = await Promise.all([this.#cluster(settings), this.#listener(settings)]);
    const onWait = (detail: string, until?: number) => {
      if (until && !wait.until) run.append({ kind: 'note', text: `${detail}. It waits for one to join.` });
      Object.assign(wait, { detail, until });
      if (agent.reason === 'worker') run.update({ detail, until });
    };
    const attempt = async (tries: number): Promise<WorkerSession> => {
      const wish = { pool, signal, onWait, minutes: settings.get('workers.waitMinutes') };
      let session: WorkerSession | undefined;
      try {
        session = new WorkerSession(
          await place(cluster, listener, { ...wish, beside: this.#workerAbove(run, pool) }),
          cluster,
          home,
        );
        void session.link.takeBack(listener);
        await session.open();
        signal.throwIfAborted();
        return session;
      } catch (error) {
        session?.link.close();
        if (error instanceof Lost && tries > 1) return attempt(tries - 1);
        throw error;
      }
    };
    const after = users.session ? `The worker ${users.session.worker.name} was lost. ` : '';
    users.session = await attempt(3);
    const { name } = users.session.worker;
    for (const each of users.runs) {
      each.update({ worker: { pool, name } });
      each.append({ kind: 'note', text: `${after}It works on the worker ${name}, in the pool "${pool}".` });
    }
  }

  async close(): Promise<void> {
    for (const { session } of this.#usersByCheckout.values()) session?.link.close();
    const all = [...this.#listeners.values(), ...this.#clusters.values()];
    await Promise.allSettled(all.map(async (each) => (await each).close()));
  }
}
