import { existsSync, mkdirSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { errorMessage } from '../../../protocol/errors.ts';
import { isRemade } from '../../../tools/checkout/extras.ts';
import { build } from '../../../tools/checkout/folder.ts';
import { type GitEnvironment, gitOn } from '../../../tools/checkout/git.ts';
import { commitTree, snapshot } from '../../../tools/checkout/snapshot.ts';
import type { Checkout } from '../../../tools/checkout/types.ts';
import { localWorkspace } from '../../../tools/index.ts';
import { isFolder, isLinkFree, nearestExisting, withFolderReplaced, within } from '../../../tools/local/paths.ts';
import { LastingSandbox } from '../../../tools/sandbox/lasting.ts';
import type { CommandRequest, PathRules, RunningCommand, Workspace } from '../../../tools/workspace.ts';
import type { CoppiceCalls, Opening, WorkerCalls } from '../contract.ts';
import { Link } from '../link.ts';
import { advance, pack, unpack } from '../trees.ts';
import { cacheTree, newFolder, noteProcess, removeFolder, setKept } from './folders.ts';
import { TaskPorts } from './ports.ts';

/** Marks a path outside the task's folders, so that Coppice never takes it for a file of its own machine. */
const ELSEWHERE = '/(worker)';

export interface Machine extends GitEnvironment {
  id: string;
  name: string;
  /** Paths that the worker's own settings close, whatever a task's say. */
  denyRead: string[];
}

/** Pairs of a folder as Coppice names it and as it is here. */
type Folders = [theirs: string, ours: string][];

function translate(path: string, folders: Folders): string | undefined {
  const pair = folders.find(([from]) => within(from, path));
  return pair && pair[1] + path.slice(pair[0].length);
}

/** Whether the checkout can be shown at the project's path. Where the worker may not make that folder, the sandbox makes it up. */
function prepareMountPoint(origin: string): boolean {
  if (!isLinkFree(origin)) return false;
  try {
    mkdirSync(origin, { recursive: true });
    return true;
  } catch {
    return isFolder(nearestExisting(origin));
  }
}

/** One checkout on a worker, for as long as its link is open. The tools and the sandbox are the local ones. */
export class Task {
  readonly link: Link<CoppiceCalls>;
  readonly #folder: string;
  readonly #closed = new AbortController();
  readonly #commands = new Set<Promise<unknown>>();
  readonly #ports = new TaskPorts((tunnel, data) => this.link.ask('carry', tunnel, data));
  #opening: Promise<unknown> | undefined;
  #opened: { checkout: Checkout; workspace: Workspace } | undefined;
  #folders: Folders = [];

  constructor(
    private readonly machine: Machine,
    private readonly id: string,
    socket: TLSSocket,
  ) {
    this.#folder = newFolder(machine.home, id);
    this.link = new Link(socket, {
      ...this.#ports.calls,
      open: async (opening) => {
        this.#opening = this.#open(opening);
        await this.#opening;
        return { id: machine.id, name: machine.name, task: id, sandbox: await this.#here.workspace.sandbox() };
      },
      locate: async (path, reach) => {
        const place = await this.#here.workspace.locate(this.#ours(path), this.#reach(reach));
        const back: Folders = this.#folders.map(([theirs, ours]) => [ours, theirs]);
        return { ...place, path: translate(place.path, back) ?? place.path };
      },
      read: (path) => this.#here.workspace.read(this.#ours(path)),
      replace: (path, before, after) => this.#here.workspace.replace(this.#ours(path), before, after),
      search: (request, reach) =>
        this.#here.workspace.search(
          { ...request, path: this.#ours(request.path) },
          this.#reach(reach),
          this.#closed.signal,
        ),
      checkpoint: async (since) => {
        const { checkout } = this.#here;
        const { tree, nested, ignored, garbled = [] } = await snapshot(machine, checkout, []);
        const repositories = nested.filter((name) => existsSync(join(checkout.top, name, '.git')));
        const unsaved = [...repositories, ...garbled, ...ignored.filter((name) => !isRemade(name))];
        return {
          tree,
          unsaved,
          pack: tree === since ? undefined : await pack(machine, checkout.repository, tree, since),
        };
      },
      update: async (from, to, objects) => {
        const { checkout } = this.#here;
        await unpack(machine, checkout.repository, objects);
        await advance(machine, checkout, from, to);
      },
      keep: async (wanted) => {
        setKept(this.#folder, wanted);
        return this.#here.checkout.top;
      },
    } satisfies WorkerCalls);
    this.link.redialInSilence();
  }

  get #here(): { checkout: Checkout; workspace: Workspace } {
    if (!this.#opened) throw new Error('The task has no files yet.');
    return this.#opened;
  }

  #ours(path: string): string {
    return translate(path, this.#folders) ?? path;
  }

  /** A hook's input names files as Coppice has them. */
  #withOurPaths(request: CommandRequest): CommandRequest {
    const [theirs = ''] = this.#folders[0] ?? [];
    const { top = '', origin = '', overlays } = this.#here.workspace.checkout ?? {};
    return { ...request, input: request.input && withFolderReplaced(request.input, theirs, overlays ? origin : top) };
  }

  #reach(reach: PathRules): PathRules {
    return {
      ...reach,
      readable: [],
      scratch: this.#ours(reach.scratch),
      denyRead: [...reach.denyRead, ...this.machine.denyRead],
    };
  }

  async #open(opening: Opening): Promise<void> {
    const { machine } = this;
    const { tree } = opening;
    const repository = await cacheTree(machine, opening.repository, tree, (cached) => this.link.ask('files', cached));
    const base = await commitTree(gitOn(machine, repository), tree, [], 'The files at the start');
    const top = join(this.#folder, 'checkout/files', basename(opening.top));
    const root = join(top, relative(opening.top, opening.root));
    const state = join(this.#folder, 'checkout');
    const source = { top, root, repository, index: join(state, 'index'), base };
    const { origin } = opening;
    const checkout: Checkout = { ...source, ref: 'refs/coppice/work', parent: { ...source, top: origin } };
    const atProjectsPath = prepareMountPoint(origin);
    const { overlays } = await build(machine, checkout, base, { tree, nested: [], ignored: [] }, atProjectsPath);
    const layout = { top, origin, borrowed: [join(repository, 'objects')], repository, state, overlays };
    this.#opened = { checkout, workspace: localWorkspace({ ...machine, root, checkout: layout }) };
    this.#folders = [
      [opening.top, top],
      [opening.scratch, join(this.#folder, 'scratch')],
      [ELSEWHERE, ''],
    ];
  }

  /** Runs the command that Coppice has under this number, until it ends, is cancelled or loses its link. */
  command(id: number, cancelled: AbortSignal): Promise<void> {
    const done = this.#run(id, AbortSignal.any([cancelled, this.#closed.signal]));
    this.#commands.add(done);
    return done.finally(() => this.#commands.delete(done));
  }

  async #run(id: number, signal: AbortSignal): Promise<void> {
    const { link } = this;
    const { request, reach } = await link.ask('take', id);
    let running: RunningCommand;
    try {
      running = await this.#here.workspace.start(this.#withOurPaths(request), this.#reach(reach), (destination) =>
        link.ask('judge', id, destination),
      );
    } catch (error) {
      return link.ask('refused', id, errorMessage(error));
    }
    const end = () => {
      running.end();
    };
    signal.addEventListener('abort', end);
    try {
      if (signal.aborted) end();
      noteProcess(this.#folder, running.mark);
      this.#ports.add(id, running.mark);
      await link.ask('begun', id, { pid: running.mark.pid, log: running.log });
      await link.ask('ended', id, await running.result);
    } finally {
      signal.removeEventListener('abort', end);
      this.#ports.remove(id);
      await running.end();
    }
  }

  async close(): Promise<void> {
    this.link.close();
    this.#closed.abort();
    await Promise.allSettled([this.#opening, ...this.#commands]);
    this.#ports.close();
    if (this.#opened) await LastingSandbox.closeCheckout(this.#opened.checkout.top);
    await removeFolder(this.#folder);
  }
}
