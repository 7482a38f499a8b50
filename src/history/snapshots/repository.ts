// Follows a repository from snapshot to snapshot: where HEAD is, and whether history has been lost.
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { historyFolder } from '../../settings/home.ts';
import { newId } from '../../store/database.ts';
import type { Finding } from '../../store/gaps.ts';
import { type Git, type GitEnvironment, gitOn } from '../../tools/checkout/git.ts';
import { statsAt } from '../../tools/checkout/versions.ts';
import type { Repository } from './git-view.ts';
import type { Mirror } from './mirror.ts';
import { copyRepository, copySettings, linkObjects, objectFolders, objectsIn } from './repository-copy.ts';
import { isRacy, stampOf } from './stamps.ts';

interface State {
  repository: Repository;
  stamps: Record<string, string>;
  /** Such as `main at 1a2b3c4d5e`. */
  head: string;
  refs: Record<string, string>;
  /** Commits that branches have been moved away from, newest last. Only the reflog leads to them. */
  former: string[];
  /** What may still be copied where it cannot be linked. Below zero, the copy lacks objects. */
  room: number;
}

const ROOM_BYTES = 1024 << 20;
const MOST_FORMER = 200;
export const STASH = 'refs/stash';
const FOLLOWED = ['refs/heads', 'refs/tags', 'refs/notes', STASH, 'refs/coppice'];

export const lostRepositoriesFolder = (home: string): string => join(historyFolder(home), 'repositories');
export const copyFolder = (mirror: Mirror): string => join(mirror.folder, 'git');

/** Coppice moves and drops its own refs as it likes. */
const isUsers = (ref: string): boolean => !ref.startsWith('refs/coppice/');
const describeHead = (ref: string | undefined, commit = ''): string =>
  [ref?.replace('refs/heads/', ''), commit.slice(0, 10)].filter(Boolean).join(' at ');
const textAt = (path: string): string => (statsAt(path)?.isFile() ? readFileSync(path, 'utf8').trim() : '');

function subfolders(common: string, name: string): string[] {
  if (!statsAt(join(common, name))?.isDirectory()) return [];
  const inside = readdirSync(join(common, name), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return [name, ...inside.flatMap((entry) => subfolders(common, `${name}/${entry.name}`))];
}

/** Git writes by renaming, so each change shows in the time of a folder. */
function readStamps({ common, own }: Repository): State['stamps'] {
  const now = Date.now();
  const refs = ['packed-refs', 'reftable', 'refs', ...FOLLOWED.flatMap((name) => subfolders(common, name))];
  const paths = [...refs, `logs/${STASH}`, 'config', ...objectFolders(common)].map(
    (name) => [name, join(common, name)] as const,
  );
  return Object.fromEntries(
    [...paths, ['HEAD', join(own, 'HEAD')] as const].flatMap(([name, path]) => {
      const stats = statsAt(path);
      return stats ? [[name, isRacy(stats, now) ? newId() : stampOf(stats)]] : [];
    }),
  );
}

/** Oldest first, each named by its commit. Only the reflog has those beneath the top. */
async function readStash(git: Git, top: string): Promise<[string, string][]> {
  const logged = await git.run(['rev-list', '--walk-reflogs', STASH]).catch(() => '');
  const commits = new Set([top, ...logged.split('\n').filter(Boolean)]);
  return [...commits].reverse().map((commit) => [`${STASH}@{${commit.slice(0, 10)}}`, commit]);
}

export async function readRefs(git: Git, own: string): Promise<Pick<State, 'head' | 'refs'> | undefined> {
  const format = '--format=%(HEAD) %(objectname) %(refname)';
  const listed = await git
    .with({ GIT_DIR: own })
    .run(['for-each-ref', format, ...FOLLOWED])
    .catch(() => undefined);
  if (listed === undefined) return undefined;
  const rows = [...listed.matchAll(/^(.) (\w+) (.+)$/gm)].map(([, mark, commit = '', ref = '']) => ({
    mark,
    commit,
    ref,
  }));
  const current = rows.find(({ mark }) => mark === '*');
  const detached = /^\w+$/.exec(textAt(join(own, 'HEAD')))?.[0];
  const { [STASH]: top, ...refs } = Object.fromEntries(rows.map(({ ref, commit }) => [ref, commit]));
  return {
    head: describeHead(current?.ref, current?.commit ?? detached),
    refs: { ...refs, ...Object.fromEntries(top ? await readStash(git, top) : []) },
  };
}

const headMoved = (path: string, from: string, to: string): Finding[] =>
  from === to ? [] : [{ kind: 'head', path, reason: `HEAD moved from ${from || 'no commit'} to ${to || 'no commit'}` }];

/** In a checkout, whose history is saved in the user's repository, only HEAD is followed. */
export function followCheckout(mirror: Mirror, top: string): Finding[] {
  const own = join(top, '.git');
  const text = textAt(join(own, 'HEAD'));
  const ref = /^ref: (refs\/[\w/-]+(?:\.[\w/-]+)*)$/.exec(text)?.[1];
  const head = describeHead(ref, /^[\da-f]{40,64}$/.exec(ref ? textAt(join(own, ref)) : text)?.[0]);
  const last = mirror.fact<string>('head') ?? head;
  mirror.setFact('head', head);
  return headMoved(own, last, head);
}

export class RepositoryWatch {
  #state: State | undefined;

  constructor(
    private readonly host: GitEnvironment,
    private readonly mirror: Mirror,
  ) {
    this.#state = mirror.fact<State | null>('repository') ?? undefined;
  }

  /** Whether the copy has all of the repository's objects. */
  get isWhole(): boolean {
    return (this.#state?.room ?? 0) >= 0;
  }

  /** Brings the copy up to date. With `isWatched`, it returns what has happened since the last time. */
  async follow(repository: Repository | undefined, isWatched: boolean): Promise<Finding[]> {
    const last = this.#state;
    const stamps = repository ? readStamps(repository) : {};
    if (JSON.stringify(stamps) === JSON.stringify(last?.stamps ?? {})) return [];
    const changed = Object.keys({ ...last?.stamps, ...stamps }).filter((name) => stamps[name] !== last?.stamps[name]);
    const folders = changed.filter((name) => name.startsWith('objects/'));
    const now = repository && (await readRefs(gitOn(this.host, repository.common, repository.top), repository.own));
    const findings = last && isWatched ? await this.#compare(last, now, folders) : [];
    this.#state = repository && now && (await this.#update({ ...now, repository, stamps }, folders));
    this.mirror.setFact('repository', this.#state ?? null);
    return findings;
  }

  async #compare(last: State, now: Pick<State, 'head' | 'refs'> | undefined, folders: string[]): Promise<Finding[]> {
    const path = join(last.repository.top, '.git');
    if (!now || (await this.#hasLostCommits(last, folders))) {
      const copy = newId();
      await copyRepository(copyFolder(this.mirror), join(lostRepositoriesFolder(this.host.home), copy));
      const lost: Finding = { kind: 'repository', path, reason: 'its history was destroyed', refs: last.refs, copy };
      return this.isWhole ? [lost] : [lost, { kind: 'large', path, reason: 'too large to keep whole' }];
    }
    const moved = headMoved(path, last.head, now.head);
    const deleted = Object.entries(last.refs).filter(([ref]) => isUsers(ref) && !now.refs[ref]);
    if (deleted.length === 0) return moved;
    return [...moved, { kind: 'repository', path, reason: 'refs were deleted', refs: Object.fromEntries(deleted) }];
  }

  /** Objects also go when they are packed, so git is asked whether the commits are still there. */
  async #hasLostCommits({ repository: { common, top }, refs, former }: State, folders: string[]): Promise<boolean> {
    const hasLostObjects = folders.some((folder) => {
      const present = new Set(objectsIn(common, folder));
      return this.mirror.fact<string[]>(folder)?.some((name) => !present.has(name));
    });
    if (!hasLostObjects) return false;
    const tips = [...former, ...Object.entries(refs).flatMap(([ref, commit]) => (isUsers(ref) ? commit : []))];
    const walk = gitOn(this.host, common, top).attempt(['rev-list', '--quiet', '--stdin'], `${tips.join('\n')}\n`);
    const isLost = tips.length > 0 && (await walk).exit !== 0;
    if (isLost) former.length = 0; // They would be found lost again at each later snapshot.
    return isLost;
  }

  async #update(now: Omit<State, 'former' | 'room'>, folders: string[]): Promise<State> {
    const { common } = now.repository;
    const copy = copyFolder(this.mirror);
    const last = this.#state;
    const room = { bytes: last?.room ?? ROOM_BYTES };
    for (const folder of ['refs', 'objects']) mkdirSync(join(copy, folder), { recursive: true });
    for (const folder of folders) {
      this.mirror.setFact(folder, objectsIn(common, folder));
      if (!(await linkObjects(common, copy, folder, room))) room.bytes = -1;
    }
    if (existsSync(join(common, 'HEAD'))) copySettings(common, copy, true);
    const left = Object.entries(last?.refs ?? {}).flatMap(([ref, commit]) =>
      ref.startsWith('refs/heads/') && now.refs[ref] !== commit ? commit : [],
    );
    return { ...now, room: room.bytes, former: [...(last?.former ?? []), ...left].slice(-MOST_FORMER) };
  }
}
