// Where a checkout's tracked files come from, and where they go when it ends.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startChore } from '../chores.ts';
import { readFile } from '../local/files.ts';
import { tryStat } from '../local/paths.ts';
import { discard } from '../local/temp.ts';
import type { Git, GitEnvironment } from './git.ts';
import { addIdleCopy, type CopyKind, hasIdleCopy, takeIdleCopy } from './idle.ts';
import { isLargeIndex } from './index-file.ts';
import { usersGit } from './origin.ts';
import { readConfig } from './own-config.ts';
import { isAttributes, scrub } from './scrub.ts';
import { TICK_MS } from './snapshot.ts';
import { checkOutFiles, isSparse } from './sparse.ts';
import { isAbsent, isFile, type TreeChange, treeAndSubmoduleChanges } from './tree-changes.ts';
import type { Checkout } from './types.ts';

/** Git tries each name on each file that it comes to. */
const MOST_NAMED = 500;
/** An agent that is still at work after this long may get company. */
const SPARE_AFTER_MS = 1000;

/** These decide what git makes of a blob as it writes it. */
const CONVERSIONS = /^(core\.(autocrlf|eol|symlinks|filemode|attributesfile)$|filter\.|lfs\.)/;

function usersAttributes({ env }: GitEnvironment, setting: string | undefined): string {
  const home = env.HOME || homedir();
  return (
    setting?.replace(/^~(?=\/)/, () => home) ?? join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/attributes')
  );
}

async function kindFor(host: GitEnvironment, checkout: Checkout): Promise<CopyKind> {
  const { repository } = checkout;
  const conversions = (await readConfig(host, checkout)).filter(({ key }) => CONVERSIONS.test(key));
  const hash = createHash('sha256').update(JSON.stringify([host.home, repository, conversions]));
  hash.update(readFile(join(repository, 'info/attributes')) ?? '');
  const own = conversions.findLast(({ key }) => key === 'core.attributesfile')?.value;
  hash.update(String(tryStat(usersAttributes(host, own))?.ctimeMs));
  return { repository, key: hash.digest('hex').slice(0, 16) };
}

const gitOnCopy = (host: GitEnvironment, checkout: Checkout, copy: string): Git =>
  usersGit(host, checkout, join(copy, 'files')).with({ GIT_INDEX_FILE: join(copy, 'index') });

/**
 * Git reads a file again, each time that it looks, while the index is from the same second as the file. Nobody writes to
 * new files before the next second has begun, so their index can be dated then.
 */
async function outwaitSecond(index: string): Promise<void> {
  const next = Math.floor(statSync(index).mtimeMs / 1000) + 1;
  await sleep(Math.min(1000, Math.max(0, next * 1000 - Date.now())) + TICK_MS);
  utimesSync(index, next, next);
}

/** Says which commit an idle copy has. */
const commitFile = (copy: string): string => join(copy, 'commit');

async function update(git: Git, from: string, commit: string): Promise<void> {
  const changes = [...(await treeAndSubmoduleChanges(git, from, commit))];
  if (changes.some(([name]) => isAttributes(name))) throw new Error('Any file may now be written otherwise.');
  if (changes.length === 0) return;
  const isEditOrNew = ([name, { before, after }]: [string, TreeChange]) =>
    isFile(after) && (isFile(before) || isAbsent(before)) && !name.includes('\uFFFD');
  if (changes.length > MOST_NAMED || !changes.every(isEditOrNew))
    return void (await git.run(['read-tree', '-m', '-u', commit]));
  // `read-tree` would walk every tree, which in a large repository takes longer than all the rest.
  const checkOut = ['checkout', '--quiet', commit, '--pathspec-from-file=-', '--pathspec-file-nul'];
  await git
    .with({ GIT_LITERAL_PATHSPECS: '1' })
    .run(['-c', 'core.preloadIndex=false', ...checkOut], changes.map(([name]) => name).join('\0'));
}

async function reuse(host: GitEnvironment, checkout: Checkout, kind: CopyKind, commit: string): Promise<boolean> {
  const { top, index } = checkout;
  const copy = await takeIdleCopy(host.home, kind);
  if (!copy) return false;
  try {
    const from = readFileSync(commitFile(copy), 'utf8');
    if (from !== commit) await update(gitOnCopy(host, checkout, copy), from, commit);
    renameSync(join(copy, 'index'), index);
    renameSync(join(copy, 'files'), top);
    rmSync(copy, { recursive: true });
    return true;
  } catch {
    startChore(() => discard(host.home, copy));
    return false;
  }
}

/** Writes a commit's files and their index, or brings an idle copy up to date. Gives their kind if they are worth keeping. */
export async function placeFiles(
  host: GitEnvironment,
  checkout: Checkout,
  commit: string,
): Promise<CopyKind | undefined> {
  const { top, index, parent } = checkout;
  mkdirSync(dirname(top), { recursive: true });
  const isReusable = isLargeIndex(parent.index) && !(await isSparse(host, checkout));
  const kind = isReusable ? await kindFor(host, checkout) : undefined;
  if (kind && (await reuse(host, checkout, kind, commit))) return kind;
  mkdirSync(top, { recursive: true });
  await checkOutFiles(host, checkout, commit);
  if (kind) await outwaitSecond(index);
  return kind;
}

/** By key. Each new checkout puts it off, so that a spare is written only once those that start together have theirs. */
const spareTimers = new Map<string, NodeJS.Timeout>();

/** Sees to it that a further agent finds an idle copy while this checkout is in use. */
export function keepSpare(host: GitEnvironment, checkout: Checkout, kind: CopyKind, commit: string): void {
  function addSpare(): void {
    spareTimers.delete(kind.key);
    if (!tryStat(checkout.top) || hasIdleCopy(host.home, kind)) return;
    addIdleCopy(host.home, kind, async (copy, closing) => {
      mkdirSync(join(copy, 'files'));
      await gitOnCopy(host, checkout, copy).until(closing).run(['read-tree', '--reset', '-u', commit]);
      writeFileSync(commitFile(copy), commit);
      await outwaitSecond(join(copy, 'index'));
    });
  }
  clearTimeout(spareTimers.get(kind.key));
  spareTimers.set(kind.key, setTimeout(addSpare, SPARE_AFTER_MS).unref());
}

/** In the background, makes an idle copy of a checkout that was built from `commit` and moved to `used`, and deletes the rest. */
export function recycle(host: GitEnvironment, checkout: Checkout, kind: CopyKind, used: string, commit: string): void {
  const { top, index } = checkout;
  addIdleCopy(host.home, kind, async (copy) => {
    try {
      const builtAt = statSync(join(used, 'index')).ctimeMs;
      renameSync(join(used, 'index'), join(copy, 'index'));
      await scrub(gitOnCopy(host, checkout, copy), join(used, relative(dirname(index), top)), commit, builtAt);
      writeFileSync(commitFile(copy), commit);
    } finally {
      startChore(() => discard(host.home, used));
    }
  });
}
