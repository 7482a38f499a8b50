import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UserError } from '../protocol/errors.ts';
import type { Gap } from '../store/gaps.ts';
import { type GitEnvironment, gitOn } from '../tools/checkout/git.ts';
import { findGitFolders } from '../tools/local/git-folders.ts';
import { isLinkFree } from '../tools/local/paths.ts';
import { lostRepositoriesFolder, readRefs, STASH } from './snapshots/repository.ts';
import { copyRepository, copySettings } from './snapshots/repository-copy.ts';

/**
 * Puts back the objects and refs that a command destroyed. It only adds: where a ref has been made anew, the old one
 * comes back beside it, as `NAME-recovered`. Returns whether there was anything to do.
 */
export async function restoreRepository(host: GitEnvironment, { path, refs = {}, copy }: Gap): Promise<boolean> {
  const top = dirname(path);
  const { common, own } = findGitFolders(top, top) ?? { common: path, own: path };
  const git = gitOn(host, common, top).with({ GIT_DIR: own });
  const kept = copy && join(lostRepositoriesFolder(host.home), copy);
  if (kept && !existsSync(kept)) throw new UserError(`its copy is no longer in ${kept}`);
  if (!['objects', 'logs/refs', 'info'].every((name) => isLinkFree(join(common, name)))) {
    throw new UserError('its folders have been replaced by links');
  }
  if (kept) await copyRepository(kept, common);
  const present = (await readRefs(git, own))?.refs ?? {};
  const isBlank = kept && Object.keys(present).length === 0;
  if (isBlank) copySettings(kept, common, true);

  const isInHistory = async (commit: string, of: string): Promise<boolean> =>
    (await git.attempt(['merge-base', '--is-ancestor', commit, of])).exit === 0;
  const updates: string[] = [];
  const stashed: string[] = [];
  for (const [ref, commit] of Object.entries(refs)) {
    const now = present[ref];
    if (!now && ref.startsWith(STASH)) stashed.push(commit);
    else if (!now) updates.push(`create ${ref} ${commit}\n`);
    else if (now !== commit && !ref.startsWith('refs/coppice/') && !(await isInHistory(commit, now)))
      updates.push(`update ${ref}-recovered ${commit}\n`);
  }
  if (updates.length > 0) await git.run(['update-ref', '--create-reflog', '--stdin'], updates.join(''));
  for (const commit of stashed) {
    const [, subject] = (await git.run(['rev-list', '-1', '--format=%s', commit])).split('\n');
    await git.run(['update-ref', '--create-reflog', '-m', subject || 'Recovered', STASH, commit]);
  }
  if (isBlank) await git.attempt(['read-tree', 'HEAD']);
  return Boolean(kept) || updates.length + stashed.length > 0;
}
