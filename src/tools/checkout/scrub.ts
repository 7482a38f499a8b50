// Puts a used checkout's files back as they were built, so that nothing of its agent reaches the next.
import { type Dirent, lstatSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { giveWay } from '../../time/pace.ts';
import { uniqueName } from '../local/files.ts';
import type { Git } from './git.ts';

/** Git compares whole seconds, so it misses a change of mode or links in the second in which it wrote the file. */
const BLIND_MS = 2000;

/** The user may have told git to look less closely. */
const STRICT = ['core.trustctime=true', 'core.checkStat=default', 'core.preloadIndex=false'].flatMap((setting) => [
  '-c',
  setting,
]);

/** The files that git wrote, and the folders that lead to them. */
async function listBuilt(git: Git): Promise<{ files: Set<string>; folders: Set<string> }> {
  const files = new Set<string>();
  const folders = new Set<string>();
  for (const [count, entry] of (await git.list(['ls-files', '-z', '-t'])).entries()) {
    if (count % 1000 === 0) await giveWay();
    if (!entry.startsWith('H')) continue;
    const name = entry.slice(2);
    files.add(name);
    for (let end = name.lastIndexOf('/'); end > 0; end = name.lastIndexOf('/', end - 1)) {
      if (folders.has(name.slice(0, end))) break;
      folders.add(name.slice(0, end));
    }
  }
  return { files, folders };
}

/**
 * Moves what git wrote in `used` to the new folder in which `git` works, and leaves all else under `used`. `git clean`
 * would spare a `.git`, a pipe and a folder's mode, and would take as long as a dependency folder is large. Since the top
 * folder is new, a process that still has the old one open or mounted cannot write to the next agent's files.
 */
export async function scrub(git: Git, used: string, builtAt: number): Promise<void> {
  const top = git.cwd;
  const { files, folders } = await listBuilt(git);
  const strays = join(used, uniqueName());
  mkdirSync(top);
  const folderMode = lstatSync(top).mode;

  function belongs(entry: Dirent, path: string, name: string, isRecent: boolean): boolean {
    if (entry.isDirectory()) return folders.has(name) && lstatSync(path).mode === folderMode;
    return files.has(name) && !(isRecent && lstatSync(path).ctimeMs >= builtAt);
  }

  const queue: string[] = [];
  for (const entry of readdirSync(used, { withFileTypes: true })) {
    if (!belongs(entry, join(used, entry.name), entry.name, true)) continue;
    renameSync(join(used, entry.name), join(top, entry.name));
    if (entry.isDirectory()) queue.push(entry.name);
  }
  let count = 0;
  for (const folder of queue) {
    await giveWay();
    const isRecent = lstatSync(`${top}/${folder}`).mtimeMs > builtAt - BLIND_MS;
    for (const entry of readdirSync(`${top}/${folder}`, { withFileTypes: true })) {
      const name = `${folder}/${entry.name}`;
      if (!belongs(entry, `${top}/${name}`, name, isRecent)) renameSync(`${top}/${name}`, `${strays}-${count++}`);
      else if (entry.isDirectory()) queue.push(name);
    }
  }
  await git.run([...STRICT, 'read-tree', '--reset', '-u', await git.run(['write-tree'])]);
}
