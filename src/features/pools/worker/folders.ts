import { once } from 'node:events';
import * as fs from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DAY_MS } from '../../../time/day.ts';
import { Git, type GitEnvironment, gitOn } from '../../../tools/checkout/git.ts';
import { reap } from '../../../tools/index.ts';
import { deleteFolder, namesIn } from '../../../tools/local/temp.ts';
import { withLock } from '../../../tools/lock.ts';
import { isAlive, markProcess } from '../../../tools/process-mark.ts';
import type { ProcessMark } from '../../../tools/workspace.ts';

const CACHED = 'refs/cache/latest';
const WEEK_MS = 7 * DAY_MS;

const tasksIn = (home: string): string => join(home, 'worker/tasks');
const cachesIn = (home: string): string => join(home, 'worker/repositories');
const thisWeek = (): number => Math.floor(Date.now() / WEEK_MS);
/** The worker's own process on the first line, then each command's. */
const marksIn = (folder: string): string => join(folder, 'processes');
const keptIn = (folder: string): string => join(folder, 'kept');
/** Says in which week a task began, for as long as it lasts. */
const weekIn = (folder: string): string => join(folder, 'week');

export const noteProcess = (folder: string, mark: ProcessMark): void =>
  fs.appendFileSync(marksIn(folder), `${JSON.stringify(mark)}\n`);

export function newFolder(home: string, task: string): string {
  const folder = join(tasksIn(home), task);
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  noteProcess(folder, markProcess(process.pid));
  fs.writeFileSync(weekIn(folder), String(thisWeek()));
  return fs.realpathSync(folder);
}

export function setKept(folder: string, wanted: boolean): void {
  if (wanted) fs.writeFileSync(keptIn(folder), '');
  else fs.rmSync(keptIn(folder), { force: true });
}

export async function removeFolder(folder: string): Promise<void> {
  fs.rmSync(weekIn(folder), { force: true });
  if (!fs.existsSync(keptIn(folder))) await once(deleteFolder(folder), 'exit');
}

/** Ends the commands of workers that were killed, and deletes their folders. */
export async function clearLeftovers(home: string): Promise<void> {
  for (const task of namesIn(tasksIn(home))) {
    const folder = join(tasksIn(home), task);
    const lines = fs.existsSync(marksIn(folder)) ? fs.readFileSync(marksIn(folder), 'utf8').split('\n') : [];
    const [owner, ...commands] = lines.slice(0, -1).map((line): ProcessMark => JSON.parse(line));
    if (!owner || isAlive(owner)) continue;
    await Promise.all(commands.map(reap));
    await removeFolder(folder);
  }
}

/** Each week starts new caches. Those from before the last go, once no task of their time is left. */
export async function pruneCaches(home: string): Promise<void> {
  const begun = namesIn(tasksIn(home))
    .map((task) => weekIn(join(tasksIn(home), task)))
    .flatMap((path) => (fs.existsSync(path) ? Number(fs.readFileSync(path, 'utf8')) : []));
  const oldest = Math.min(thisWeek() - 1, ...begun);
  for (const name of namesIn(cachesIn(home)).filter((each) => !(Number(each) >= oldest))) {
    await rm(join(cachesIn(home), name), { recursive: true, force: true });
  }
}

/** Puts a tree into the worker's cache of a repository, fetching only what the last one lacked. Gives the cache. */
export function cacheTree(
  host: GitEnvironment,
  name: string,
  tree: string,
  fetch: (cached: string | undefined) => Promise<Buffer>,
): Promise<string> {
  const format = tree.length === 40 ? 'sha1' : 'sha256';
  const path = join(cachesIn(host.home), `${thisWeek()}`, `${name.replace(/\W/g, '')}-${format}`);
  return withLock(path, async () => {
    if (!fs.existsSync(join(path, 'HEAD'))) {
      fs.mkdirSync(path, { recursive: true, mode: 0o700 });
      await new Git(host, path).run(['init', '--quiet', '--bare', '--template=', `--object-format=${format}`]);
    }
    const repository = fs.realpathSync(path);
    const git = gitOn(host, repository);
    const cached = (await git.run(['for-each-ref', '--format=%(objectname)', CACHED])) || undefined;
    if (cached === tree) return repository;
    await git.run(['index-pack', '--stdin'], await fetch(cached));
    await git.run(['update-ref', CACHED, tree]);
    return repository;
  });
}
