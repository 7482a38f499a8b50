// Where git keeps a workspace's repository, found without starting git.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isFolder, resolveLinks, tryReadText, tryStat, within } from './paths.ts';

export interface GitFolders {
  /** The top of the working tree. */
  top: string;
  /** Has the objects, refs, config and hooks. */
  common: string;
  /** Has the head and the index. Only a linked worktree has one apart. */
  own: string;
}

const MAX_CONFIG_FILES = 20;
const INCLUDE_SECTIONS = /^[ \t]*\[include.*(\r?\n(?![ \t]*\[).*)*/gim;

const textAt = (path: string): string => tryReadText(path) ?? '';

const pathFrom = (folder: string, path: string): string => resolveLinks(resolve(folder, path.trim()));

const valuesNamed = (name: string, config: string): string[] =>
  [...config.matchAll(new RegExp(`(?:^|\\])[ \\t]*${name}[ \\t]*=[ \\t]*(?:"([^"\\n]*)"|([^#;\\n]*))`, 'gim'))].map(
    ([, inQuotes, bare = '']) => inQuotes ?? bare,
  );

/** Anyone can write a `.git` file, so it counts only if the folder that it names points back at it. */
function followGitFile(top: string): GitFolders | undefined {
  const named = /^gitdir: (.*)/.exec(textAt(join(top, '.git')))?.[1];
  if (!named) return undefined;
  const own = pathFrom(top, named);
  const isLinked = pathFrom(own, textAt(join(own, 'gitdir'))) === join(top, '.git');
  const common = dirname(dirname(own));
  const isInRepository = dirname(own) === join(common, 'worktrees') && existsSync(join(common, 'HEAD'));
  if (isLinked && isInRepository && !within(top, own)) return { top, common, own };
  const isSubmodule = valuesNamed('worktree', textAt(join(own, 'config'))).some((path) => pathFrom(own, path) === top);
  return isSubmodule ? { top, common: own, own } : undefined;
}

/** A repository above the workspace that spans the user's home holds their settings, and is none of the project's. */
export function findGitFolders(root: string, userHome: string): GitFolders | undefined {
  for (let top = root; top === root || !within(top, userHome); top = dirname(top)) {
    const git = join(top, '.git');
    if (isFolder(git) && (top === root || existsSync(join(git, 'HEAD')))) return { top, common: git, own: git };
    if (tryStat(git)?.isFile()) return followGitFile(top);
    if (top === '/') break;
  }
  return undefined;
}

/** What a repository's config says of where git will look for settings and hooks, whether or not anything is there. */
export function configured({ top, common, own }: GitFolders): { files: string[]; hooks: string[] } {
  const files = new Set([join(common, 'config')]);
  const hooks = [join(common, 'hooks')];
  for (const file of files) {
    const text = textAt(file);
    if (/worktreeconfig/i.test(text)) files.add(join(common, 'config.worktree')).add(join(own, 'config.worktree'));
    for (const path of valuesNamed('hookspath', text)) hooks.push(pathFrom(top, path));
    for (const path of valuesNamed('path', text.match(INCLUDE_SECTIONS)?.join('\n') ?? '')) {
      if (files.size < MAX_CONFIG_FILES && !path.startsWith('~')) files.add(pathFrom(dirname(file), path));
    }
  }
  return { files: [...files], hooks };
}

/** The config files among a workspace's own files, such as a tracked `.gitconfig` that its repository includes. */
export function includedConfigs(root: string, userHome: string): string[] {
  const folders = findGitFolders(root, userHome);
  return folders ? configured(folders).files.filter((path) => within(root, path) && !isFolder(path)) : [];
}

/** Where git logs its runs in a checkout. */
export const traceFile = (top: string): string => join(top, '.git/info/coppice-trace');
