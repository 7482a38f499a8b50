// Hooks run with all of the user's access, so a change to them is an agent's way out of the sandbox.
import { readdirSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import type { FileChange } from '../../history/file-change.ts';
import { worktreeFolder } from '../../tools/checkout/origin.ts';
import { readFile } from '../../tools/local/files.ts';
import { configured } from '../../tools/local/git-folders.ts';
import { isFolder, resolveLinks, tryStat, within } from '../../tools/local/paths.ts';
import type { Repository } from './repository.ts';

/** The files from which husky, pre-commit, lefthook, lint-staged and their like take the commands that they run. */
const MANAGER_FILE =
  /(^|\/)(\.husky\/|\.?lefthook|\.pre-commit-config\.|prek\.toml$|\.overcommit\.|\.?lint-?staged|\.?simple-git-hooks\.|\.?commitlint)/;
const RUNS_PACKAGE_SCRIPTS = /\b(npm|npx|pnpm|yarn|bunx?|lint-staged)\b/;
const SCRIPT_BYTES = 1 << 20;

/** Only the user's own git can tell: Coppice's turns hooks off. */
export async function hooksFolder({ programs, source }: Repository): Promise<string> {
  const path = await programs.run('git', ['rev-parse', '--git-path', 'hooks'], { failure: 'Git’s hooks are unknown' });
  return resolveLinks(resolve(source.top, path.trimEnd()));
}

/** With links followed. */
const filesIn = (folder: string): string[] =>
  (isFolder(folder) ? readdirSync(folder) : [])
    .filter((name) => !name.endsWith('.sample'))
    .map((name) => resolveLinks(join(folder, name)))
    .filter((path) => tryStat(path)?.isFile());

/** The changed files that are hooks, that a hook or its manager names, or that configure git or a manager of hooks. */
export async function findEditedHooks(repository: Repository, changes: FileChange[]): Promise<string[]> {
  const { source, filesTop } = repository;
  const folder = await hooksFolder(repository);
  const hooks = filesIn(folder);
  const managed = [source.top, join(source.top, '.husky')]
    .flatMap(filesIn)
    .filter((path) => MANAGER_FILE.test(relative(source.top, path)));
  const scripts = [...hooks, ...managed]
    .map((path) => ((tryStat(path)?.size ?? 0) > SCRIPT_BYTES ? '' : readFile(path)))
    .join('\n');
  const named = new Set(scripts.match(/[\w.@-]+/g));
  const configs = configured({ top: source.top, common: source.repository, own: worktreeFolder(source) }).files;

  function isHook({ absolute }: FileChange): boolean {
    const name = relative(filesTop, absolute);
    const usersOwn = join(source.top, name);
    if (within(folder, usersOwn) || hooks.includes(usersOwn) || configs.includes(usersOwn)) return true;
    if (hooks.length === 0) return false;
    if (MANAGER_FILE.test(name) || named.has(basename(name))) return true;
    return basename(name) === 'package.json' && RUNS_PACKAGE_SCRIPTS.test(scripts);
  }
  return changes.filter((change) => !change.isUnchanged && isHook(change)).map(({ path }) => path);
}
