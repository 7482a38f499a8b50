import * as fs from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { resolveLinks, within } from '../local/paths.ts';
import { statsAt } from './versions.ts';

/** What a checkout has beyond git's files. */
export interface Extras {
  /** Ignored files and folders that came from the parent, by name. */
  brought: string[];
  /** Nested repositories, by name. They are links to the parent's, and read-only. */
  nested: string[];
  /** The folders that links lead into. */
  borrowed: string[];
}

const DEPENDENCIES = /^(node_modules|bower_components|\.?venv|\.yarn|vendor|Pods|deps|\.bundle)$/;
const CACHES =
  /^(__pycache__|\.[\w-]*cache|\.vite[\w-]*|\.tmp|\.turbo|\.next|\.gradle|\.tox|\.DS_Store|\.coppice-.*\.tmp)$/;
const BUILT = /^(dist|build|target|coverage|\.coverage|\.nyc_output|.*\.(pyc|o|class|tsbuildinfo|egg-info))$/;
/** Folders of packages, whose links may lead back into the project. */
const GROUPS = /^(@.*|\.bin|bin)$/;

export const isDependency = (name: string): boolean => DEPENDENCIES.test(basename(name));
export const isRemade = (name: string): boolean =>
  [DEPENDENCIES, CACHES, BUILT].some((kind) => kind.test(basename(name)));

const isNote = (path: string): boolean => basename(path).startsWith('.') && isDependency(dirname(path));

interface Size {
  files: number;
  bytes: number;
}

/** How much is copied outright, for one folder and for all. More would no longer be at once. */
const ONE: Size = { files: 1000, bytes: 32 << 20 };
const ALL: Size = { files: 4000, bytes: 128 << 20 };

/** Such as a database's folder that a container owns. */
function isClosed(path: string, stats: fs.Stats | undefined): boolean {
  try {
    if (stats?.isDirectory()) fs.accessSync(path, fs.constants.R_OK | fs.constants.X_OK);
    else if (stats?.isFile()) fs.accessSync(path, fs.constants.R_OK);
    return false;
  } catch {
    return true;
  }
}

/** Undefined as soon as it is over the limit, or if some of it cannot be read. */
function measure(path: string, limit: Size): Size | undefined {
  const size = { files: 0, bytes: 0 };
  const paths = [path];
  for (const each of paths) {
    const stats = fs.lstatSync(each, { throwIfNoEntry: false });
    if (isClosed(each, stats)) return undefined;
    size.bytes += stats?.isFile() ? stats.size : 0;
    if (stats?.isDirectory()) for (const name of fs.readdirSync(each)) paths.push(join(each, name));
    if (paths.length > limit.files || size.bytes > limit.bytes) return undefined;
  }
  return { ...size, files: paths.length };
}

export function changedSince(path: string, time: number): boolean {
  const stats = statsAt(path);
  if (!stats) return false;
  if (!stats.isDirectory() || isClosed(path, stats)) return stats.ctimeMs > time;
  return fs.readdirSync(path).some((name) => !isRemade(name) && changedSince(join(path, name), time));
}

/** Links are never followed. One that stays in the project then leads to the checkout's own files. */
function carry(from: string, to: string, top: string, way: 'copy' | 'link', outermost = true): void {
  const stats = fs.lstatSync(from, { throwIfNoEntry: false });
  if (isClosed(from, stats)) return;
  if (stats?.isSymbolicLink()) {
    const target = resolve(dirname(from), fs.readlinkSync(from));
    fs.symlinkSync(within(top, target) ? relative(dirname(from), target) || '.' : target, to);
  } else if (stats?.isFile() && (way === 'copy' || isNote(from))) {
    // Among links, dot files are a package manager's notes, which it rewrites in place.
    fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE);
  } else if (stats?.isDirectory() && (way === 'copy' || outermost || GROUPS.test(basename(from)))) {
    fs.mkdirSync(to, { recursive: true });
    for (const name of fs.readdirSync(from)) {
      const left = name === '.git' || (way === 'link' && CACHES.test(name));
      if (!left) carry(join(from, name), join(to, name), top, way, false);
    }
  } else if (stats?.isDirectory() || stats?.isFile()) fs.symlinkSync(from, to);
}

/**
 * Gives a new checkout what git does not. Small things are copied. A big dependency folder becomes a folder of links
 * to its packages, which only a sandbox can keep read-only, so without one it is copied too. Other big things stay behind.
 */
export async function bringExtras(
  from: string,
  to: string,
  names: { ignored: string[]; nested: string[] },
  sandboxed: boolean,
): Promise<Extras> {
  const extras: Extras = { brought: [], nested: [], borrowed: [] };
  const room = { ...ALL };
  // The checkout's files are an agent's work, and a link among them must not steer a copy elsewhere.
  const isStraight = (name: string) =>
    [from, to].every((top) => resolveLinks(dirname(join(top, name))) === dirname(join(top, name)));
  for (const name of names.ignored.filter((each) => isStraight(each) && !CACHES.test(basename(each)))) {
    const [source, target] = [join(from, name), join(to, name)];
    const size = measure(source, { files: Math.min(ONE.files, room.files), bytes: Math.min(ONE.bytes, room.bytes) });
    if (fs.lstatSync(target, { throwIfNoEntry: false }) || !(size || isDependency(name))) continue;
    fs.mkdirSync(dirname(target), { recursive: true });
    extras.brought.push(name);
    if (size) {
      room.files -= size.files;
      room.bytes -= size.bytes;
      carry(source, target, from, 'copy');
    } else if (sandboxed) {
      carry(source, target, from, 'link');
      extras.borrowed.push(source);
    } else await cp(source, target, { recursive: true, verbatimSymlinks: true, mode: fs.constants.COPYFILE_FICLONE });
  }
  for (const name of names.nested.filter((each) => isStraight(each) && fs.existsSync(join(from, each)))) {
    carry(join(from, name), join(to, name), from, 'link');
    extras.nested.push(name);
    extras.borrowed.push(join(from, name));
  }
  return extras;
}
