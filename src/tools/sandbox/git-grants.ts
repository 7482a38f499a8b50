// Commits work in the workspace's repository, wherever that is. What makes git run a program later stays as it is.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { configured, findGitFolders, type GitFolders } from '../local/git-folders.ts';
import { entriesIn, movedPath, within } from '../local/paths.ts';
import { type Layout, repositoryView } from '../local/zones.ts';
import type { Grant } from './grant.ts';

const MAX_FOLDERS = 500;
/** transcrypt keeps its filter scripts in `crypt`. */
const FIXED = ['config.worktree', 'modules', 'worktrees', 'crypt', 'objects/info/alternates'];
const FIXED_IN_WORKTREE = ['commondir', 'gitdir', 'config.worktree', 'modules'];

export const gitFolders = ({ root, userHome, checkout }: Layout): GitFolders | undefined =>
  findGitFolders(checkout?.top ?? root, userHome);

function subfolders(folder: string): string[] {
  return entriesIn(folder)
    .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
    .map(({ name }) => join(folder, name));
}

function nestedRepositories(root: string): string[] {
  const near = subfolders(root).slice(0, MAX_FOLDERS);
  return [...near, ...near.flatMap(subfolders).slice(0, MAX_FOLDERS)].map((folder) => join(folder, '.git'));
}

/** Only what exists can be made read-only, and to git an empty config file or hooks folder is the same as none. */
function settingsAndHooks(folders: GitFolders): string[] {
  const { files, hooks } = configured({ ...folders, top: dirname(folders.common) });
  const inside = [...files, ...hooks].filter((path) => within(folders.common, path) && path !== folders.common);
  for (const path of inside.filter((each) => !existsSync(each))) {
    try {
      mkdirSync(hooks.includes(path) ? path : dirname(path), { recursive: true });
      if (files.includes(path)) writeFileSync(path, '', { flag: 'wx' });
    } catch {
      // It is there by now, or the command cannot make it either.
    }
  }
  return inside;
}

const readOnly = (paths: string[]): Grant[] => paths.filter(existsSync).map((path) => ({ path, access: 'read' }));

export function gitGrants(layout: Layout, writes: boolean): Grant[] {
  const folders = gitFolders(layout);
  const { root } = layout;
  // It may lie in a folder that commands otherwise find empty, such as /tmp.
  if (!writes) return folders && !within(root, folders.common) ? readOnly([folders.common]) : [];
  const closed = readOnly([join(root, '.git'), ...nestedRepositories(root)]);
  if (!folders) return closed;
  const { common, own } = folders;
  return [
    ...closed,
    { path: common, access: 'write' },
    { path: own, access: 'write' },
    ...readOnly([
      ...settingsAndHooks(folders),
      ...FIXED.map((name) => join(common, name)),
      ...FIXED_IN_WORKTREE.map((name) => join(own, name)),
    ]),
  ];
}

/** A checkout at the project's path hides the user's git folder. It gets another, with the same parts closed as the copy. */
export function usersRepositoryGrants({ checkout }: Layout, grants: Grant[]): Grant[] {
  if (!checkout?.state || !checkout.repository) return [];
  const { top, repository } = checkout;
  const view = repositoryView(checkout.state);
  const closed = grants.flatMap(({ path, access }): Grant[] => {
    const source = access === 'none' && movedPath(path, join(top, '.git'), repository);
    return source ? [{ path: movedPath(source, repository, view) as string, source, access }] : [];
  });
  return [{ path: view, source: repository, access: 'read' }, ...closed];
}

/** Git takes its config from the folder that `commondir` names, and a missing file cannot be made read-only. */
export function watchCommonDir(layout: Layout): () => void {
  const folders = gitFolders(layout);
  const path = folders && join(folders.common, 'commondir');
  const isGuarded = path !== undefined && !existsSync(path);
  return () => {
    if (isGuarded) rmSync(path, { force: true, recursive: true });
  };
}
