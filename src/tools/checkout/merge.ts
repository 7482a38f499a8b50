import { hash } from 'node:crypto';
import { mkdirSync, rmdirSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { giveWay, mapPaced } from '../../time/pace.ts';
import { movedPath } from '../local/paths.ts';
import { applyAll, behindOthersLink, type Write } from './apply.ts';
import { type GitEnvironment, gitOn, withTempFolder } from './git.ts';
import { readChangedFrom } from './own-work.ts';
import { hiddenFiles } from './sparse.ts';
import { threeWay } from './three-way.ts';
import type { Applied, Checkout, Conflict, Journal, MergeOptions } from './types.ts';
import { blockerOf, loadVersion, MAX_MERGE_MIB, statsAt, type Version } from './versions.ts';

const IN_GIT_FOLDER = /(^|\/)\.git(\/|$)/i;

export const DIFF_TREE = ['diff-tree', '--no-renames', '--ignore-submodules=all'];

export interface ChangedFile {
  /** From the top of the repository. */
  name: string;
  change: 'added' | 'deleted' | 'modified';
}

export async function changedFiles(
  host: GitEnvironment,
  { repository }: Checkout,
  from: string,
  to: string,
): Promise<ChangedFile[]> {
  const git = gitOn(host, repository);
  const fields = await git.list([...DIFF_TREE, '-r', '-z', '--name-status', from, to]);
  return fields.flatMap((status, at): ChangedFile[] => {
    const change = status === 'A' ? 'added' : status === 'D' ? 'deleted' : 'modified';
    return at % 2 === 0 ? [{ name: fields[at + 1] ?? '', change }] : [];
  });
}

/** As git does, a merge takes away the folders that it has emptied. */
function dropIfEmpty(folder: string, root: string): void {
  if (blockerOf(folder)) return;
  try {
    for (let each = folder; each.startsWith(`${root}/`); each = dirname(each)) rmdirSync(each);
  } catch {
    // This one is still in use.
  }
}

/** The user's workspace may have been renamed within its repository since the checkout was cut. */
const pathInParent = ({ top, root, parent }: Checkout, name: string): string =>
  movedPath(join(top, name), root, parent.root) ?? join(parent.top, name);

/** Each file that differs between two of a checkout's commits, at its path in the parent. `only` picks among them. */
export function changesBetween(
  host: GitEnvironment,
  checkout: Checkout,
  [from, to]: [string, string],
  only: (path: string) => boolean = () => true,
): Promise<Write[]> {
  const parentPath = (name: string) => pathInParent(checkout, name);
  return withTempFolder(host, async (temp) => {
    const files = (await changedFiles(host, checkout, from, to)).filter(({ name }) => only(parentPath(name)));
    if (files.length === 0) return [];
    // Git writes each side out, so that both are in the form of working files, with line endings and filters applied.
    const writeOut = async (side: string, commit: string, absent: ChangedFile['change']) => {
      const folder = join(temp, side);
      mkdirSync(folder);
      const git = gitOn(host, checkout.repository, folder).with({ GIT_INDEX_FILE: `${folder}.index` });
      await git.run(['read-tree', commit]);
      const names = new Set(files.filter(({ change }) => change !== absent).map(({ name }) => name));
      await git.feed(['checkout-index'], [...names]);
      const sizes = await mapPaced(names, (name) => statsAt(join(folder, name))?.size ?? 0);
      if (sizes.reduce((sum, size) => sum + size, 0) > MAX_MERGE_MIB << 20) {
        throw new UserError(
          `The changed files are over ${MAX_MERGE_MIB} MiB, too much to merge. Take them from ${checkout.ref} with git.`,
        );
      }
      return mapPaced(files, ({ name }) => (names.has(name) ? loadVersion(join(folder, name)) : null));
    };
    const [base, wanted] = await Promise.all([writeOut('base', from, 'added'), writeOut('work', to, 'deleted')]);
    return files.map(({ name }, at) => ({
      path: parentPath(name),
      before: base[at] ?? null,
      after: wanted[at] ?? null,
    }));
  });
}

/** A conflict that a choice of side can settle, with the file's three versions. */
export interface Clash extends Conflict {
  now: Version;
  base: Version;
  wanted: Version;
}

export const versionName = (version: Version): string => (version ? hash('sha256', version.content) : '');

export interface MergePlan {
  writes: Write[];
  conflicts: Conflict[];
  clashes: Clash[];
}

/** As `changesBetween`, but a file that the agent changed on another branch is compared with that branch's version. */
async function changesToMerge(
  host: GitEnvironment,
  checkout: Checkout,
  [since, commit]: [string, string],
  only: (path: string) => boolean,
): Promise<Write[]> {
  const [changes, changedFrom] = await Promise.all([
    changesBetween(host, checkout, [since, commit], only),
    readChangedFrom(gitOn(host, checkout.repository), since, commit),
  ]);
  const bases = new Map([...changedFrom].map(([name, from]) => [pathInParent(checkout, name), from]));
  const paths = new Set(changes.map(({ path }) => path));
  const found = changes.filter(({ path }) => !bases.has(path));
  for (const from of new Set(bases.values())) {
    const isWanted = (path: string): boolean => paths.has(path) && bases.get(path) === from;
    found.push(...(await changesBetween(host, checkout, [from, commit], isWanted)));
  }
  return found;
}

/** The paths of the files that a sparse parent keeps off its disk, and has as the commit does. */
async function hiddenInParent(host: GitEnvironment, checkout: Checkout, commit: string): Promise<Set<string>> {
  const { top, index, repository } = checkout.parent;
  const hidden = await hiddenFiles(gitOn(host, repository, top), top, index, commit);
  return new Set([...hidden].flatMap(([name, changed]) => (changed ? [] : pathInParent(checkout, name))));
}

/** What the changes between two of a checkout's commits would make of its parent's working files. */
export async function planMerge(
  host: GitEnvironment,
  checkout: Checkout,
  commits: [from: string, to: string],
  { skip = [], keepBoth, choices = [] }: MergeOptions,
): Promise<MergePlan> {
  const writes: Write[] = [];
  const conflicts: Conflict[] = [];
  const clashes: Clash[] = [];
  const chosen = new Map(choices.map((choice) => [resolve(checkout.parent.root, choice.path), choice]));
  const skipped = new Set(skip.map((name) => resolve(checkout.parent.root, name)));
  const changes = await changesToMerge(host, checkout, commits, (path) => !skipped.has(path));
  let hidden: Set<string> | undefined;
  const paths = new Set(changes.map(({ path }) => path));
  for (const { path, before: base, after: wanted } of changes) {
    await giveWay();
    const linked = behindOthersLink(path, paths);
    if (linked) {
      conflicts.push(linked);
      continue;
    }
    const before = await loadVersion(path);
    if (!before && base && wanted) hidden ??= await hiddenInParent(host, checkout, commits[0]);
    const now = !before && hidden?.has(path) ? base : before;
    if (IN_GIT_FOLDER.test(relative(checkout.parent.top, path))) {
      conflicts.push({ path, reason: "agents may not change git's own files" });
      continue;
    }
    const choice = chosen.get(path);
    const take = choice && choice.version === versionName(now) ? choice.take : undefined;
    let after = await threeWay(host, now, base, wanted, take ?? (keepBoth ? 'additions' : undefined));
    // What cannot be merged by line is taken whole.
    if (typeof after === 'string' && take && take !== 'both') after = take === 'ours' ? before : wanted;
    if (typeof after === 'string') {
      conflicts.push({ path, reason: after });
      clashes.push({ path, reason: after, now, base, wanted });
    } else writes.push({ path, before, after });
  }
  return { writes, conflicts, clashes };
}

export async function applyMerge(
  host: GitEnvironment,
  checkout: Checkout,
  { writes, conflicts }: MergePlan,
  journal: Journal,
): Promise<Applied> {
  const applied = await applyAll(host, writes, conflicts, journal);
  await mapPaced(new Set(applied.changed.map(dirname)), (folder) => dropIfEmpty(folder, checkout.parent.root));
  return applied;
}
