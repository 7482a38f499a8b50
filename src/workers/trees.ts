import { join } from 'node:path';
import { UserError } from '../protocol/errors.ts';
import { gitOn, type Host, withTempFolder } from '../tools/checkout/git.ts';
import { copyIndex } from '../tools/checkout/snapshot.ts';
import type { Source } from '../tools/checkout/types.ts';

// Files travel both ways as git trees: only what differs is sent, and git checks every path that it writes.

const isObjectId = (text: unknown): text is string => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(String(text));

/** A tree's objects, without those of another that the receiver has. */
export async function pack(host: Host, repository: string, tree: string, known?: string): Promise<Buffer> {
  const git = gitOn(host, repository, repository);
  const isShared = isObjectId(known) && (await git.attempt(['cat-file', '-e', known])).exit === 0;
  const wanted = isShared ? `${tree}\n^${known}\n` : `${tree}\n`;
  const { exit, output, complaint } = await git.attempt(['pack-objects', '--revs', '--stdout', '--quiet'], wanted);
  if (exit !== 0) throw new UserError(`The files could not be packed: ${complaint.trim()}`);
  return output;
}

export async function holds(host: Host, repository: string, tree: string, name: string): Promise<boolean> {
  return (await gitOn(host, repository, repository).attempt(['cat-file', '-e', `${tree}:${name}`])).exit === 0;
}

/** Turns a folder's files from one tree into another. What has changed there besides is left as it is. */
export function advance(host: Host, source: Source, from: string, to: string, objects: Buffer): Promise<void> {
  return withTempFolder(host, async (temp) => {
    if (!isObjectId(to)) throw new UserError('That is not a tree.');
    copyIndex(source.index, join(temp, 'index'));
    const git = gitOn(host, source.repository, source.top).with({ GIT_INDEX_FILE: join(temp, 'index') });
    await Promise.all([git.run(['unpack-objects', '-q'], objects), git.run(['read-tree', '-m', '-i', from])]);
    await git.attempt(['update-index', '-q', '--ignore-submodules', '--refresh']);
    await git.run(['read-tree', '-m', '-u', from, to]);
  });
}

/** Throws if a file of the tree holds one of Coppice's keys. */
export async function refuseKeys(host: Host, repository: string, tree: string, keys: string[]): Promise<void> {
  if (keys.length === 0) return;
  const git = gitOn(host, repository, repository);
  const { exit, output } = await git.attempt(['grep', '-l', '-z', '-F', '-f', '-', tree], keys.join('\n'));
  if (exit !== 0 && exit !== 1)
    throw new UserError('The files could not be searched for provider keys, so none is sent.');
  const [found] = output.toString().split('\0');
  if (!found) return;
  const name = found.slice(tree.length + 1);
  throw new UserError(
    `${name} holds a provider key, which must not reach a worker. Remove it, or have git ignore the file.`,
  );
}
