import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { giveWay } from '../../time/pace.ts';
import { applyAll } from '../../tools/checkout/apply.ts';
import { type GitEnvironment, gitOn, withTempFolder } from '../../tools/checkout/git.ts';
import { copyIndex } from '../../tools/checkout/index-file.ts';
import { changesBetween } from '../../tools/checkout/merge.ts';
import { threeWay } from '../../tools/checkout/three-way.ts';
import type { Checkout, Source } from '../../tools/checkout/types.ts';
import { sameVersion, versionAt } from '../../tools/checkout/versions.ts';

// Files travel both ways as git trees: only what differs is sent, and git checks every path that it writes.

const isObjectId = (text: unknown): text is string => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(String(text));

/** A tree's objects, without those of another that the receiver has. */
export async function pack(host: GitEnvironment, repository: string, tree: string, known?: string): Promise<Buffer> {
  const git = gitOn(host, repository);
  const isShared = isObjectId(known) && (await git.attempt(['cat-file', '-e', known])).exit === 0;
  const wanted = isShared ? `${tree}\n^${known}\n` : `${tree}\n`;
  const { exit, output, complaint } = await git.attempt(['pack-objects', '--revs', '--stdout', '--quiet'], wanted);
  if (exit !== 0) throw new UserError(`The files could not be packed: ${complaint.trim()}`);
  return output;
}

export async function holds(host: GitEnvironment, repository: string, tree: string, name: string): Promise<boolean> {
  return (await gitOn(host, repository).attempt(['cat-file', '-e', `${tree}:${name}`])).exit === 0;
}

export async function unpack(host: GitEnvironment, repository: string, objects: Buffer): Promise<void> {
  await gitOn(host, repository).run(['unpack-objects', '-q'], objects);
}

/**
 * Takes in a worker's tree, which may hold only what is in its pack or in the tree before. Otherwise a worker could name
 * any object of the repository, have it put into the checkout, and so be sent it later.
 */
export function accept(
  host: GitEnvironment,
  repository: string,
  from: string,
  to: string,
  objects: Buffer,
): Promise<void> {
  return withTempFolder(host, async (temp) => {
    if (!isObjectId(to)) throw new UserError('That is not a tree.');
    const git = gitOn(host, repository);
    // Unlike unpacking, indexing refuses a pack whose deltas lean on objects outside it.
    await git.run(['index-pack', '--stdin', join(temp, 'sent.pack')], objects);
    const [index] = await Promise.all([
      git.run(['show-index'], readFileSync(join(temp, 'sent.idx'))),
      unpack(host, repository, objects),
    ]);
    const sent = new Set(index.match(/(?<= )\w+(?= )/g));
    const needed = await git.attempt(['rev-list', '--objects', '--no-object-names', to, `^${from}`]);
    const ids = needed.output.toString().match(/\w+/g) ?? [];
    // An object that is missing and one that is private get the same answer.
    if (needed.exit !== 0 || !ids.every((id) => sent.has(id)))
      throw new UserError('It named files that it did not send.');
  });
}

/** Turns a folder's files from one tree into another. It changes nothing, and throws, if any of those has changed there. */
export function advance(host: GitEnvironment, source: Source, from: string, to: string): Promise<void> {
  return withTempFolder(host, async (temp) => {
    copyIndex(source.index, join(temp, 'index'));
    const git = gitOn(host, source.repository, source.top).with({ GIT_INDEX_FILE: join(temp, 'index') });
    await git.run(['read-tree', '-m', '-i', from]);
    await git.attempt(['update-index', '-q', '--ignore-submodules', '--refresh']);
    await git.run(['read-tree', '-m', '-u', from, to]);
  });
}

/**
 * Advances a checkout whose files have changed meanwhile. Where both changes cannot be kept, or `byLine` is off, the
 * file becomes as `to` has it. Returns those files' names.
 */
export async function reconcile(
  host: GitEnvironment,
  checkout: Checkout,
  trees: [from: string, to: string],
  byLine: boolean,
): Promise<string[]> {
  const writes = await changesBetween(host, { ...checkout, parent: checkout }, trees);
  const overwritten: string[] = [];
  for (const write of writes) {
    const { path, before: base, after: wanted } = write;
    await giveWay();
    write.before = versionAt(path);
    const merged = await threeWay(host, write.before, base, wanted);
    if (typeof merged !== 'string' && (byLine || sameVersion(merged, wanted))) write.after = merged;
    else overwritten.push(relative(checkout.top, path));
  }
  const [conflict] = (await applyAll(host, writes, [], { keep() {}, beforeWrites() {} })).conflicts;
  if (conflict) throw new UserError(`${relative(checkout.top, conflict.path)}: ${conflict.reason}`);
  return overwritten;
}

/** Throws if a file of the tree holds one of Coppice's keys. */
export async function refuseKeys(
  host: GitEnvironment,
  repository: string,
  tree: string,
  keys: string[],
): Promise<void> {
  if (keys.length === 0) return;
  const git = gitOn(host, repository);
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
