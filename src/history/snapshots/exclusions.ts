// What a snapshot leaves out.
import { existsSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { isRemade } from '../../tools/checkout/extras.ts';
import { statsAt } from '../../tools/checkout/versions.ts';
import { entriesIn } from '../../tools/local/paths.ts';
import { MAX_FILE_MIB } from '../../tools/workspace.ts';
import type { GitView } from './git-view.ts';
import type { Held } from './mirror.ts';

export const LIMITS = {
  /** One file that was there, and one that a command made. */
  fileBytes: MAX_FILE_MIB << 20,
  newFileBytes: 8 << 20,
  /** All that commands make between two snapshots. */
  newFiles: 10_000,
  newBytes: 128 << 20,
  /** Once the copies have `copiedBytes`, only files up to `smallBytes` are added. */
  smallBytes: 1 << 20,
  copiedBytes: 256 << 20,
  /** An ignored folder with more is left out whole. */
  ignoredEntries: 2000,
  /** With more than these, no snapshot is taken. */
  allEntries: 500_000,
  allBytes: 2048 * 2 ** 20,
};

const CACHES = /^(__pycache__|\.(pytest|mypy|ruff)_cache|\.DS_Store|\.coppice-\w+\.tmp)$/;
const MARKS = ['pyvenv.cfg', 'CACHEDIR.TAG'];
/** Beside those that checkouts know. Any of them may be source, so they count only if git ignores them. */
const OUTPUT =
  /^(out|obj|cache|_build|_site|zig-out|storybook-static|cmake-build-.*|\.(build|output|nuxt|svelte-kit|angular|nx|docusaurus|pnpm-store|dart_tool|terraform))$/;
const ENTRIES_STAMPED = 50;

/** Stops counting at the limit. */
export function hasManyEntries(folder: string): boolean {
  const folders = [folder];
  let count = 0;
  for (const each of folders) {
    for (const entry of entriesIn(each)) {
      if (++count > LIMITS.ignoredEntries) return true;
      if (entry.isDirectory()) folders.push(join(each, entry.name));
    }
  }
  return false;
}

/** For a folder that is left out: it differs after most changes in it, and costs little. */
export function shallowStamp(folder: string, stats: Stats): string {
  const names = entriesIn(folder)
    .slice(0, ENTRIES_STAMPED)
    .map(({ name }) => name);
  // A virtual environment's packages lie deeper.
  const pythons = names.includes('pyvenv.cfg') ? entriesIn(`${folder}/lib`) : [];
  const packages = pythons.map(({ name }) => `lib/${name}/site-packages`);
  const times = [...names, ...packages].map((name) => statsAt(`${folder}/${name}`)?.ctimeMs ?? 0);
  return String(Math.max(stats.ctimeMs, ...times));
}

export const isCache = (name: string): boolean => CACHES.test(name);

/** How a folder that is new to the mirror is held. `isLarge` is asked only if its name does not decide. */
export async function judgeFolder(path: string, name: string, git: GitView, isLarge: () => boolean): Promise<Held> {
  const base = basename(name);
  if (base === '.git') return name === base ? 'skipped' : 'large';
  if (base === 'node_modules') return !isLarge() && (await git.tracksModules(name)) ? 'folder' : 'generated';
  if (MARKS.some((mark) => existsSync(join(path, mark)))) return 'generated';
  const looksGenerated = isRemade(base) || OUTPUT.test(base) || existsSync(join(path, 'CMakeCache.txt'));
  if (looksGenerated && (git.repository ? await git.isIgnored(name) : isLarge())) return 'generated';
  return isLarge() && (await git.isIgnored(name)) ? 'large' : 'folder';
}

/** Object files and the like, and large logs and programs, where git ignores them. */
export async function isGeneratedFile(name: string, { size, mode }: Stats, git: GitView): Promise<boolean> {
  const isOutput = size > LIMITS.newFileBytes && (name.endsWith('.log') || (mode & 0o100) > 0);
  return (isOutput || isRemade(name)) && git.isIgnored(name);
}
