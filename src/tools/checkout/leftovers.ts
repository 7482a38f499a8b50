// The folders in COPPICE_HOME/checkouts that a kill, or the end of a chat or repository, has left behind.
import { existsSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { DAY_MS } from '../../time/day.ts';
import { giveWay } from '../../time/pace.ts';
import { isLinkFree, resolveLinks } from '../local/paths.ts';
import { ageInMs, discard, isAbandoned, namesIn, wasTakenAway } from '../local/temp.ts';
import { changedSince } from './extras.ts';
import { builtAt, isBuilt, readExtras, readLabel } from './folder.ts';
import type { GitEnvironment } from './git.ts';
import type { Checkouts } from './index.ts';
import { builtFrom } from './own-repository.ts';
import type { Checkout } from './types.ts';
import { listLeaves, statsAt } from './versions.ts';

/** What a chat knows of one of its checkouts. */
export interface Claim {
  checkout: Checkout;
  /** The files that file tools wrote in it. */
  written(): string[];
  /** Whether no process runs the chat, and none has for a while. */
  isIdle(): boolean;
}

export interface Owners {
  findClaim(folder: string): Claim | undefined;
  /** The time before which what commands left in a folder is past its retention. Undefined if it is kept for good. */
  expiredBefore(folder: string): number | undefined;
}

/** Whether it has no file but those that it started with. */
async function isUntouched(checkout: Checkout): Promise<boolean> {
  if (builtFrom(checkout) !== checkout.base) return false;
  const since = builtAt(checkout);
  for (const path of listLeaves(checkout.top)) {
    await giveWay();
    const stats = statsAt(path);
    if (stats && !stats.isDirectory() && stats.ctimeMs > since && !path.endsWith('/.git/index')) return false;
  }
  return true;
}

/** A folder that stays only for its unsaved work needs no copy of the user's `.env`. */
async function dropBrought({ home }: GitEnvironment, checkout: Checkout): Promise<void> {
  for (const path of (readExtras(checkout)?.brought ?? []).map((name) => join(checkout.top, name))) {
    if (statsAt(path)?.isFile() && isLinkFree(path) && !changedSince(path, builtAt(checkout)))
      await discard(home, path);
  }
}

async function sweepFolder(host: GitEnvironment, checkouts: Checkouts, folder: string, owners: Owners): Promise<void> {
  if (wasTakenAway(basename(folder))) return isAbandoned(folder, folder) ? discard(host.home, folder) : undefined;
  const label = readLabel(folder);
  const hasLostBuilder = isAbandoned(folder, label?.builder ?? '');
  if (!isBuilt(folder)) return hasLostBuilder ? discard(host.home, folder) : undefined;

  const claim = owners.findClaim(folder);
  const checkout = (claim ?? label)?.checkout;
  const isUnused = claim?.isIdle ?? (() => hasLostBuilder);
  // One that had to stay is looked at again once a day.
  const mark = join(folder, 'swept');
  if (!checkout || dirname(checkout.index) !== folder || !isUnused() || ageInMs(mark) < DAY_MS) return;
  if (!existsSync(checkout.repository)) {
    if ((await isUntouched(checkout)) && isUnused()) await discard(host.home, folder);
  } else {
    const options = { written: claim?.written(), expiredBefore: owners.expiredBefore(folder), isUnused };
    await (claim ? checkouts.remove(checkout, options) : checkouts.discard(checkout, options)).catch(() => {});
  }
  if (!isBuilt(folder)) return;
  if (!claim) await dropBrought(host, checkout);
  writeFileSync(mark, '');
}

/** Deletes what is half built, and saves and removes what nobody uses. A folder whose work cannot be saved stays. */
export async function sweepCheckouts(
  host: GitEnvironment,
  checkouts: Checkouts,
  owners: Owners,
  onError: (error: unknown, about: string) => void,
): Promise<void> {
  const all = join(resolveLinks(resolve(host.home)), 'checkouts');
  for (const folder of namesIn(all).map((name) => join(all, name))) {
    await sweepFolder(host, checkouts, folder, owners).catch((error) => onError(error, `The sweep skips ${folder}`));
  }
}
