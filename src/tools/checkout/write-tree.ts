// Writes a folder's files to the repository, as a tree. Git is given an index that it may change.
import { join } from 'node:path';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { type Git, quoted } from './git.ts';
import type { Status } from './status.ts';
import { isAbsent } from './tree-changes.ts';
import { blockerOf, statsAt } from './versions.ts';

/** What git says of a file that is written, cut or removed as it reads it, such as a running program's database. */
const UNSTABLE = /unstable object source|short read|open\(.*No such file/;
const READS = 5;
const MOST_GONE = 200;
/** More might not fit on a command line. */
export const MOST_AMENDED = 500;

/** The new trees are loose objects, written as lightly as `write-tree` does it. */
const IMPORT = ['-c', 'core.fsync=none', '-c', 'fastimport.unpackLimit=1000000', 'fast-import', '--quiet', '--done'];
const NEVER_WRITTEN = 'refs/coppice-tree';

async function addFiles(git: Git, names: string[], options: string[] = [], reads = READS): Promise<void> {
  try {
    await git.feed(['update-index', '--add', '--remove', '--replace', ...options], names);
  } catch (error) {
    if (!UNSTABLE.test(errorMessage(error))) throw error;
    if (reads > 1) return addFiles(git, names, options, reads - 1);
    throw new UserError(`A file in ${git.cwd} keeps changing as git reads it. Stop its writer, or have git ignore it.`);
  }
}

/** From the folder's own index, which git writes whole at each step. */
export async function writeTree(git: Git, { removed }: Status, files: string[]): Promise<string> {
  // What is simply gone needs no pass of its own over the index.
  const isGone = (name: string) => !statsAt(join(git.cwd, name)) && !blockerOf(join(git.cwd, name));
  const areGone = removed.length <= MOST_GONE && removed.every(isGone);
  if (!areGone) await git.feed(['update-index', '--force-remove'], removed);
  await addFiles(git, areGone ? [...removed, ...files] : files);
  return git.run(['write-tree']);
}

/** The same tree, from the head's and an empty index, at a cost that does not grow with the repository. */
export async function amendTree(git: Git, { head, indexed, removed }: Status, files: string[]): Promise<string> {
  const present = [...indexed].filter(([, entry]) => !isAbsent(entry));
  const entries = new Map(present.map(([name, { mode, id }]) => [name, `${mode} ${id}`]));
  // A file's old entry can decide its mode and its line endings.
  const old = files.flatMap((name) => {
    const entry = entries.get(name);
    return entry ? ['--cacheinfo', `${entry.replace(' ', ',')},${name}`] : [];
  });
  await addFiles(git, files, old);
  for (const name of [...removed, ...files]) entries.delete(name);
  for (const line of files.length > 0 ? await git.list(['ls-files', '-z', '--stage']) : []) {
    const [, entry = '', name = ''] = /^(\d+ \w+) 0\t(.*)$/s.exec(line) ?? [];
    entries.set(name, entry);
  }
  const commands = [
    `commit ${NEVER_WRITTEN}\nmark :1\ncommitter Coppice <coppice@localhost> 0 +0000\ndata 0\nfrom ${head}`,
    ...[...indexed.keys()].flatMap((name) => (entries.has(name) ? [] : `D ${quoted(name)}`)),
    ...[...entries].map(([name, entry]) => `M ${entry} ${quoted(name)}`),
    `\nls :1 ""\nreset ${NEVER_WRITTEN}\n\ndone\n`,
  ];
  const [, , tree = ''] = (await git.run(IMPORT, commands.join('\n'))).split(/\s/);
  return tree;
}
