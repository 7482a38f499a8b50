// What a folder's repository knows that spares a snapshot work. None of these commands runs a filter or a hook.
import { existsSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { giveWay } from '../../time/pace.ts';
import { type Git, type GitEnvironment, gitOn } from '../../tools/checkout/git.ts';
import type { Checkout } from '../../tools/checkout/types.ts';
import { findGitFolders } from '../../tools/local/git-folders.ts';
import { tryStat } from '../../tools/local/paths.ts';

/** A folder that is to be snapshotted. */
export interface Place {
  root: string;
  checkout?: Checkout;
  /** Set for a sub-agent's checkout. A whole chat's may be open in the user's editor. */
  isHidden?: boolean;
}

export interface Repository {
  top: string;
  /** The git folder with the objects and refs, and the one with the head. */
  common: string;
  own: string;
  index: string;
}

interface Indexed {
  blob: string;
  ctimeMs: number;
  mtimeMs: number;
  size: number;
  /** The blob has the file's very bytes: no filter or conversion came between. */
  isExact: boolean;
}

const INDEX_ENTRY =
  /\d+ (\w+) 0\t([^\0]+)\0 {2}ctime: (\d+):(\d+)\n {2}mtime: (\d+):(\d+)\n.*\n.*\n {2}size: (\d+).*\n/g;
const toMs = (seconds = '', nanoseconds = ''): number => Number(seconds) * 1e3 + Number(nanoseconds) / 1e6;

/** A checkout's own `.git` is an agent's to write, so git is never run on it. */
export function findRepository({ env }: GitEnvironment, { root, checkout }: Place): Repository | undefined {
  if (checkout)
    return { top: checkout.top, common: checkout.repository, own: checkout.repository, index: checkout.index };
  const folders = findGitFolders(root, env.HOME ?? '');
  if (!folders) return undefined;
  let top = root;
  while (top !== '/' && !existsSync(join(top, '.git'))) top = dirname(top);
  return { ...folders, top, index: join(folders.own, 'index') };
}

/** For one snapshot. Git is asked only when an answer is needed, and where it gives none, files are simply copied. */
export class GitView {
  #ignored: Promise<Set<string>> | undefined;
  #trackedModules: Promise<string> | undefined;
  #indexed: Promise<Map<string, Indexed>> | undefined;

  /** `objects` is the folder from which blobs are read. */
  constructor(
    private readonly host: GitEnvironment,
    private readonly root: string,
    readonly repository: Repository | undefined,
    private readonly objects: Git,
    private readonly signal?: AbortSignal,
  ) {}

  async #listFiles(options: string[]): Promise<string> {
    if (!this.repository) return '';
    const { common, top, index } = this.repository;
    const git = gitOn(this.host, common, top).with({ GIT_INDEX_FILE: index }).until(this.signal);
    const listed = git.attempt(['-C', this.root, 'ls-files', '-z', ...options]);
    return listed.then(({ output }) => output.toString()).catch(() => '');
  }

  /** A folder counts only if all in it is ignored. */
  async isIgnored(name: string): Promise<boolean> {
    this.#ignored ??= this.#listFiles(['--others', '--ignored', '--directory', '--exclude-standard']).then(
      (names) => new Set(names.split(/\/?\0/)),
    );
    const ignored = await this.#ignored;
    for (let each = name; each !== '.'; each = dirname(each)) if (ignored.has(each)) return true;
    return false;
  }

  /** Whether git tracks files in this `node_modules` folder, as it does in a test's fixture. */
  async tracksModules(name: string): Promise<boolean> {
    this.#trackedModules ??= this.#listFiles(['--', ':(glob)**/node_modules/**']);
    return `\0${await this.#trackedModules}`.includes(`\0${name}/`);
  }

  /** What the index has of a file that has not changed since it was put there. */
  async indexed(name: string, { ctimeMs, mtimeMs, size }: Stats): Promise<Indexed | undefined> {
    this.#indexed ??= this.#readIndex();
    const entry = (await this.#indexed).get(name);
    const isSame =
      entry?.size === size && Math.abs(entry.ctimeMs - ctimeMs) + Math.abs(entry.mtimeMs - mtimeMs) < 0.002;
    return isSame ? entry : undefined;
  }

  async #readIndex(): Promise<Map<string, Indexed>> {
    const writtenAt = (this.repository && tryStat(this.repository.index)?.mtimeMs) ?? 0;
    const [listed, filtered] = await Promise.all([
      this.#listFiles(['--stage', '--debug']),
      this.#listFiles(['--', '.', ':(exclude,attr:!filter !working-tree-encoding)']),
    ]);
    const entries = new Map<string, Indexed>();
    for (const [, blob = '', name = '', ...numbers] of listed.matchAll(INDEX_ENTRY)) {
      if (entries.size % 500 === 0) await giveWay();
      const [ctimeMs, mtimeMs] = [toMs(numbers[0], numbers[1]), toMs(numbers[2], numbers[3])];
      // A file of the same tick as the index may have changed again unseen.
      if (mtimeMs < writtenAt) entries.set(name, { blob, ctimeMs, mtimeMs, size: Number(numbers[4]), isExact: false });
    }
    if (entries.size === 0) return entries;
    // Converted line endings show in the size.
    const sizes = await this.#blobSizes([...entries.values()].map(({ blob }) => blob));
    for (const entry of entries.values()) entry.isExact = sizes.get(entry.blob) === entry.size;
    for (const name of filtered.split('\0')) {
      const entry = entries.get(name);
      if (entry) entry.isExact = false;
    }
    return entries;
  }

  async #blobSizes(blobs: string[]): Promise<Map<string, number>> {
    const check = ['cat-file', '--batch-check=%(objectname) %(objectsize)', '--buffer'];
    const lines = await this.objects
      .until(this.signal)
      .run(check, `${blobs.join('\n')}\n`)
      .catch(() => '');
    return new Map([...lines.matchAll(/^(\w+) (\d+)$/gm)].map(([, blob = '', size]) => [blob, Number(size)]));
  }

  /** Leaves out those that are gone. */
  async readBlobs(blobs: string[]): Promise<Map<string, Buffer>> {
    const contents = new Map<string, Buffer>();
    if (blobs.length === 0) return contents;
    const { output } = await this.objects.attempt(['cat-file', '--batch', '--buffer'], `${blobs.join('\n')}\n`);
    for (let at = 0, end = output.indexOf('\n'); end > 0; end = output.indexOf('\n', at)) {
      const [blob = '', type, size] = output.toString('latin1', at, end).split(' ');
      at = end + 1 + (type === 'blob' ? Number(size) + 1 : 0);
      if (type === 'blob' && at <= output.length) contents.set(blob, output.subarray(end + 1, at - 1));
    }
    return contents;
  }
}
