import { join } from 'node:path';
import { type Git, withTempFolder } from './git.ts';
import { threeWay } from './three-way.ts';
import { type Entry, isFile, type TreeChange } from './tree-changes.ts';

export function withEntries(git: Git, tree: string, entries: Map<string, Entry>): Promise<string> {
  return withTempFolder(git.host, async (temp) => {
    const staging = git.with({ GIT_INDEX_FILE: join(temp, 'index') });
    await staging.run(['read-tree', tree]);
    const lines = [...entries].map(([name, { mode, id }]) => `${mode} ${id}\t${name}\0`);
    await staging.run(['update-index', '-z', '--index-info'], lines.join(''));
    return staging.run(['write-tree']);
  });
}

/** One entry with both changes, if they are to different lines of a text file. */
export async function combine(git: Git, { before, after }: TreeChange, other: Entry): Promise<Entry | undefined> {
  if (other.id === after.id) return other.mode === before.mode ? after : other;
  if (other.id === before.id && other.mode === before.mode) return after;
  const entries = [other, before, after];
  if (!entries.every(isFile)) return undefined;
  const blobs = await Promise.all(entries.map(({ id }) => git.attempt(['cat-file', 'blob', id])));
  if (blobs.some(({ exit }) => exit !== 0)) return undefined;
  const [now = null, base = null, wanted = null] = blobs.map(({ output }) => ({
    content: output,
    kind: 'file' as const,
  }));
  const merged = await threeWay(git.host, now, base, wanted);
  if (!merged || typeof merged === 'string') return undefined;
  const id = await git.run(['hash-object', '-w', '--stdin'], merged.content);
  return { mode: after.mode === before.mode ? other.mode : after.mode, id };
}
