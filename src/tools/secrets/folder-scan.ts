import { type Dirent, promises, readFileSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { steadyNow } from '../../time/awake.ts';
import { entriesIn, tryStat } from '../local/paths.ts';
import { Recent } from '../recent.ts';
import { isSecretFile } from './sources.ts';

/** Dependencies hold other people's examples, and most of a project's folders. */
const SKIPPED = new Set(['node_modules', 'site-packages', '__pycache__', '.git']);
const MAX_SCANS = 256;
const MAX_FOLDERS = 50_000;
/** Terraform's state is the one such file that grows to megabytes. */
export const MAX_SECRET_FILE_BYTES = 16 << 20;
/** The calls are synchronous, which costs far less than the thread pool, and so other work is let in this often. */
const SLICE_MS = 4;
/** A file system's clock is coarse. What changed this lately could change again and keep its time. */
const SETTLING_MS = 2000;
/** A scan counts as recent for this many times as long as it worked, up to a limit. */
const RECENT = { factor: 20, maxMs: 2000 };

type OnFile = (path: string, content: Buffer) => void;

/** Its entries are names, which still hold when the scanned folder has moved. */
interface Listing {
  stamp: number | undefined;
  folders: string[];
  files: string[];
}

/** By inode and place under the scanned folder. A private checkout's files come back at a new path for each agent. */
const listedAnywhere = new Map<string, Listing>();

/** Whatever cannot be read is passed over: no agent can read it either. */
function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const settledStamp = ({ ctimeMs }: Stats): number | undefined =>
  Date.now() - ctimeMs > SETTLING_MS ? ctimeMs : undefined;

/** For a folder inside a repository: those up to its top, whose `.env` and remotes a command also sees. */
function foldersAbove(root: string): string[] {
  const above: string[] = [];
  for (let folder = root; !tryStat(`${folder}/.git`); above.push(folder)) {
    if (folder === dirname(folder)) return [];
    folder = dirname(folder);
  }
  return above;
}

/**
 * Finds the dotenv and credential files under one folder, ignored by git or not, nearest first. After the first scan
 * it only looks at times: it lists a folder again, or reads a file again, if that has changed.
 */
class FolderScan {
  #listings = new Map<string, Listing>();
  readonly #fileStamps = new Map<string, number | undefined>();
  #running: Promise<void> | undefined;
  #queued: Promise<void> | undefined;
  #recentUntil = 0;
  #sliceEnd = 0;
  #slices = 0;
  readonly #above: string[];

  constructor(
    private readonly root: string,
    private readonly onFile: OnFile,
  ) {
    this.#above = foldersAbove(root);
  }

  /** Joins the scan under way, or makes do with one that has only just ended. */
  async recent(): Promise<void> {
    if (this.#running) await this.#running;
    else if (steadyNow() >= this.#recentUntil) await this.fresh();
  }

  /** A scan that begins after this call. Those who ask meanwhile share it. */
  fresh(): Promise<void> {
    if (!this.#running) {
      this.#running = this.#walk().finally(() => {
        this.#running = undefined;
      });
      return this.#running;
    }
    this.#queued ??= this.#running.then(() => {
      this.#queued = undefined;
      return this.fresh();
    });
    return this.#queued;
  }

  async #walk(): Promise<void> {
    const listings = new Map<string, Listing>();
    const folders = [this.root, ...this.#above];
    this.#slices = 0;
    this.#sliceEnd = steadyNow() + SLICE_MS;
    for (const folder of folders) {
      const stats = tryStat(folder);
      if (!stats) continue;
      const known = this.#listings.get(folder);
      const listing = known?.stamp === stats.ctimeMs ? known : await this.#listOnce(folder, stats);
      listings.set(folder, listing);
      for (const file of listing.files) {
        this.#read(`${folder}/${file}`);
        if (this.#isSliceOver) await this.#pause();
      }
      const inside = this.#above.includes(folder) ? [] : listing.folders;
      for (const inner of inside) if (folders.length < MAX_FOLDERS) folders.push(`${folder}/${inner}`);
      if (this.#isSliceOver) await this.#pause();
    }
    this.#listings = listings;
    const ended = steadyNow();
    const workedMs = (this.#slices + 1) * SLICE_MS - (this.#sliceEnd - ended);
    this.#recentUntil = ended + Math.min(workedMs * RECENT.factor, RECENT.maxMs);
  }

  get #isSliceOver(): boolean {
    return steadyNow() > this.#sliceEnd;
  }

  async #pause(): Promise<void> {
    this.#slices++;
    await nextTurn();
    this.#sliceEnd = steadyNow() + SLICE_MS;
  }

  async #listOnce(folder: string, stats: Stats): Promise<Listing> {
    const key = `${stats.dev}:${stats.ino}:${folder.slice(dirname(this.root).length)}`;
    const known = listedAnywhere.get(key);
    if (known?.stamp === stats.ctimeMs) return known;
    const listing = await this.#list(folder, stats);
    if (listedAnywhere.size >= MAX_FOLDERS) listedAnywhere.clear();
    listedAnywhere.set(key, listing);
    return listing;
  }

  async #list(folder: string, stats: Stats): Promise<Listing> {
    const listing: Listing = { stamp: settledStamp(stats), folders: [], files: [] };
    for (const entry of await listEntries(folder, stats)) {
      const path = `${folder}/${entry.name}`;
      if (!entry.isDirectory()) {
        if (isSecretFile(path, entry.name)) listing.files.push(entry.name);
      } else if (entry.name === '.git') listing.files.push('.git/config');
      else if (!SKIPPED.has(entry.name)) listing.folders.push(entry.name);
      if (this.#isSliceOver) await this.#pause();
    }
    return listing;
  }

  #read(path: string): void {
    const stats = tryStat(path);
    if (!stats?.isFile() || stats.size > MAX_SECRET_FILE_BYTES || this.#fileStamps.get(path) === stats.ctimeMs) return;
    this.#fileStamps.set(path, settledStamp(stats));
    const content = attempt(() => readFileSync(path));
    if (content) this.onFile(path, content);
  }
}

/** The scans of the folders that were last asked for. They outlast every chat, so `onFile` must hold on to none. */
export class FolderScans {
  /** In the order of their last use. */
  readonly #scans = new Recent<FolderScan>(MAX_SCANS);

  constructor(private readonly onFile: OnFile) {}

  of(folder: string): FolderScan {
    const scan = this.#scans.get(folder) ?? this.#begin(folder);
    this.#scans.set(folder, scan);
    return scan;
  }

  #begin(folder: string): FolderScan {
    // Each private checkout has a new path, and is gone once its agent has ended.
    for (const root of this.#scans.keys()) if (!tryStat(root)) this.#scans.delete(root);
    return new FolderScan(folder, this.onFile);
  }
}

/** A folder's own size tells about how many entries it has. */
const LARGE_FOLDER_BYTES = 64 << 10;

async function listEntries(folder: string, { size }: Stats): Promise<Dirent[]> {
  // Named so, the promises API is loaded only when it is needed.
  if (size > LARGE_FOLDER_BYTES) return promises.readdir(folder, { withFileTypes: true }).catch(() => []);
  return entriesIn(folder);
}
