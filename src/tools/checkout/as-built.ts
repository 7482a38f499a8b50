// What is known of a checkout's files without a look at them.
import { dirname } from 'node:path';
import { ageInMs } from '../local/temp.ts';
import { Recent } from '../recent.ts';
import { unusedMark } from '../sandbox/unused.ts';
import { readLabel } from './folder.ts';
import { type Git, type GitEnvironment, withTempFolder } from './git.ts';
import { usersGit } from './origin.ts';
import { readConfig } from './own-config.ts';
import { builtFrom, filesWrittenAt } from './own-repository.ts';
import { isAttributes } from './scrub.ts';
import { isFile, treeAndSubmoduleChanges } from './tree-changes.ts';
import type { Checkout } from './types.ts';

export interface AsBuilt {
  tree: string;
  /** A file or folder whose ctime is earlier is as git wrote it. */
  builtAt: number;
  /** Each before those in it. */
  folders: string[];
  /** The files whose bytes may not be those of their blobs. */
  converted: string[];
}

const NEW_MS = 60_000;
const CONVERTS_ANY_FILE = /^core\.(autocrlf=(?!input|false)|eol=crlf|symlinks=(?!true))/i;
const UNCONVERTED = ['!eol', 'eol=lf'].map((eol) => `:(exclude,attr:!filter !working-tree-encoding !ident ${eol})`);

type Names = Pick<AsBuilt, 'folders' | 'converted'> | undefined;

/** The last that were read, by the kind of copy and the part of it. */
const known = new Recent<{ commit: string; names: Promise<Names> }>(2);

async function readNames(host: GitEnvironment, checkout: Checkout, tree: string, prefix: string) {
  const [config, folders, converted] = await Promise.all([
    readConfig(host, checkout),
    usersGit(host, checkout).list(['ls-tree', '-r', '-d', '-z', '--name-only', tree]),
    // In an empty folder, git takes the attributes from the index, and not from files that may have changed.
    withTempFolder(host, (empty) =>
      usersGit(host, checkout, empty)
        .with({ GIT_INDEX_FILE: checkout.index })
        .list(['ls-files', '-z', '--', '.', ...UNCONVERTED]),
    ),
  ]);
  const settings = new Map(config.map(({ key, value = 'true' }) => [key, `${key}=${value}`]));
  if ([...settings.values()].some((setting) => CONVERTS_ANY_FILE.test(setting))) return undefined;
  const start = prefix && `${prefix}/`;
  return { folders, converted: converted.flatMap((name) => (name.startsWith(start) ? name.slice(start.length) : [])) };
}

/**
 * Whether it is under a minute old, and no program that may write has run in it. Coppice itself only ever replaces a file
 * whole, so each change since it was built then shows in the time of a folder.
 */
export const isUnused = ({ index }: Checkout): boolean => ageInMs(unusedMark(dirname(index))) < NEW_MS;

/** Whether two commits differ only in what their files say, and so have the same folders and conversions. */
async function hasSameNames(git: Git, from: string, to: string): Promise<boolean> {
  const changes = from === to ? [] : [...(await treeAndSubmoduleChanges(git, from, to))];
  return changes.every(([name, { before, after }]) => isFile(before) && isFile(after) && !isAttributes(name));
}

/** For the part under `prefix`, from which the names are. Undefined for a small or sparse checkout, and where any file may be converted. */
export async function asBuilt(host: GitEnvironment, checkout: Checkout, prefix: string): Promise<AsBuilt | undefined> {
  const kind = readLabel(dirname(checkout.index))?.kind;
  if (!kind) return undefined;
  const commit = builtFrom(checkout);
  const tree = `${commit}:${prefix}`;
  const key = `${kind.key} ${prefix}`;
  const last = known.get(key);
  async function find(): Promise<Names> {
    const isSame = last && (await hasSameNames(usersGit(host, checkout), last.commit, commit).catch(() => false));
    return (isSame && (await last.names)) || readNames(host, checkout, tree, prefix).catch(() => undefined);
  }
  const finding = find();
  known.set(key, { commit, names: finding });
  const names = await finding;
  return names && { tree, builtAt: filesWrittenAt(checkout), ...names };
}
