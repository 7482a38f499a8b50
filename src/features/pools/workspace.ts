import { UserError } from '../../protocol/errors.ts';
import type { RunHandle } from '../../runtime/index.ts';
import { readFile, replaceFile, sameBytes } from '../../tools/local/files.ts';
import { resolveLinks, within } from '../../tools/local/paths.ts';
import { OWN_FILES } from '../../tools/local/zones.ts';
import type { Workspace } from '../../tools/workspace.ts';
import { Lost } from './link.ts';
import type { Home, WorkerSession } from './worker-session.ts';

const MOVES = 3;

interface Source {
  /** The present session, after a wait for a worker if there is none. */
  session(): Promise<WorkerSession>;
  leftBehind(): string | undefined;
}

/** A checkout's workspace, served by a worker. Its paths are the local checkout's, whichever worker that is. */
export function remoteWorkspace({ checkout, scratch }: Home, run: RunHandle, source: Source): Workspace {
  /** What a lost worker had not checkpointed is lost with it, so the next one does it afresh. */
  async function onWorker<Value>(work: (session: WorkerSession) => Promise<Value>): Promise<Value> {
    for (let moves = 0; moves <= MOVES; moves++) {
      try {
        const session = await source.session();
        await session.catchUp();
        return await work(session);
      } catch (error) {
        if (!(error instanceof Lost)) throw error;
      }
    }
    throw new UserError(`${MOVES + 1} workers in a row were lost, so this was not done.`);
  }

  /** A stop need not wait for what changes nothing. */
  async function readOnWorker<Value>(work: (session: WorkerSession) => Promise<Value>): Promise<Value> {
    const answer = onWorker(work);
    await run.raceWithAbort(answer.catch(() => {}));
    run.signal.throwIfAborted();
    return answer;
  }

  /** Tools that run in Coppice's own process, such as `web_fetch`, spill long output into its scratch folder. */
  function spilledHere(path: string): Buffer | null {
    const real = resolveLinks(path);
    return within(resolveLinks(scratch), real) ? readFile(real) : null;
  }

  /** A checkpoint leaves out what git ignores, but no edit of a file tool may be lost. */
  async function keepIgnored(session: WorkerSession, path: string, content: Buffer | null): Promise<void> {
    if (!within(checkout.top, path) || OWN_FILES.test(path.slice(checkout.top.length))) return;
    const present = readFile(path);
    // A file that checkpoints carry differs only if a command has changed it since, and that change must stand.
    if (sameBytes(present, content) || (await session.carries(path.slice(checkout.top.length + 1)))) return;
    replaceFile(path, present, content);
  }

  return {
    root: checkout.root,
    isPrivate: run.workspace.isPrivate,
    leftBehind: source.leftBehind,
    sandbox: () => readOnWorker(async ({ worker }) => worker.sandbox),
    locate: (path, reach) => readOnWorker(({ link }) => link.ask('locate', path, reach)),
    read: async (path) => (await readOnWorker(({ link }) => link.ask('read', path))) ?? spilledHere(path),
    search: (request, reach) => readOnWorker(({ link }) => link.ask('search', request, reach)),
    replace: (path, before, after) =>
      onWorker(async (session) => {
        if (!(await session.link.ask('replace', path, before, after))) return false;
        await session.checkpoint();
        await keepIgnored(session, path, after);
        return true;
      }),
    start: (request, reach, judge) => onWorker(({ commands }) => commands.start(request, reach, run.signal, judge)),
  };
}
