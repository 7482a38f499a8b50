// A checkout's ref. Each save replaces the one before, back to the last commit that was kept: the start, a merge or an
// ending. So what a step made and a later one removed does not stay in the user's repository.
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { readFile, writeWhole } from '../local/files.ts';
import { tryStat } from '../local/paths.ts';
import { Recent } from '../recent.ts';
import { type Git, type GitEnvironment, gitOn } from './git.ts';
import { builtFrom } from './own-repository.ts';
import { type Checkout, userSource } from './types.ts';

export interface Tip {
  commit: string;
  tree: string;
  parents: string;
  message: string;
}

/** In Coppice's home, where it outlasts both the checkout's folder and the ref. */
const keptFile = ({ home }: GitEnvironment, { ref }: Checkout): string => join(home, 'kept', basename(ref));
const backUpFolder = ({ index }: Checkout): string => join(dirname(index), 'start-objects');

export function markKept(host: GitEnvironment, checkout: Checkout, commit: string): void {
  writeWhole(keptFile(host, checkout), Buffer.from(commit));
}

export const keptCommit = (host: GitEnvironment, checkout: Checkout): string | undefined =>
  readFile(keptFile(host, checkout))?.toString() || undefined;

const mergedFile = (host: GitEnvironment, checkout: Checkout): string => `${keptFile(host, checkout)}.merged`;

/** Its work up to this commit goes into its parent's files. */
export function markMerged(host: GitEnvironment, checkout: Checkout, commit: string): void {
  markKept(host, checkout, commit);
  writeWhole(mergedFile(host, checkout), Buffer.from(commit));
}

export const mergedCommit = (host: GitEnvironment, checkout: Checkout): string | undefined =>
  readFile(mergedFile(host, checkout))?.toString() || undefined;

export function forgetKept(host: GitEnvironment, checkout: Checkout): void {
  for (const file of [keptFile(host, checkout), mergedFile(host, checkout)]) fs.rmSync(file, { force: true });
}

const knownTips = new Recent<Tip>(256);

export const rememberTip = (tip: Tip): void => void knownTips.set(tip.commit, tip);

/** Undefined if the ref has been deleted. */
export async function readTip(git: Git, { repository, ref }: Checkout): Promise<Tip | undefined> {
  // A ref's own file, where it has one, comes before any other store.
  const file = join(repository, ref);
  const known = tryStat(file) && knownTips.get(readFile(file)?.toString().trim() ?? '');
  if (known) return known;
  const fields = await git.run(['for-each-ref', '--format=%(objectname)%00%(tree)%00%(parent)%00%(contents)', ref]);
  const [commit, tree = '', parents = '', message = ''] = fields.split('\0');
  if (!commit) return undefined;
  const tip = { commit, tree, parents, message: message.trimEnd() };
  rememberTip(tip);
  return tip;
}

/** Only the ref holds the uncommitted files that a checkout started from, and its merge needs them. */
export async function backUpStart(host: GitEnvironment, checkout: Checkout, commit: string): Promise<void> {
  const { base } = userSource(checkout);
  const folder = backUpFolder(checkout);
  fs.rmSync(folder, { recursive: true, force: true });
  if (commit === base) return;
  fs.mkdirSync(join(folder, 'info'), { recursive: true });
  fs.writeFileSync(join(folder, 'info/alternates'), `${join(checkout.repository, 'objects')}\n`);
  const git = gitOn(host, checkout.repository).with({ GIT_OBJECT_DIRECTORY: folder });
  const pack = ['pack-objects', '--revs', '--quiet', '--window=0', '--compression=1', join(folder, 'pack-start')];
  // The checkout works without it.
  await git.attempt(pack, base ? `${commit}\n^${base}\n` : `${commit}\n`);
}

/** For a ref that has been deleted: the newest kept commit that the repository has, or can be given again. */
export async function findLostCommit(git: Git, checkout: Checkout, isOnDisk: boolean): Promise<string> {
  const has = async (commit: string) => (await git.attempt(['cat-file', '-e', commit])).exit === 0;
  const kept = keptCommit(git.host, checkout);
  if (kept && (await has(kept))) return kept;
  if (isOnDisk) {
    const folder = backUpFolder(checkout);
    const packs = fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => name.endsWith('.pack')) : [];
    for (const name of packs) await git.run(['unpack-objects', '-q'], await fs.promises.readFile(join(folder, name)));
    if (await has(builtFrom(checkout))) return builtFrom(checkout);
  }
  throw new UserError(`${checkout.ref} has been deleted, and the repository no longer has its work.`, 'not_found');
}
