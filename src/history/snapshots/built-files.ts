// A large checkout starts as exactly its commit, so its mirror does too. A folder is listed only once it has changed.
import { constants, type Stats } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { giveWay } from '../../time/pace.ts';
import { type AsBuilt, asBuilt } from '../../tools/checkout/as-built.ts';
import { type Git, type GitEnvironment, gitOn } from '../../tools/checkout/git.ts';
import type { Checkout } from '../../tools/checkout/types.ts';
import { statsAt } from '../../tools/checkout/versions.ts';
import { LIMITS } from './exclusions.ts';
import { type Item, type Listing, type Mirror, type Totals, UNNAMED } from './mirror.ts';
import { folderStamp, stampOf } from './stamps.ts';

/** The folders that git made, by name. */
type Folders = Map<string, Folder>;
type Folder = Pick<Item, 'stamp' | 'mode'>;

/** More names might not fit on a command line. */
const MOST_NAMED = 200;
const TREE_ENTRY = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s;

const asItem = (folder: Folder): Item => ({ ...folder, size: 0, held: 'folder' });

/** A file has the permissions that the umask left to its folder. */
function modeOnDisk(gitMode: string, folderMode: number): number {
  if (gitMode === '120000') return constants.S_IFLNK | 0o777;
  return constants.S_IFREG | (folderMode & (gitMode === '100755' ? 0o777 : 0o666));
}

/** Gives the folders that are still where git made them, and those of them of which the commit does not tell all. */
async function findFolders(root: string, names: string[], builtAt: number) {
  const folders: Folders = new Map();
  const changed = new Set<string>();
  const unseen = new Set<string>();
  for (const name of ['.', ...names]) {
    await giveWay();
    const parent = dirname(name);
    if (name !== '.' && !folders.has(parent)) continue;
    const stats = statsAt(`${root}/${name}`);
    const hasChanged = !stats?.isDirectory() || stats.ctimeMs >= builtAt;
    // A rename changes both a folder and the one above it.
    if (!stats?.isDirectory() || (hasChanged && changed.has(parent))) {
      unseen.add(parent);
      continue;
    }
    folders.set(name, { stamp: folderStamp(stats), mode: stats.mode });
    if (hasChanged) changed.add(name);
  }
  return { folders, unseen: new Set(['.', ...changed, ...unseen]) };
}

export class BuiltFiles {
  #folders: Folders | undefined;

  private constructor(
    private readonly mirror: Mirror,
    private readonly root: string,
    private readonly git: Git,
    private readonly built: Pick<AsBuilt, 'tree' | 'builtAt'>,
  ) {}

  /** Begins a new mirror from the commit, where that can be done. */
  static async of(
    host: GitEnvironment,
    mirror: Mirror,
    root: string,
    checkout: Checkout,
  ): Promise<BuiltFiles | undefined> {
    if (!mirror.fact('totals')) {
      const built = await asBuilt(host, checkout, relative(checkout.top, root));
      if (built) await BuiltFiles.#begin(mirror, root, built);
    }
    const built = mirror.fact<AsBuilt>('built');
    return built && new BuiltFiles(mirror, root, gitOn(host, checkout.repository, mirror.folder), built);
  }

  static async #begin(mirror: Mirror, root: string, { tree, builtAt, ...names }: AsBuilt): Promise<void> {
    const { folders, unseen } = await findFolders(root, names.folders, builtAt);
    for (const name of names.converted) if (folders.has(dirname(name))) unseen.add(dirname(name));
    // The next scan finds the files in these as though they were new, and copies them.
    const listings = new Map([...unseen].map((name): [string, Listing] => [name, new Map()]));
    for (const [name, folder] of folders) {
      if (name !== '.') listings.get(dirname(name))?.set(basename(name), asItem(folder));
    }
    mirror.addUnlisted([...folders.keys()]);
    for (const [name, listing] of listings) mirror.setListing(name, listing);
    const totals: Totals = {
      entries: 0,
      copiedBytes: 0,
      large: [],
      leftOut: [],
      unseen: [...unseen],
      begunAt: builtAt,
    };
    mirror.setFact('totals', totals);
    mirror.setFact('built', { tree, builtAt });
    mirror.setFact('built folders', [...folders]);
  }

  /** By the disk's own clock. What has not changed since is as the commit has it. */
  get builtAt(): number {
    return this.built.builtAt;
  }

  /** Gives these unlisted folders the listings that they had when they were built. Returns the number of entries. */
  async list(names: string[]): Promise<number> {
    if (names.length > MOST_NAMED)
      return (await this.list(names.slice(0, MOST_NAMED))) + (await this.list(names.slice(MOST_NAMED)));
    if (names.length === 0) return 0;
    this.#folders ??= new Map(this.mirror.fact<[string, Folder][]>('built folders'));
    const folders = this.#folders;
    const listings = new Map(names.map((name): [string, Listing] => [name, new Map()]));
    const inPlace = new Set(names.filter((name) => this.#isInPlace(name, folders)));
    const lsTree = ['ls-tree', '-z', '-l', '-t', this.built.tree, '--', ...names.map((name) => `${name}/`)];
    const entries = await this.git.with({ GIT_LITERAL_PATHSPECS: '1' }).list(lsTree);
    for (const entry of entries) {
      await giveWay();
      const [, mode = '', blob, size, name = ''] = TREE_ENTRY.exec(entry) ?? [];
      const [listing, parent, folder] = [listings.get(dirname(name)), folders.get(dirname(name)), folders.get(name)];
      if (!listing || !parent) continue;
      const stats = inPlace.has(dirname(name)) ? statsAt(join(this.root, name)) : undefined;
      const item =
        size === '-'
          ? folder && asItem(folder)
          : this.#fileItem(modeOnDisk(mode, parent.mode), Number(size), blob, stats);
      if (item) listing.set(basename(name), name.includes('\uFFFD') && !stats ? UNNAMED : item);
    }
    for (const [name, listing] of listings) this.mirror.setListing(name, listing);
    return entries.length;
  }

  #isInPlace(name: string, folders: Folders): boolean {
    const stats = statsAt(join(this.root, name));
    return stats !== undefined && folderStamp(stats) === folders.get(name)?.stamp;
  }

  #fileItem(mode: number, size: number, blob: string | undefined, stats: Stats | undefined): Item {
    const held = size > LIMITS.fileBytes ? { held: 'spare' as const } : { held: 'git' as const, blob };
    const isUntouched = stats && stats.ctimeMs < this.builtAt;
    return isUntouched
      ? { stamp: stampOf(stats), mode: stats.mode, size, ...held }
      : { stamp: '', mode, size, ...held };
  }
}
