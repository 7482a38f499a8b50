// Copies of a repository's files that wait in COPPICE_HOME/idle, since bringing one up to date costs a fraction of
// writing it. Each holds `files`, the `index` that matches them exactly, and a label. It is only ever changed elsewhere.
import { existsSync, mkdirSync, readFileSync, renameSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../time/day.ts';
import { startChore } from '../chores.ts';
import { uniqueName } from '../local/files.ts';
import { ageInMs, discard, diskUsage, namesIn, takeAway, tempFolder } from '../local/temp.ts';
import { markProcess, readMark } from '../process-mark.ts';
import type { ProcessMark } from '../workspace.ts';

/** Below the shortest retention. */
export const LONGEST_IDLE_MS = 3 * DAY_MS;
const MOST_OF_A_KIND = 8;
const MOST_BYTES = 4 * 2 ** 30;
const SHARE_OF_FREE_DISK = 0.1;

interface IdleLabel {
  repository: string;
  bytes: number;
  /** A power cut may lose files that were never flushed, so a copy serves only until the machine restarts. */
  maker: ProcessMark;
}

export interface CopyKind {
  repository: string;
  /** Copies with the same key can stand in for each other. */
  key: string;
}

const idleIn = (home: string): string => join(home, 'idle');
const labelFile = (copy: string): string => join(copy, 'label.json');

/** By key, the copies that this process is preparing and that nobody waits for yet. */
const arriving = new Map<string, Set<Promise<void>>>();
const sizes = new Map<string, Promise<number>>();

/** Undefined for one that must not be used any more, or that another process has just taken. */
function labelIfUsable(copy: string): IdleLabel | undefined {
  try {
    const label: IdleLabel = JSON.parse(readFileSync(labelFile(copy), 'utf8'));
    const isFit = readMark(label.maker) && existsSync(label.repository) && ageInMs(labelFile(copy)) < LONGEST_IDLE_MS;
    return isFit ? label : undefined;
  } catch {
    return undefined;
  }
}

/** The newest first. Its name begins with its key and its time. */
const listIdleCopies = (home: string, { key }: CopyKind): string[] =>
  namesIn(idleIn(home))
    .filter((name) => name.startsWith(key))
    .sort()
    .reverse()
    .map((name) => join(idleIn(home), name));

export const hasIdleCopy = (home: string, kind: CopyKind): boolean =>
  Boolean(arriving.get(kind.key)?.size) || listIdleCopies(home, kind).length > 0;

/** Gives its folder, which is then the caller's. It waits for one that is being prepared, which is sooner than a new one. */
export async function takeIdleCopy(home: string, kind: CopyKind): Promise<string | undefined> {
  for (const copy of listIdleCopies(home, kind)) {
    const label = labelIfUsable(copy);
    const taken = label && takeAway(home, copy);
    if (taken) return taken;
  }
  const [next] = arriving.get(kind.key) ?? [];
  if (!next) return undefined;
  arriving.get(kind.key)?.delete(next);
  await next;
  return takeIdleCopy(home, kind);
}

/** Adds a copy in the background. `prepare` fills an empty folder. */
export function addIdleCopy(
  home: string,
  kind: CopyKind,
  prepare: (copy: string, closing: AbortSignal) => Promise<void>,
): void {
  const { repository, key } = kind;
  const pending = arriving.get(key) ?? new Set();
  const chore = startChore(async (closing) => {
    const copy = tempFolder(home);
    try {
      await prepare(copy, closing);
      if (!sizes.has(key)) sizes.set(key, diskUsage(copy));
      const label: IdleLabel = { repository, bytes: (await sizes.get(key)) ?? 0, maker: markProcess(process.pid) };
      writeFileSync(labelFile(copy), JSON.stringify(label));
      mkdirSync(idleIn(home), { recursive: true, mode: 0o700 });
      renameSync(copy, join(idleIn(home), `${key}-${Date.now()}-${uniqueName()}`));
    } catch {
      return discard(home, copy);
    }
    await trimIdleCopies(home);
  }).finally(() => pending.delete(chore));
  arriving.set(key, pending.add(chore));
}

/** Deletes those that are unfit, and the oldest of those that are over the limits. */
export async function trimIdleCopies(home: string): Promise<void> {
  const copies = namesIn(idleIn(home)).map((name) => {
    const [key = '', time] = name.split('-');
    const path = join(idleIn(home), name);
    return { path, key, time: Number(time), label: labelIfUsable(path) };
  });
  if (copies.length === 0) return;
  const { bavail, bsize } = statfsSync(home);
  let room = Math.min(MOST_BYTES, bavail * bsize * SHARE_OF_FREE_DISK);
  const kept: string[] = [];
  const unwanted: string[] = [];
  for (const { path, key, label } of copies.sort((a, b) => b.time - a.time)) {
    if (label && label.bytes <= room && kept.filter((each) => each === key).length < MOST_OF_A_KIND) {
      room -= label.bytes;
      kept.push(key);
    } else {
      unwanted.push(path);
    }
  }
  await Promise.all(unwanted.map((path) => discard(home, path)));
}
