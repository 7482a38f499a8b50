import { UserError } from '../../protocol/errors.ts';
import type { Settings } from '../../protocol/settings.ts';
import type { WorkerInfo } from '../../protocol/workers.ts';
import type { Wait } from '../../runtime/run/activity.ts';
import type { Run } from '../../runtime/run/run.ts';
import type { Pools } from '../../runtime/services.ts';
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
interface Party {
  home: Home;
  pool: string;
  runs: Set<Run>;
  stay?: WorkerSession;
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
export class TemporalPools implements Pools {
  readonly #clusters = new Map<string, Promise<Cluster>>();
  readonly #doors = new Map<string, Promise<WorkerListener>>();
  readonly #parties = new Map<string, Party>();

  constructor(
    private readonly host: GitEnvironment,
    private readonly sdk: () => NodeJS.Require,
  ) {}

  #cluster(settings: Settings): Promise<Cluster> {
    const address = settings.get('workers.temporal');
    if (!address) throw new UserError('A pool needs Temporal. Set workers.temporal to its address.');
    return shared(this.#clusters, address, () => Cluster.connect(this.sdk(), address, this.host.env));
  }

  #door(settings: Settings): Promise<WorkerListener> {
    const [host, port = 0] = [settings.get('workers.host'), settings.get('workers.port')];
    return shared(this.#doors, `${host} ${port}`, () => listenForWorkers(host, port));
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
    await findOrigin(this.host, folder, settings.trusted);
    await this.workers(settings);
  }

  async enter(run: Run, pool: string, checkout: Checkout, setUp: () => Promise<void>): Promise<boolean> {
    const { session, agent } = run;
    const key = `${checkout.ref} ${pool}`;
    const home: Home = {
      host: this.host,
      checkout,
      scratch: scratchOfChat(this.host.home, agent.chatId),
      merges: () => session.store.checkouts.merges(agent.chatId),
      isOurs: () => !session.halted,
      tell: (text) => {
        for (const each of party.runs) session.supervisor.post(each.agent, { from: 'runtime', text });
      },
    };
    const party: Party = this.#parties.get(key) ?? { home, pool, runs: new Set<Run>() };
    this.#parties.set(key, party);
    party.runs.add(run);
    void run.ended.promise.then(() => {
      party.runs.delete(run);
      if (party.runs.size > 0) return;
      this.#parties.delete(key);
      party.stay?.link.close();
    });
    // A run that is taken up again has been on a worker before.
    const hasMoved = Boolean(agent.worker?.name);
    agent.worker = { pool, name: party.stay?.worker.name };
    run.workspace = remoteWorkspace(party.home, run, {
      leftBehind: () => party.stay?.leftBehind,
      stay: async () => {
        if (await this.#ensure(party, run)) {
          home.tell(MOVED);
          await setUp();
        }
        if (!party.stay) throw new Lost('It has no worker.');
        return party.stay;
      },
    });
    let isNew: boolean | undefined;
    // A message that cuts its reply is no reason to give up the wait.
    while (isNew === undefined) {
      isNew = await this.#ensure(party, run).catch((error) =>
        run.recoverFromCut() ? undefined : Promise.reject(error),
      );
    }
    if (isNew && hasMoved) session.supervisor.post(agent, { from: 'runtime', text: MOVED });
    return isNew;
  }

  /** Waits until the party has a worker. Returns whether this very call got it one. */
  async #ensure(party: Party, run: Run): Promise<boolean> {
    const wait: Wait = { reason: 'worker', detail: `Waiting for a worker in the pool "${party.pool}"` };
    while (!party.stay?.link.isOpen) {
      const { signal } = run;
      signal.throwIfAborted();
      const isOwn = !party.placing;
      party.placing ??= this.#place(party, run, wait).finally(() => {
        party.placing = undefined;
      });
      // Another run's failure may be only that it was stopped, so this one then tries for itself.
      const over = isOwn ? party.placing : party.placing.catch(() => {});
      over.catch(() => {}); // A stop leaves it behind.
      await run.activity.pausing(wait, run.unlessCut(over));
      signal.throwIfAborted();
      if (isOwn) return true;
    }
    return false;
  }

  /** A parent keeps its place while it waits, so a child that queued behind it in a full pool would never start. */
  #workerAbove({ parent }: Run, pool: string): string | undefined {
    if (!parent) return undefined;
    const above = [...this.#parties.values()].find((party) => party.pool === pool && party.runs.has(parent));
    return above?.stay?.link.isOpen ? above.stay.worker.id : this.#workerAbove(parent, pool);
  }

  async #place(party: Party, run: Run, wait: Wait): Promise<void> {
    const { session, agent, signal } = run;
    const { pool, home } = party;
    const settings = session.settings();
    const [cluster, door] = await Promise.all([this.#cluster(settings), this.#door(settings)]);
    const onWait = (detail: string, until?: number) => {
      if (until && !wait.until) run.append({ kind: 'note', text: `${detail}. It waits for one to join.` });
      Object.assign(wait, { detail, until });
      if (agent.reason === 'worker') Object.assign(agent, { detail, until });
      run.save();
    };
    const attempt = async (tries: number): Promise<WorkerSession> => {
      const wish = { pool, signal, onWait, minutes: settings.get('workers.waitMinutes') };
      let stay: WorkerSession | undefined;
      try {
        stay = new WorkerSession(
          await place(cluster, door, { ...wish, beside: this.#workerAbove(run, pool) }),
          cluster,
          home,
        );
        await stay.open();
        signal.throwIfAborted();
        return stay;
      } catch (error) {
        stay?.link.close();
        if (error instanceof Lost && tries > 1) return attempt(tries - 1);
        throw error;
      }
    };
    const after = party.stay ? `The worker ${party.stay.worker.name} was lost. ` : '';
    party.stay = await attempt(3);
    const { name } = party.stay.worker;
    for (const each of party.runs) {
      each.agent.worker = { pool, name };
      each.append({ kind: 'note', text: `${after}It works on the worker ${name}, in the pool "${pool}".` });
    }
  }

  async close(): Promise<void> {
    for (const { stay } of this.#parties.values()) stay?.link.close();
    const all = [...this.#doors.values(), ...this.#clusters.values()];
    await Promise.allSettled(all.map(async (each) => (await each).close()));
  }
}
