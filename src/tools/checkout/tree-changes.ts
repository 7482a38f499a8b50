import type { Git } from './git.ts';

/** A file as a tree or an index has it. */
export interface Entry {
  mode: string;
  id: string;
}

export interface TreeChange {
  before: Entry;
  after: Entry;
}

export const isAbsent = ({ mode }: Entry): boolean => mode === '000000';

async function rawDiff(git: Git, command: string, args: string[]): Promise<Map<string, TreeChange>> {
  const fields = await git.list([command, '-z', '--raw', '--no-renames', '--ignore-submodules=all', ...args]);
  const changes = new Map<string, TreeChange>();
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode = '', mode = '', oldId = '', id = ''] = (fields[at] ?? '').slice(1).split(' ');
    changes.set(fields[at + 1] ?? '', { before: { mode: oldMode, id: oldId }, after: { mode, id } });
  }
  return changes;
}

/** By name from the top. */
export const treeChanges = (git: Git, from: string, to: string) => rawDiff(git, 'diff-tree', ['-r', from, to]);

export const indexChanges = (git: Git, from: string) => rawDiff(git, 'diff-index', ['--cached', from]);
