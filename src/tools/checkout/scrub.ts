// Puts a used checkout's files back as they were built, so that nothing of its agent reaches the next.
import { lstatSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { giveWay } from '../../time/pace.ts';
import { uniqueName } from '../local/files.ts';
import { Recent } from '../recent.ts';
import type { Git } from './git.ts';
import { statsAt } from './versions.ts';

/** A file is finished a little after its folder has changed. */
const WRITING_MS = 50;
/** More names might not fit on a command line. */
const MOST_NAMED = 200;

/** The user may have told git to look less closely. */
const STRICT = ['core.trustctime=true', 'core.checkStat=default', 'core.preloadIndex=false'].flatMap((setting) => [
  '-c',
  setting,
]);

export const isAttributes = (name: string): boolean => /(^|\/)\.gitattributes$/.test(name);

const knownFolders = new Recent<Set<string>>(2);

/** The folders of a tree, each before those in it. */
async function listFolders(git: Git, tree: string): Promise<Set<string>> {
  const names = await git.list(['ls-tree', '-r', '-d', '-z', '--name-only', tree]);
  if (names.some((name) => name.includes('\uFFFD'))) throw new Error('A name is not UTF-8, and cannot be looked up.');
  return new Set(names);
}

/** A `sound` folder is still there as git made it. A `suspect` one is sound, but its entries must be looked at. */
async function inspectFolders(top: string, folders: Set<string>, mode: number, builtAt: number) {
  const sound = new Set(['.']);
  const suspect = new Set<string>();
  // No entry comes or goes without a change to its folder, or to one above it that was renamed.
  const changed = new Set<string>();
  // Git compares whole seconds, so it misses a change of mode or links in the second in which it wrote the file.
  const blindSince = Math.floor(builtAt / 1000) * 1000 - WRITING_MS;
  for (const name of folders) {
    await giveWay();
    const parent = dirname(name);
    if (!sound.has(parent)) continue;
    const stats = statsAt(`${top}/${name}`);
    if (stats?.mode !== mode) {
      if (parent !== '.') suspect.add(parent);
      continue;
    }
    sound.add(name);
    if (stats.ctimeMs >= builtAt || changed.has(parent)) changed.add(name);
    if (changed.has(name) || stats.mtimeMs > blindSince) suspect.add(name);
  }
  return { sound, suspect };
}

/** What a tree has directly in these folders, and at its top. */
async function listEntries(git: Git, tree: string, folders: string[]): Promise<Set<string>> {
  const only = folders.length > MOST_NAMED ? ['-r', tree] : [tree, '--', '.', ...folders.map((name) => `${name}/`)];
  return new Set(await git.with({ GIT_LITERAL_PATHSPECS: '1' }).list(['ls-tree', '-t', '-z', '--name-only', ...only]));
}

/**
 * Moves what git wrote in `used` to the new folder in which `git` works, and leaves all else in or beside `used`. `git clean`
 * would spare a `.git`, a pipe and a folder's mode, and would take as long as a dependency folder is large. Since the top
 * folder is new, a process that still has the old one open or mounted cannot write to the next agent's files.
 */
export async function scrub(git: Git, used: string, tree: string, builtAt: number): Promise<void> {
  const top = git.cwd;
  mkdirSync(top);
  const folders = knownFolders.get(tree) ?? (await listFolders(git, tree));
  knownFolders.set(tree, folders);

  const { sound, suspect } = await inspectFolders(used, folders, lstatSync(top).mode, builtAt);
  const built = await listEntries(git, tree, [...suspect]);
  function belongs(name: string): boolean {
    if (folders.has(name)) return sound.has(name);
    const stats = built.has(name) ? lstatSync(`${used}/${name}`) : undefined;
    return stats !== undefined && !stats.isDirectory() && stats.ctimeMs < builtAt;
  }
  for (const folder of suspect) {
    await giveWay();
    for (const name of readdirSync(`${used}/${folder}`).map((entry) => `${folder}/${entry}`)) {
      if (!belongs(name)) renameSync(`${used}/${name}`, `${used}-${uniqueName()}`);
    }
  }
  for (const name of readdirSync(used).filter(belongs)) renameSync(`${used}/${name}`, `${top}/${name}`);
  const changed = await git.list([...STRICT, 'diff-files', '-z', '--name-only', '--ignore-submodules=dirty']);
  // `read-tree` takes twice as long, but reads attributes from the tree, and needs no names.
  const needsTree = changed.some((name) => isAttributes(name) || name.includes('\uFFFD'));
  if (needsTree) await git.run([...STRICT, 'read-tree', '--reset', '-u', tree]);
  else await git.feed([...STRICT, 'checkout-index', '--force', '--index'], changed);
}
