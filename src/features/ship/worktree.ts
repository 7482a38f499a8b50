// Where a commit is made. Hooks expect a working tree that has its files.
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { DEPENDENCIES } from '../../tools/checkout/extras.ts';
import { Git } from '../../tools/checkout/git.ts';
import { isFolder, resolveLinks } from '../../tools/local/paths.ts';
import { shippedFolder } from './folder.ts';
import { hooksFolder } from './hooks.ts';
import type { Repository } from './repository.ts';

export interface Worktree {
  git: Git;
  /** Options for the user's git. */
  config: string[];
}

/** Hooks run the linters and formatters that are installed in the user's folder. */
async function lendDependencies({ git, source }: Repository, top: string): Promise<void> {
  const ignored = await git.list(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  for (const name of ignored.filter((each) => DEPENDENCIES.test(basename(each)))) {
    const [from, to] = [join(source.top, name), join(top, name)];
    if (!isFolder(from) || !isFolder(dirname(to)) || resolveLinks(dirname(to)) !== dirname(to)) continue;
    // A link in the folder's own place would escape an ignore pattern that ends in a slash.
    if (!mkdirSync(to, { recursive: true })) continue;
    for (const entry of readdirSync(from)) symlinkSync(join(from, entry), join(to, entry));
  }
}

/**
 * The user's folder, unless the chat has its own checkout. That one's git folder and ignored files are the agent's, and
 * nobody has reviewed them, so the branch gets a worktree with the files of `tree` for as long as the work takes.
 */
export async function withWorktree<T>(
  repository: Repository,
  branch: string,
  tree: string,
  work: (worktree: Worktree) => Promise<T>,
): Promise<T> {
  const { git, review, source } = repository;
  if (!review.checkout) return work({ git, config: [] });
  const top = join(shippedFolder(resolveLinks(review.services.home), review.chatId), 'worktree', basename(source.top));
  const remove = () => git.attempt(['worktree', 'remove', '--force', top]);
  // A kill may have left one.
  await remove();
  const added = await new Git(git.host, source.top).attempt(['worktree', 'add', '-q', '--no-checkout', top, branch]);
  if (added.exit !== 0) throw new UserError(`Nothing was committed:\n${added.complaint.trim()}`, 'conflict');
  try {
    const own = new Git(git.host, top);
    await own.run(['read-tree', '-u', '--reset', tree]);
    await lendDependencies(repository, top);
    return await work({ git: own, config: ['-c', `core.hooksPath=${await hooksFolder(repository)}`] });
  } finally {
    await remove();
  }
}
