// Tells an agent's own work from what git did to its files. A switch of branch takes the user's uncommitted changes out
// of a checkout, and a pull puts others' commits in. Neither is the agent's work, so neither is saved as that.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Git, withTempFolder } from './git.ts';
import { findFooting, type History, unreached } from './own-history.ts';
import { builtFrom } from './own-repository.ts';
import { findRestored } from './restores.ts';
import { hiddenFiles } from './sparse.ts';
import { threeWay } from './three-way.ts';
import { type Entry, isAbsent, type TreeChange, treeChanges } from './tree-changes.ts';
import { type Checkout, userSource } from './types.ts';

export interface Work {
  tree: string;
  /** Files whose changes did not apply to the checkout's start, each with the commit whose version the agent changed. */
  changedFrom: Map<string, string>;
}

interface Present {
  /** The tree of the files on disk. */
  files: string;
  /** The commit of the last save. */
  last: string;
  kept: string;
  /** Undefined if its repository cannot be read. */
  history: History | undefined;
}

const TRAILER = /^Changed-From: (\w+) (".*")$/gm;

/** For a commit's message, where a merge finds it with `readChangedFrom`. */
export const trailers = ({ changedFrom }: Work): string[] =>
  [...changedFrom].map(([name, commit]) => `Changed-From: ${commit} ${JSON.stringify(name)}`);

export async function readChangedFrom(git: Git, since: string, commit: string): Promise<Work['changedFrom']> {
  const messages = await git.run(['rev-list', '--first-parent', '--format=%b', commit, `^${since}`]);
  return new Map([...messages.matchAll(TRAILER)].map(([, from = '', name = '']) => [JSON.parse(name), from]));
}

function withEntries(git: Git, tree: string, entries: Map<string, Entry>): Promise<string> {
  return withTempFolder(git.host, async (temp) => {
    const staging = git.with({ GIT_INDEX_FILE: join(temp, 'index') });
    await staging.run(['read-tree', tree]);
    const lines = [...entries].map(([name, { mode, id }]) => `${mode} ${id}\t${name}\0`);
    await staging.run(['update-index', '-z', '--index-info'], lines.join(''));
    return staging.run(['write-tree']);
  });
}

/** One entry with both changes, if they are to different lines of a text file. */
async function combine(git: Git, { before, after }: TreeChange, other: Entry): Promise<Entry | undefined> {
  if (other.id === after.id) return other.mode === before.mode ? after : other;
  const entries = [other, before, after];
  if (!entries.every(({ mode }) => mode.startsWith('100'))) return undefined;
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

/** Moves the changes that a tree has over one commit onto another, as a rebase would. */
async function transplant(git: Git, work: Work, from: string, onto: string): Promise<Work> {
  const [own, others] = await Promise.all([treeChanges(git, from, work.tree), treeChanges(git, from, onto)]);
  const changedFrom = new Map(work.changedFrom);
  const entries = new Map<string, Entry>();
  for (const [name, change] of own) {
    const other = others.get(name)?.after;
    const combined = other ? await combine(git, change, other) : change.after;
    if (!combined && !changedFrom.has(name)) changedFrom.set(name, from);
    entries.set(name, combined ?? change.after);
  }
  const tree = await withEntries(git, onto, entries);
  // A file that takes the place of a folder, or the other way round, has pushed these out.
  for (const [name, { after }] of await treeChanges(git, onto, tree)) {
    if (isAbsent(after) && !own.has(name)) changedFrom.set(name, from);
  }
  return { tree, changedFrom };
}

/** Work that has been merged is the user's, and stays so when the agent stashes it or leaves it on another branch. */
async function withMergedWork(git: Git, work: Work, built: string, kept: string, { head, tips }: History) {
  const setAside = await unreached(git, tips, head ? [head, built] : [built]);
  if (setAside.length === 0) return work;
  const list = ['diff-tree', '--stdin', '-r', '-z', '--root', '--name-only', '--diff-merges=first-parent'];
  const names = new Set((await git.run([...list, '--no-commit-id'], `${setAside.join('\n')}\n`)).split('\0'));
  const merged = [...(await treeChanges(git, built, kept))].filter(([name]) => names.has(name));
  const onto = await withEntries(git, built, new Map(merged.map(([name, { after }]) => [name, after])));
  return { ...work, tree: (await transplant(git, work, built, onto)).tree };
}

/** Puts back the user's uncommitted changes that git took out of single files. */
async function withUsersChanges(git: Git, checkout: Checkout, work: Work, last: string): Promise<Work> {
  const committed = userSource(checkout).base;
  if (!committed || committed === checkout.base) return work;
  const restored = await findRestored(git, checkout, { committed, last, now: work.tree });
  if (restored.length === 0) return work;
  const own = await treeChanges(git, committed, work.tree);
  const changedFrom = new Map(work.changedFrom);
  const entries = new Map<string, Entry>();
  for (const [name, { after: users }] of restored) {
    const change = own.get(name);
    const combined = change ? await combine(git, change, users) : users;
    if (combined) entries.set(name, combined);
    else changedFrom.set(name, committed);
  }
  return { tree: await withEntries(git, work.tree, entries), changedFrom };
}

/** To narrow a sparse checkout deletes nothing. */
async function withHiddenFiles(git: Git, { top }: Checkout, tree: string): Promise<string> {
  if (!existsSync(join(top, '.git/info/sparse-checkout'))) return tree;
  const hidden = await hiddenFiles(git, top, join(top, '.git/index'), tree);
  const entries = new Map([...hidden].filter((each): each is [string, Entry] => each[1] !== undefined));
  return entries.size > 0 ? withEntries(git, tree, entries) : tree;
}

/** The files that the checkout started with, and the agent's own changes to them. */
export async function ownWork(git: Git, checkout: Checkout, { files, last, kept, history }: Present): Promise<Work> {
  if (!history) return { tree: files, changedFrom: new Map() };
  let work: Work = { tree: await withHiddenFiles(git, checkout, files), changedFrom: new Map() };
  const built = builtFrom(checkout);
  const { start, pulls } = await findFooting(git, history, built);
  for (const merge of pulls) {
    const fork = await git.attempt(['merge-base', `${merge}^1`, `${merge}^2`]);
    if (fork.exit !== 0) continue;
    work = await transplant(git, work, await git.run(['rev-parse', `${merge}^2`]), fork.output.toString().trim());
  }
  if (start !== built) work = await transplant(git, work, start ?? (await git.run(['mktree'])), built);
  work = await withUsersChanges(git, checkout, work, last);
  return kept === built ? work : withMergedWork(git, work, built, kept, history);
}
