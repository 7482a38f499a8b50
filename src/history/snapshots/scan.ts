// Compares a folder with its mirror, and brings the mirror up to date.
import { constants, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { giveWay } from '../../time/pace.ts';
import { fileVersion, statsAt, type Version } from '../../tools/checkout/versions.ts';
import { readFile } from '../../tools/local/files.ts';
import type { BuiltFiles } from './built-files.ts';
import { changedFolders } from './changed-folders.ts';
import { hasManyEntries, isCache, isGeneratedFile, judgeFolder, LIMITS, shallowStamp } from './exclusions.ts';
import type { GitView } from './git-view.ts';
import { type Held, type Item, type Listing, type Mirror, type Totals, UNNAMED } from './mirror.ts';
import { folderStamp, isRacy, stampOf } from './stamps.ts';

/** What has happened at one path. */
export interface Change {
  name: string;
  was?: Item;
  is?: Item;
  /** When it last changed. Unknown for what is gone. */
  at?: number;
  /** A file's versions. Undefined where the bytes were not kept. */
  before?: Version;
  after?: Version;
}

export interface ScanOptions {
  root: string;
  home: string;
  env: NodeJS.ProcessEnv;
  mirror: Mirror;
  git: GitView;
  /** Set if the mirror has unlisted folders. */
  built?: BuiltFiles;
  /** No file has been changed in place, so the times of the folders tell all. */
  byFolders?: boolean;
  signal?: AbortSignal;
  /** Set while a command may have made the changes. It hears of each before the mirror forgets the old version. */
  onChange?(change: Change): Promise<void>;
}

/** Up to this many entries, looking at each costs less than starting a program. */
export const FEW_ENTRIES = 3000;
/** Allows for a disk whose clock is behind this machine's. */
const CLOCK_MARGIN_MS = 2000;
/** How much is copied before git's index is worth reading, and how much is held in memory at once. */
const BATCH = { files: 500, bytes: 16 << 20 };

const hasType = (mode: number, type: number): boolean => (mode & constants.S_IFMT) === type;
export const isFolder = (item: Item | undefined): boolean => hasType(item?.mode ?? 0, constants.S_IFDIR);
const isKept = (item: Item | undefined): boolean => item?.held === 'copy' || item?.held === 'git';
const isLeftOut = (item: Item | undefined): boolean => isFolder(item) && !/^(folder|skipped)$/.test(item?.held ?? '');

function toVersion(item: Item | undefined, content: Buffer | undefined): Version | undefined {
  if (!item || isFolder(item)) return null;
  return content && (hasType(item.mode, constants.S_IFLNK) ? { content, kind: 'link' } : fileVersion(content, item));
}

export class Scan {
  readonly #begunAt = Date.now();
  readonly #last: Totals | undefined;
  readonly #large: Set<string>;
  readonly #leftOut: Set<string>;
  readonly #visited = new Set<string>();
  #entries: number;
  #copiedBytes: number;
  /** What this scan has read, and how much of that is new. */
  readonly #read = { files: 0, bytes: 0 };
  readonly #made = { files: 0, bytes: 0 };
  #pending: (Change & { content?: Buffer })[] = [];
  #pendingBytes = 0;

  constructor(private readonly options: ScanOptions) {
    this.#last = options.mirror.fact('totals');
    this.#entries = this.#last?.entries ?? 0;
    this.#copiedBytes = this.#last?.copiedBytes ?? 0;
    this.#large = new Set(this.#last?.large);
    this.#leftOut = new Set(this.#last?.leftOut);
  }

  async run(): Promise<Totals> {
    const { mirror } = this.options;
    if (!this.#last) await this.#visit('.', new Map());
    const suspects = await this.#suspects();
    await this.#list(mirror.unlistedAmong(suspects));
    for (const name of suspects) {
      const listing = this.#visited.has(name) ? undefined : mirror.listing(name);
      if (listing) await this.#visit(name, listing);
    }
    await this.#flush();
    const totals: Totals = {
      entries: this.#entries,
      copiedBytes: this.#copiedBytes,
      large: [...this.#large],
      leftOut: [...this.#leftOut],
      begunAt: this.#begunAt,
    };
    mirror.setFact('totals', totals);
    return totals;
  }

  /** The folders in which something may have changed, each before those in it. */
  async #suspects(): Promise<string[]> {
    if (!this.#last) return [];
    const { mirror, root, env, built, byFolders } = this.options;
    const all = mirror.folders();
    const { entries, begunAt, unseen = [] } = this.#last;
    const since = Math.max(begunAt - CLOCK_MARGIN_MS, (built?.builtAt ?? 0) - 1);
    const changed =
      (entries <= FEW_ENTRIES && !built) || begunAt > this.#begunAt
        ? all
        : await changedFolders({ root, env, scratch: mirror.folder }, all, since, byFolders ? 0 : 1);
    return [...new Set(['.', ...[...changed, ...unseen, ...[...this.#leftOut].map(dirname)].sort()])];
  }

  async #list(unlisted: string[]): Promise<void> {
    const added = await this.options.built?.list(unlisted);
    this.#entries += added ?? 0;
  }

  /** For a folder that has gone or been replaced, and with it all that is beneath. */
  async #wholeListing(name: string): Promise<Listing> {
    const { mirror, built } = this.options;
    if (built) await this.#list(mirror.unlistedUnder(name));
    return mirror.listing(name) ?? new Map();
  }

  #path(name: string): string {
    return join(this.options.root, name);
  }

  /** `isSmall` is set beneath a new folder that is known to have few entries. */
  async #visit(folder: string, listing: Listing, isSmall = false): Promise<void> {
    await giveWay();
    this.options.signal?.throwIfAborted();
    this.#visited.add(folder);
    const path = this.#path(folder);
    let names: string[];
    let present: (Stats | undefined)[];
    try {
      names = readdirSync(path);
      present = names.map((name) => statsAt(`${path}/${name}`));
    } catch (error) {
      // It is closed or has just gone. What the mirror has of it is the last that is known.
      if (folder === '.') throw error;
      if (listing.size === 0) this.options.mirror.setListing(folder, listing);
      return;
    }
    const now: Listing = new Map();
    let hasChanged = listing.size === 0;
    for (const [index, base] of names.entries()) {
      const [stats, was] = [present[index], listing.get(base)];
      if (stats && was?.stamp === stampOf(stats)) {
        now.set(base, was);
        continue;
      }
      const name = folder === '.' ? base : `${folder}/${base}`;
      // A name that is not UTF-8 cannot be opened.
      const is = stats ? await this.#compare(name, stats, was, isSmall) : base.includes('\uFFFD') && (was ?? UNNAMED);
      if (is) now.set(base, is);
      hasChanged ||= is !== was;
    }
    for (const [base, was] of listing) {
      if (now.has(base)) continue;
      await this.#remove(join(folder, base), was);
      hasChanged = true;
    }
    if (hasChanged) this.options.mirror.setListing(folder, now);
  }

  /** Gives the item that stands for what is there now, which is `was` if nothing has changed. */
  async #compare(name: string, stats: Stats, was: Item | undefined, isSmall: boolean): Promise<Item | undefined> {
    const { mode, size, ctimeMs: at } = stats;
    if (!stats.isDirectory() && !stats.isFile() && !stats.isSymbolicLink()) return undefined;
    if (was && isFolder(was) !== stats.isDirectory()) {
      await this.#remove(name, was);
      return this.#compare(name, stats, undefined, isSmall);
    }
    if (was?.held === 'skipped') return was;
    if (isCache(basename(name)) || this.#path(name) === this.options.home)
      return { stamp: '', mode, size, held: 'skipped' };
    if (stats.isDirectory()) return this.#compareFolder(name, stats, was, isSmall);

    const { held, blob, content } = await this.#hold(name, stats, was);
    if (held === 'unreadable' && !statsAt(this.#path(name))) return undefined;
    const stamp = (content || blob) && isRacy(stats, this.#begunAt) ? '' : stampOf(stats);
    const is: Item = { stamp, mode, size: content?.length ?? size, held, blob };
    await this.#note({ name, was, is, at, content });
    return is;
  }

  async #compareFolder(name: string, stats: Stats, was: Item | undefined, isSmall: boolean): Promise<Item> {
    const { git, onChange } = this.options;
    const path = this.#path(name);
    let isLarge = isSmall ? false : undefined;
    const measure = (): boolean => {
      isLarge ??= hasManyEntries(path);
      return isLarge;
    };
    let held = was?.held ?? (await judgeFolder(path, name, git, measure));
    if (held === 'large' && !was && onChange) held = 'spare';
    const isWhole = held === 'folder' || basename(name) === '.git';
    const stamp = isWhole ? folderStamp(stats) : shallowStamp(path, stats);
    const isSame = was?.stamp === stamp && was.mode === stats.mode;
    if (isSame) return was;
    const is: Item = { stamp, mode: stats.mode, size: 0, held };
    await this.#note({ name, was, is, at: isWhole ? stats.ctimeMs : Number(stamp) });
    if (held === 'folder') await this.#visit(name, await this.#wholeListing(name), isLarge === false);
    return is;
  }

  /** Decides how a new or changed file is held, and reads it if it is to be copied. */
  async #hold(
    name: string,
    stats: Stats,
    was: Item | undefined,
  ): Promise<{ held: Held; blob?: string; content?: Buffer }> {
    const { git, onChange } = this.options;
    const { size } = stats;
    if (was?.held === 'generated' || (!was && (await isGeneratedFile(name, stats, git)))) return { held: 'generated' };
    const isMade = onChange !== undefined && (!was || was.held === 'spare');
    if (isMade) {
      this.#made.files++;
      if (size <= LIMITS.newFileBytes) this.#made.bytes += size;
      const isTooMuch = this.#made.files > LIMITS.newFiles || this.#made.bytes > LIMITS.newBytes;
      if (isTooMuch || size > LIMITS.newFileBytes) return { held: 'spare' };
    }
    const isMuch = this.#read.files > BATCH.files || this.#read.bytes + size > BATCH.bytes;
    const indexed = isMuch && !onChange ? await git.indexed(name, stats) : undefined;
    if (indexed?.isExact && size <= LIMITS.fileBytes) return { held: 'git', blob: indexed.blob };
    const isFull = !isKept(was) && size > LIMITS.smallBytes && this.#copiedBytes + size > LIMITS.copiedBytes;
    if (size > LIMITS.fileBytes || isFull) return { held: indexed || isMade ? 'spare' : 'large' };
    this.#read.files++;
    this.#read.bytes += size;
    try {
      const path = this.#path(name);
      const content = stats.isSymbolicLink() ? readlinkSync(path, 'buffer') : readFile(path);
      return content ? { held: 'copy', content } : { held: 'unreadable' };
    } catch {
      return { held: 'unreadable' };
    }
  }

  async #remove(name: string, was: Item): Promise<void> {
    const { mirror } = this.options;
    if (was.held === 'skipped') return;
    if (was.held === 'folder') {
      for (const [base, item] of await this.#wholeListing(name)) await this.#remove(`${name}/${base}`, item);
      mirror.setListing(name, undefined);
    }
    await this.#note({ name, was });
  }

  async #note(change: Change & { content?: Buffer }): Promise<void> {
    const { name, was, is } = change;
    const copied = (item: Item | undefined): number => (item?.held === 'copy' ? item.size : 0);
    this.#entries += Number(Boolean(is)) - Number(Boolean(was));
    this.#copiedBytes += copied(is) - copied(was);
    if (this.#entries > LIMITS.allEntries || this.#copiedBytes > LIMITS.allBytes) {
      throw new TooLarge(`it has over ${LIMITS.allEntries} files, or over 2 GiB that git does not hold`);
    }
    if (is?.held === 'large') this.#large.add(name);
    else this.#large.delete(name);
    if (isLeftOut(is)) this.#leftOut.add(name);
    else this.#leftOut.delete(name);
    this.#pending.push(change);
    this.#pendingBytes += copied(is) + (isKept(was) ? (was?.size ?? 0) : 0);
    if (this.#pending.length >= BATCH.files || this.#pendingBytes > BATCH.bytes) await this.#flush();
  }

  async #flush(): Promise<void> {
    const { mirror, git, onChange } = this.options;
    const changes = this.#pending;
    this.#pending = [];
    this.#pendingBytes = 0;
    const blobs = await git.readBlobs(onChange ? changes.flatMap(({ was }) => was?.blob ?? []) : []);
    for (const { content, ...change } of changes) {
      const { name, was, is } = change;
      if (onChange) {
        const old = was?.held === 'copy' ? mirror.copy(name) : blobs.get(was?.blob ?? '');
        await onChange({ ...change, before: toVersion(was, old), after: toVersion(is, content) });
      }
      if (!content && was?.held !== 'copy') continue;
      mirror.setCopy(name, content);
      await giveWay();
    }
  }
}

export class TooLarge extends UserError {}
