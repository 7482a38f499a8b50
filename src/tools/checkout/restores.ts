// `git checkout main -- .` and `git revert HEAD` take the user's uncommitted changes out of a checkout's files, but leave
// its head on the same line. Only the command tells that from an agent's deliberate edit.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readFile, writeWhole } from '../local/files.ts';
import type { Git } from './git.ts';
import { indexChanges, type TreeChange, treeChanges, withIndexCopy } from './tree-changes.ts';
import type { Checkout } from './types.ts';

const RESTORES = /\bgit\b[^;&|\n]*\s(checkout(?! -b)|restore|revert|read-tree|apply (-R|--reverse)|show \S+:\S+ *>)/;

const pendingFile = ({ index }: Checkout): string => join(dirname(index), 'may-have-restored');
const namesFile = ({ index }: Checkout): string => join(dirname(index), 'restored.json');

/** To be called once a command has run in it. */
export function noteCommand(checkout: Checkout, command: string): void {
  if (RESTORES.test(command) && existsSync(dirname(checkout.index))) writeFileSync(pendingFile(checkout), '');
}

/** The user's uncommitted changes that git has taken out. It compares their last commit with the last save and the files now. */
export async function findRestored(
  git: Git,
  checkout: Checkout,
  { committed, last, now }: Record<'committed' | 'last' | 'now', string>,
): Promise<[name: string, uncommitted: TreeChange][]> {
  const isPending = existsSync(pendingFile(checkout));
  const names = new Set<string>(JSON.parse(readFile(namesFile(checkout))?.toString() ?? '[]'));
  if (!isPending && names.size === 0) return [];
  const uncommitted = await treeChanges(git, committed, checkout.base);
  if (isPending) {
    const [before, after, staged] = await Promise.all([
      treeChanges(git, committed, last),
      treeChanges(git, committed, now),
      // The same command may have gone on to edit the file.
      withIndexCopy(git, join(checkout.top, '.git/index'), (indexed) => indexChanges(indexed, committed)),
    ]);
    for (const name of uncommitted.keys()) {
      const isAsCommitted =
        !after.has(name) || (staged?.has(name) === false && after.get(name)?.after.id !== before.get(name)?.after.id);
      if (before.has(name) && isAsCommitted) names.add(name);
    }
    writeWhole(namesFile(checkout), Buffer.from(JSON.stringify([...names])));
    rmSync(pendingFile(checkout), { force: true });
  }
  return [...uncommitted].filter(([name]) => names.has(name));
}
