import { basename, dirname, join } from 'node:path';
import { entriesIn, isFolder, resolveLinks, within } from '../local/paths.ts';

/** A program in `bin` loads what is installed beside that folder, as in a conda environment, a venv, a JDK or Go. */
function installationOf(folder: string): string {
  const parent = dirname(folder);
  const hasLibraries = (): boolean => ['lib', 'lib64', 'libexec', 'share'].some((name) => isFolder(join(parent, name)));
  return basename(parent) === 'node_modules' || (/^s?bin$/.test(basename(folder)) && hasLibraries()) ? parent : folder;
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
      .map(({ name }) => dirname(resolveLinks(join(folder, name)))),
  );
  const all = [...new Set([...direct, ...linked].filter(isInside).map(widened))];
  return all.filter((folder) => !all.some((outer) => outer !== folder && within(outer, folder)));
}
