import { existsSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { messageOf } from '../../protocol/errors.ts';
import { readFile } from '../local/files.ts';
import { statOf, within } from '../local/paths.ts';
import { changedSince, isDependency, isRemade } from './extras.ts';
import { builtAt, extrasOf } from './folder.ts';
import { type Git, type GitEnvironment, gitOn, withTempFolder } from './git.ts';
import { commitTree, ignoredAmong, type Snapshot, snapshot } from './snapshot.ts';
import { type Checkout, isCheckout, type Saved, type Source } from './types.ts';

/** Git holds a ref's lock for an instant. */
const STALE_LOCK_MS = 60_000;
const MESSAGE = 'Work in a private checkout';

/** What was lent to a checkout stays out of its work, even if the agent rewrites .gitignore. */
export function snapshotOf(host: GitEnvironment, source: Source): Promise<Snapshot> {
  const extras = extrasOf(source);
  if (!extras || !isCheckout(source)) return snapshot(host, source, []);
  const since = builtAt(source);
  const lent = extras.brought.filter((name) => isDependency(name) || !changedSince(join(source.top, name), since));
  return snapshot(host, source, [...extras.nested, ...lent]);
}

/**
 * Fetches the commits that the agent made and the ref does not reach yet: on any branch, on a detached head or in the stash.
 * Fetching is the one thing that git can safely do with a repository whose config is not trusted.
 */
async function fetchCommits(git: Git, { top, ref }: Checkout): Promise<string[]> {
  const own = join(top, '.git');
  const stashed =
    readFile(join(own, 'logs/refs/stash'))
      ?.toString()
      .match(/(?<=^\w+ )[0-9a-f]{40,64}/gm) ?? [];
  const tips = (await git.run(['ls-remote', own])).match(/^[0-9a-f]+(?=\t(HEAD|refs\/heads\/.*)$)/gm) ?? [];
  const ids = [...new Set([...tips, ...stashed])];
  const missing = (await git.run(['cat-file', '--batch-check'], ids.join('\n'))).match(/^\w+(?= missing$)/gm);
  const fetch = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
  if (missing) await git.run([...fetch, own, ...missing]);
  const unreached = await git.run(
    ['rev-list', '--stdin', '--not', ref, '--branches', '--tags', '--remotes'],
    ids.join('\n'),
  );
  return ids.filter((id) => unreached.includes(id));
}

export async function save(host: GitEnvironment, checkout: Checkout): Promise<Saved> {
  const { repository, ref } = checkout;
  const git = gitOn(host, repository, repository);
  const last = await git.run(['rev-parse', '--verify', ref]);
  const extras = extrasOf(checkout);
  if (!extras) return { commit: last, unsaved: [] };

  const { tree, nested, ignored, garbled = [] } = await snapshotOf(host, checkout);
  const isWork = (name: string) =>
    !isRemade(name) && (!extras.brought.includes(name) || changedSince(join(checkout.top, name), builtAt(checkout)));
  const unsaved = [
    ...nested.map((name) => `the repository ${name}`),
    ...garbled.map((name) => `${name}, whose name is not UTF-8`),
    ...ignored.filter(isWork).map((name) => `${name}, which git ignores`),
  ];
  const commits = await fetchCommits(git, checkout).catch((error) => {
    unsaved.push(`its own commits and stash (${messageOf(error)})`);
    return [];
  });
  const commit = await commitTree(git, tree, [last, ...commits], MESSAGE);
  // A crash that took git with it leaves the lock, which would fail every later save.
  const lock = join(repository, `${ref}.lock`);
  if (Date.now() - (statOf(lock)?.mtimeMs ?? Infinity) > STALE_LOCK_MS) rmSync(lock, { force: true });
  try {
    if (commit !== last) await git.run(['update-ref', ref, commit, last]);
  } catch (error) {
    // Another process has saved it meanwhile, perhaps for a diff.
    if ((await git.run(['rev-parse', '--verify', ref])) !== last) return save(host, checkout);
    throw error;
  }
  return { commit, unsaved };
}

const quoted = (name: string): string => `"${name.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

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
  { repository, top }: Checkout,
  commit: string,
  paths: string[],
): Promise<string[]> {
  const names = paths.filter((path) => existsSync(path)).map((path) => relative(top, path));
  if (names.length === 0) return [];
  const saved = new Set(await gitOn(host, repository, repository).list(['ls-tree', '-r', '-z', '--name-only', commit]));
  return names.filter((name) => !saved.has(name)).map((name) => `${name}, which git ignores`);
}
