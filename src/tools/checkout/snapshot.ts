import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { mapPaced } from '../../time/pace.ts';
import { resolveLinks, tryStat, within } from '../local/paths.ts';
import { shareNextTurn } from '../lock.ts';
import { Recent } from '../recent.ts';
import { type Git, type GitEnvironment, gitOn, withTempFolder } from './git.ts';
import { copyIndex, isLargeIndex } from './index-file.ts';
import { trackedAmong, worktreesAmong } from './own-files.ts';
import { readStatus, type Status, withoutSlash } from './status.ts';
import type { Source } from './types.ts';
import { statsAt } from './versions.ts';
import { amendTree, MOST_AMENDED, writeTree } from './write-tree.ts';

const MOST_KNOWN = 64;
/** File times come from a clock that lags by up to this much. */
export const TICK_MS = 20;

export interface Snapshot {
  tree: string;
  /** Submodules and other repositories inside it. The tree does not hold their files. */
  nested: string[];
  /** The outermost files and folders that git ignores. */
  ignored: string[];
  /** Changed files whose names are not UTF-8, and so could not be handed back to git. */
  garbled?: string[];
}

export interface SnapshotOptions {
  /** The changes past this size are left out. */
  maxBytes?: number;
  /** The index is known to have no entry that `git status` passes over, but for those that are skipped. */
  isPlain?: boolean;
  /** It is a checkout in which git has been used. */
  hasUsedGit?: boolean;
  /** A tree that the repository is known to have. It is not written again if the files are as they were for it. */
  savedTree?: string;
}

export async function ignoredAmong(git: Git, names: string[]): Promise<string[]> {
  const { exit, output, complaint } = await git.attempt(
    ['check-ignore', '-z', '--stdin'],
    names.map((name) => `./${name}\0`).join(''),
  );
  if (exit !== 0 && exit !== 1) throw new UserError(`git check-ignore failed in ${git.cwd}: ${complaint.trim()}`);
  return output
    .toString()
    .split('\0')
    .slice(0, -1)
    .map((name) => name.slice(2));
}

/** Tools such as venv and pytest put a `.gitignore` in their own folder. Git then names its entries, and not the folder. */
async function withWholeFolders(git: Git, ignored: string[], untracked: string[]): Promise<string[]> {
  const folders = ignored.filter((name) => name.endsWith('/.gitignore')).map(dirname);
  if (folders.length === 0) return ignored;
  const tracked = await git.with({ GIT_LITERAL_PATHSPECS: '1' }).list(['ls-files', '-z', '--', ...folders]);
  const notIgnored = [...tracked, ...untracked];
  const whole = folders.filter((folder) => !notIgnored.some((name) => within(folder, name)));
  return [...new Set(ignored.map((name) => whole.find((folder) => within(folder, name)) ?? name))];
}

/** The entries that `git status` passes over. */
interface Unusual {
  overlooked: string[];
  submodules: string[];
}

async function readUnusualEntries(git: Git): Promise<Unusual> {
  const entries = `\0${await git.run(['ls-files', '-z', '-v', '--stage'])}`;
  const named = (pattern: RegExp): string[] => [...entries.matchAll(pattern)].map(([, name = '']) => name);
  return { overlooked: named(/\0[hsS] [^\t]*\t([^\0]*)/g), submodules: named(/\0. 160000[^\t]*\t([^\0]*)/g) };
}

/** By an index's path, inode, size and time. Git replaces an index whole, so these tell whether it has changed. */
const knownUnusual = new Recent<Unusual>(MOST_KNOWN);

async function unusualEntries(git: Git, version: string): Promise<Unusual> {
  const unusual = knownUnusual.get(version) ?? (await readUnusualEntries(git));
  knownUnusual.set(version, unusual);
  return unusual;
}

async function smallestWithin(top: string, names: string[], maxBytes: number): Promise<string[]> {
  const files = await mapPaced(names, (name) => ({ name, size: tryStat(join(top, name))?.size ?? 0 }));
  const chosen: string[] = [];
  let bytes = 0;
  for (const { name, size } of files.sort((a, b) => a.size - b.size)) {
    bytes += size;
    if (bytes <= maxBytes) chosen.push(name);
  }
  return chosen;
}

/** By folder, its last tree and a hash of the changes that went into that. */
const lastTrees = new Recent<{ stamp: string; tree: string }>(MOST_KNOWN);

/** Undefined if a file has changed so lately that it could change again and keep its time. */
async function stampOf(top: string, version: string, names: string[]): Promise<string | undefined> {
  const settled = Date.now() - TICK_MS;
  const files = await mapPaced(names, (name) => ({ name, stats: statsAt(join(top, name)) }));
  // A file system that keeps whole seconds gives no such time.
  if (files.some(({ stats }) => stats && (stats.ctimeMs > settled || stats.ctimeMs % 1000 === 0))) return undefined;
  const stamps = files.map(({ name, stats }) => [name, stats?.ino, stats?.size, stats?.ctimeMs]);
  return createHash('sha256')
    .update(JSON.stringify([version, stamps]))
    .digest('hex');
}

/** Whether the status tells all that the tree has over the head's, and that is little. */
const isAmendable = ({ head, indexed }: Status, files: string[]): boolean =>
  head !== undefined &&
  indexed.size + files.length <= MOST_AMENDED &&
  ![...indexed.keys()].some((name) => name.includes('\uFFFD'));

/**
 * Writes a folder's present files to the repository as a tree, leaving out what is under `skip`.
 * It is made of plumbing because `git add` would run git, with its config, inside nested repositories.
 */
export function snapshot(
  host: GitEnvironment,
  source: Source,
  skip: string[],
  options: SnapshotOptions = {},
): Promise<Snapshot> {
  const key = JSON.stringify(['snapshot', host.home, source.top, source.repository, source.index, skip, options]);
  return shareNextTurn(key, () => takeSnapshot(host, source, skip, options));
}

function takeSnapshot(
  host: GitEnvironment,
  { top, repository, index }: Source,
  skip: string[],
  { maxBytes, isPlain, hasUsedGit, savedTree }: SnapshotOptions,
): Promise<Snapshot> {
  return withTempFolder(host, async (temp) => {
    const stats = tryStat(index);
    const version = [index, stats?.ino, stats?.size, stats?.ctimeMs].join();
    copyIndex(index, join(temp, 'index'));
    const git = gitOn(host, repository, top).with({ GIT_INDEX_FILE: join(temp, 'index') });
    const home = resolveLinks(host.home);
    const wanted = (name: string) =>
      !skip.some((folder) => within(folder, name)) && (within(home, top) || !within(home, join(top, name)));

    const [first, unusual] = await Promise.all([
      readStatus(git),
      isPlain ? { overlooked: [], submodules: [] } : unusualEntries(git, version),
    ]);
    // Changes that the user has told git to overlook are still part of what they see.
    const overlooked = unusual.overlooked.filter((name) => existsSync(join(top, name)));
    await git.feed(['update-index', '--no-assume-unchanged'], overlooked);
    await git.feed(['update-index', '--no-skip-worktree'], overlooked);
    const forced = hasUsedGit ? (await trackedAmong(git, first.ignored.filter(wanted))).filter(wanted) : [];
    await git.feed(['update-index', '--add', '--remove', '--replace'], forced);
    const status = overlooked.length + forced.length > 0 ? await readStatus(git) : first;
    const { removed, changed, untracked, ignored } = status;

    const worktrees = hasUsedGit ? worktreesAmong(top, untracked) : [];
    const isNewFile = (name: string) => !name.endsWith('/') && !worktrees.some((folder) => within(folder, name));
    const files = [...changed, ...untracked.filter((name) => isNewFile(name) && wanted(name))];
    const taken = maxBytes ? await smallestWithin(top, files, maxBytes) : files;
    const stamp = savedTree && (await stampOf(top, version, [...removed, ...forced, ...taken].sort()));
    const last = lastTrees.get(top);
    const isSaved = last && last.stamp === stamp && last.tree === savedTree;
    // Of a sparse folder's attributes, some may be in its index alone.
    const mayAmend = isLargeIndex(index) && unusual.overlooked.length === 0;
    function write(): Promise<string> {
      if (status.head && status.indexed.size + taken.length === 0) return treeOf(git, status.head);
      if (!mayAmend || !isAmendable(status, taken)) return writeTree(git, status, taken);
      return amendTree(git.with({ GIT_INDEX_FILE: join(temp, 'changes') }), status, taken);
    }
    const tree = isSaved ? last.tree : await write();
    if (stamp) lastTrees.set(top, { stamp, tree });
    const repositories = untracked.filter((name) => name.endsWith('/')).map(withoutSlash);
    return {
      tree,
      nested: [...unusual.submodules, ...repositories, ...worktrees].filter(wanted),
      ignored: await withWholeFolders(git, ignored.filter(wanted), untracked),
      garbled: files.filter((name) => name.includes('\uFFFD') && !existsSync(join(top, name))),
    };
  });
}

const treesOfCommits = new Recent<string>(MOST_KNOWN);

async function treeOf(git: Git, commit: string): Promise<string> {
  const tree = treesOfCommits.get(commit) ?? (await git.run(['rev-parse', `${commit}^{tree}`]));
  treesOfCommits.set(commit, tree);
  return tree;
}

/** A commit of the tree, or the only parent itself if that already has it. */
export async function commitTree(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  const [first, second] = parents;
  if (first && !second && (await treeOf(git, first)) === tree) return first;
  return git.run(['commit-tree', '--no-gpg-sign', '-m', message, ...parents.flatMap((id) => ['-p', id]), tree]);
}
