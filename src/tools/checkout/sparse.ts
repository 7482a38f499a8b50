// A checkout of a sparse working tree has on disk only what the user has.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Git, GitEnvironment } from './git.ts';
import { usersGit, worktreeFolder } from './origin.ts';
import { readConfig } from './own-config.ts';
import { type Entry, indexChanges, withIndexCopy } from './tree-changes.ts';
import { type Checkout, userSource } from './types.ts';
import { statsAt } from './versions.ts';

/** Turning it off leaves the patterns behind. */
export async function isSparse(host: GitEnvironment, checkout: Checkout): Promise<boolean> {
  if (!existsSync(join(worktreeFolder(checkout), 'info/sparse-checkout'))) return false;
  const setting = (await readConfig(host, checkout)).findLast(({ key }) => key === 'core.sparsecheckout');
  return setting !== undefined && /^(true|yes|on|1)$/i.test(setting.value ?? 'true');
}

/** Makes a checkout's files and index those of a commit. */
export async function checkOutFiles(host: GitEnvironment, checkout: Checkout, commit: string): Promise<void> {
  const git = usersGit(host, checkout, checkout.top).with({ GIT_INDEX_FILE: checkout.index });
  const readTree = ['read-tree', '--reset', '-u', commit];
  if (!(await isSparse(host, checkout))) {
    await git.run(readTree);
    return;
  }
  await git.run(['-c', 'core.sparseCheckout=true', ...readTree]);
  // Work that is not committed is on disk wherever it lies.
  const since = userSource(checkout).base ?? commit;
  const changed = ['diff-tree', '-r', '-z', '--name-only', '--no-renames', '--diff-filter=d', since, commit];
  const names = await git.list(changed);
  await git.feed(['update-index', '--no-skip-worktree'], names);
  await git.feed(['checkout-index', '--force', '--index'], names);
}

/** The files that an index keeps off the disk, each with its entry there if that differs from the tree's. */
export async function hiddenFiles(
  git: Git,
  top: string,
  index: string,
  tree: string,
): Promise<Map<string, Entry | undefined>> {
  const hidden = await withIndexCopy(git, index, async (indexed) => {
    const [entries, changes] = await Promise.all([indexed.list(['ls-files', '-z', '-t']), indexChanges(indexed, tree)]);
    const names = entries.filter((entry) => entry.startsWith('S ')).map((entry) => entry.slice(2));
    const isHidden = (name: string) => !changes.has(name) || !statsAt(join(top, name));
    return new Map(names.filter(isHidden).map((name) => [name, changes.get(name)?.after]));
  });
  return hidden ?? new Map();
}
