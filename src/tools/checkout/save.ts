import { existsSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { messageOf } from '../../protocol/errors.ts';
import { readFile } from '../local/files.ts';
import { statOf } from '../local/paths.ts';
import { changedSince, isDependency, isRemade } from './extras.ts';
import { builtAt, extrasOf } from './folder.ts';
import { type Git, gitOn, type Host } from './git.ts';
import { commitTree, type Snapshot, snapshot } from './snapshot.ts';
import { type Checkout, isCheckout, type Saved, type Source } from './types.ts';

/** Git holds a ref's lock for an instant. */
const STALE_LOCK_MS = 60_000;

/** What was lent to a checkout stays out of its work, even if the agent rewrites .gitignore. */
export function snapshotOf(host: Host, source: Source): Promise<Snapshot> {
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

export async function save(host: Host, checkout: Checkout): Promise<Saved> {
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
  const commit = await commitTree(git, tree, [last, ...commits], 'Work in a private checkout');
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

/** Those of the files that are on disk but not in the commit, in words. */
export async function leftOut(
  host: Host,
  { repository, top }: Checkout,
  commit: string,
  paths: string[],
): Promise<string[]> {
  const names = paths.filter((path) => existsSync(path)).map((path) => relative(top, path));
  if (names.length === 0) return [];
  const saved = new Set(await gitOn(host, repository, repository).list(['ls-tree', '-r', '-z', '--name-only', commit]));
  return names.filter((name) => !saved.has(name)).map((name) => `${name}, which git ignores`);
}
