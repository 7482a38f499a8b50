import { basename, dirname, join, resolve } from 'node:path';
import { entriesIn, isFolder, linkTarget, MAX_LINKS, resolveLinks, within } from '../local/paths.ts';

/** A program in `bin` loads what is installed beside that folder, as in a conda environment, a venv, a JDK or Go. */
function installationOf(folder: string): string {
  const parent = dirname(folder);
  const hasLibraries = (): boolean => ['lib', 'lib64', 'libexec', 'share'].some((name) => isFolder(join(parent, name)));
  return basename(parent) === 'node_modules' || (/^s?bin$/.test(basename(folder)) && hasLibraries()) ? parent : folder;
}

/** The folder of each file that a link leads through. */
function foldersAlongLink(link: string, left = MAX_LINKS): string[] {
  const target = left > 0 && linkTarget(link);
  if (!target) return [];
  const next = resolve(resolveLinks(dirname(link)), target);
  return [dirname(next), resolveLinks(dirname(next)), ...foldersAlongLink(next, left - 1)];
}

/** What the programs on a PATH need from a folder that is emptied, such as /tmp. It is never that whole folder. */
export function toolchainsIn(emptied: string, path = ''): string[] {
  const isInside = (folder: string): boolean => within(emptied, folder) && folder !== emptied;
  const widened = (folder: string): string => [installationOf(folder)].find(isInside) ?? folder;
  const folders = path.split(':').filter((folder) => folder.startsWith('/'));
  const direct = [...new Set(folders.flatMap((folder) => [folder, resolveLinks(folder)]))].filter(isInside);
  const linked = direct.flatMap((folder) =>
    entriesIn(folder)
      .filter((entry) => entry.isSymbolicLink())
      .flatMap(({ name }) => foldersAlongLink(join(folder, name))),
  );
  const all = [...new Set([...direct, ...linked].filter(isInside).map(widened))];
  return all.filter((folder) => !all.some((outer) => outer !== folder && within(outer, folder)));
}
