import { existsSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { errorMessage } from '../../protocol/errors.ts';
import { movedPath, tryStat, within } from '../local/paths.ts';
import { changesIn } from '../sandbox/overlay.ts';
import { changedSince, isDependency, isRemade } from './extras.ts';
import { builtAt, readExtras, readLabel } from './folder.ts';
import { type Git, type GitEnvironment, gitOn, quoted, withTempFolder } from './git.ts';
import { fetchCommits, type History, readHistory, unreached } from './own-history.ts';
import { ownWork, trailers, type Work } from './own-work.ts';
import { findLostCommit, keptCommit, markKept, readTip, rememberTip, type Tip } from './saved-ref.ts';
import { commitTree, ignoredAmong, type Snapshot, type SnapshotOptions, snapshot } from './snapshot.ts';
import { type Checkout, isCheckout, type Saved, type Source } from './types.ts';

/** Git holds a ref's lock for an instant. */
const STALE_LOCK_MS = 60_000;
const MESSAGE = 'Work in a private checkout';

/** What was lent to a checkout stays out of its work, even if the agent rewrites .gitignore. */
export function snapshotSource(host: GitEnvironment, source: Source, options: SnapshotOptions = {}): Promise<Snapshot> {
  const extras = readExtras(source);
  if (!extras || !isCheckout(source)) return snapshot(host, source, []);
  const since = builtAt(source);
  const lent = extras.brought.filter((name) => isDependency(name) || !changedSince(join(source.top, name), since));
  // Files that are to be used again are never sparse.
  const isPlain = readLabel(dirname(source.index))?.kind !== undefined;
  const hasUsedGit = ['index', 'worktrees'].some((name) => changedSince(join(source.top, '.git', name), since));
  return snapshot(host, source, [...extras.nested, ...lent], { ...options, isPlain, hasUsedGit });
}

/** The commit of its saved work. If the ref has been deleted, one that it had. */
export async function savedCommit(host: GitEnvironment, checkout: Checkout): Promise<string> {
  const git = gitOn(host, checkout.repository);
  return (await readTip(git, checkout))?.commit ?? findLostCommit(git, checkout, false);
}

/** False if another process has moved it meanwhile, perhaps to save it for a diff. */
async function moveRef(git: Git, checkout: Checkout, commit: string, from: string | undefined): Promise<boolean> {
  // A crash that took git with it leaves the lock, which would fail every later save.
  const lock = join(checkout.repository, `${checkout.ref}.lock`);
  if (Date.now() - (tryStat(lock)?.mtimeMs ?? Infinity) > STALE_LOCK_MS) rmSync(lock, { force: true });
  try {
    await git.run(['update-ref', checkout.ref, commit, from ?? '']);
    return true;
  } catch (error) {
    if ((await readTip(git, checkout))?.commit !== from) return false;
    throw error;
  }
}

async function commitWork(git: Git, work: Work, parents: string[], tip: Tip | undefined): Promise<string> {
  const message = [MESSAGE, '', ...trailers(work)].join('\n').trimEnd();
  const isSame = tip?.tree === work.tree && tip.parents === parents.join(' ') && tip.message === message;
  if (isSame) return tip.commit;
  const commit = await commitTree(git, work.tree, parents, message);
  if (commit !== parents[0]) rememberTip({ commit, tree: work.tree, parents: parents.join(' '), message });
  return commit;
}

/** The tips of its own repository that `kept` does not reach. */
async function newCommits(git: Git, checkout: Checkout, history: History, kept: string): Promise<string[]> {
  const find = () => unreached(git, history.tips, [kept]);
  // Most saves have nothing to fetch, and so are spared the question.
  const found = await find().catch(() => fetchCommits(git, checkout, history).then(find));
  return history.tips.filter((id) => found.includes(id));
}

interface SaveOptions {
  /** The largest changes may then stay in the folder alone, until a save without it. */
  maxBytes?: number;
  /** An ignored file that has not changed since this time no longer counts as work. */
  expiredBefore?: number;
}

export async function save(host: GitEnvironment, checkout: Checkout, options: SaveOptions = {}): Promise<Saved> {
  const { maxBytes, expiredBefore } = options;
  const extras = readExtras(checkout);
  if (!extras) return { commit: await savedCommit(host, checkout), unsaved: [] };
  const git = gitOn(host, checkout.repository);
  const tip = await readTip(git, checkout);
  const recorded = keptCommit(host, checkout);
  const kept = tip ? (recorded ?? tip.commit) : await findLostCommit(git, checkout, true);
  if (kept !== recorded) markKept(host, checkout, kept);

  const readAt = Date.now();
  const {
    tree,
    nested,
    ignored,
    garbled = [],
  } = await snapshotSource(host, checkout, { maxBytes, savedTree: tip?.tree });
  const isWork = (name: string): boolean => {
    const since = Math.max(extras.brought.includes(name) ? builtAt(checkout) : 0, expiredBefore ?? 0);
    return !isRemade(name) && (since === 0 || changedSince(join(checkout.top, name), since));
  };
  const unsaved = [
    ...nested.map((name) => `the repository ${name}`),
    ...garbled.map((name) => `${name}, whose name is not UTF-8`),
    ...ignored.filter(isWork).map((name) => `${name}, which git ignores`),
  ];
  let history: History | undefined;
  let commits: string[] = [];
  try {
    history = await readHistory(git, checkout);
    commits = await newCommits(git, checkout, history, kept);
  } catch (error) {
    unsaved.push(`its own commits and stash (${errorMessage(error)})`);
  }
  const work = await ownWork(git, checkout, { files: tree, readAt, last: tip?.commit ?? kept, kept, history });
  const commit = await commitWork(git, work, [kept, ...commits], tip);
  if (commit !== tip?.commit && !(await moveRef(git, checkout, commit, tip?.commit)))
    return save(host, checkout, options);
  const notInHead = await unreached(git, commits, history?.head ? [history.head] : []);
  const setAside = commits.filter((id) => notInHead.includes(id));
  return {
    commit,
    unsaved,
    ...(setAside.length > 0 && { setAside }),
    ...(work.putBack?.length && { putBack: work.putBack }),
  };
}

/** Adds files to the ref's last commit. Unlike an index, fast-import reads only the folders on their way. */
export async function saveFiles(host: GitEnvironment, checkout: Checkout, files: string[]): Promise<void> {
  const { repository, top, root, index, ref } = checkout;
  const paths = files.map((file) => resolve(root, file)).filter((path) => within(top, path));
  const names = paths.map((path) => relative(top, path));
  const git = gitOn(host, repository, top);
  const ignored = await ignoredAmong(git.with({ GIT_INDEX_FILE: index }), names);
  const wanted = names.filter((name) => !ignored.includes(name));
  if (wanted.length === 0) return;
  const entries = await withTempFolder(host, async (temp) => {
    const staging = git.with({ GIT_INDEX_FILE: join(temp, 'index') });
    await staging.feed(['update-index', '--add'], wanted);
    return staging.list(['ls-files', '-z', '--stage']);
  });
  const commit = [
    `commit ${ref}\ncommitter Coppice <coppice@localhost> now\ndata <<END\n${MESSAGE}\nEND\nfrom ${ref}^0`,
    ...entries.map((entry) => entry.replace(/^(\d+ \w+) 0\t(.*)/s, (_, blob, name) => `M ${blob} ${quoted(name)}`)),
    'done\n',
  ];
  await git.run(['fast-import', '--quiet', '--done', '--date-format=now'], commit.join('\n'));
}

/** Those of the files that are on disk but not in the commit, in words. */
export async function leftOut(
  host: GitEnvironment,
  checkout: Checkout,
  commit: string,
  paths: string[],
): Promise<string[]> {
  const { repository, top } = checkout;
  const inOverlays = (readExtras(checkout)?.overlays ?? []).flatMap((overlay) =>
    paths.flatMap((path) => {
      const stored = movedPath(path, overlay.path, changesIn(overlay));
      return stored && tryStat(stored)?.isFile() ? `${relative(top, path)}, which git ignores and is at ${stored}` : [];
    }),
  );
  const names = paths.filter((path) => existsSync(path)).map((path) => relative(top, path));
  if (names.length === 0) return inOverlays;
  const saved = new Set(await gitOn(host, repository).list(['ls-tree', '-r', '-z', '--name-only', commit]));
  return [...inOverlays, ...names.filter((name) => !saved.has(name)).map((name) => `${name}, which git ignores`)];
}
