// Finds a checkout's way back to the user's folder, after that was moved.
import { readlinkSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { giveWay } from '../../time/pace.ts';
import { isLinkFree, movedPath } from '../local/paths.ts';
import { LastingSandbox } from '../sandbox/lasting.ts';
import { readExtras, saveExtras } from './folder.ts';
import { type GitEnvironment, gitOn } from './git.ts';
import { findOrigin } from './origin.ts';
import { alternatesFile, writeAlternates } from './own-repository.ts';
import { keptCommit } from './saved-ref.ts';
import { type Checkout, isCheckout, type Source, userSource } from './types.ts';
import { listLeaves, statsAt } from './versions.ts';

export interface Relocation {
  checkout: Checkout;
  /** Where a path of the user's is now. */
  move(path: string): string;
}

/** The repository of the new folder if it has the checkout's work. Otherwise the work is still in the old one, if anywhere. */
async function findNewOrigin(
  host: GitEnvironment,
  checkout: Checkout,
  root: string,
  trusted: boolean,
): Promise<Source> {
  const old = userSource(checkout);
  const stayed = { ...old, root, top: old.top === old.root ? root : old.top };
  const hasWork = async ({ repository }: Source): Promise<boolean> => {
    const names = `${checkout.ref}\n${keptCommit(host, checkout) ?? ''}\n`;
    const { output } = await gitOn(host, repository).attempt(['cat-file', '--batch-check'], names);
    return output.includes(' commit ');
  };
  // Trust matters only once this is known to be the same repository, whose git filters would then run.
  const found = await findOrigin(host, root, true).catch(() => undefined);
  if (!found || !(await hasWork(found))) return stayed;
  return { ...(await findOrigin(host, root, trusted)), base: old.base };
}

function withOrigin(checkout: Checkout, origin: Source): Checkout {
  const parent = isCheckout(checkout.parent) ? withOrigin(checkout.parent, origin) : origin;
  return { ...checkout, repository: origin.repository, parent };
}

/** A checkout's files are an agent's work, and a link among them must not steer a write elsewhere. */
const isStraight = (path: string): boolean => statsAt(path) !== undefined && isLinkFree(path);

/** One that is on disk borrows objects and dependencies from the user's folder, by their paths. */
async function mendOnDisk({ checkout, move }: Relocation): Promise<void> {
  const extras = readExtras(checkout);
  if (!extras) return;
  if (isStraight(alternatesFile(checkout))) writeAlternates(checkout);
  if (extras.overlays) {
    await LastingSandbox.closeCheckout(checkout.top);
    const overlays = extras.overlays.map((overlay) => ({ ...overlay, lower: overlay.lower.map(move) }));
    return saveExtras(checkout, { ...extras, overlays });
  }
  if (extras.borrowed.length === 0) return;
  const lent = [...extras.brought, ...extras.nested].map((name) => join(checkout.top, name));
  for (const leaf of lent.filter((path) => isStraight(path) && statsAt(path)?.isDirectory()).flatMap(listLeaves)) {
    await giveWay();
    const target = statsAt(leaf)?.isSymbolicLink() && readlinkSync(leaf);
    if (!target || move(target) === target) continue;
    unlinkSync(leaf);
    symlinkSync(move(target), leaf);
  }
  saveExtras(checkout, { ...extras, borrowed: extras.borrowed.map(move) });
}

/** Points a checkout at the folder `root`, which is where its user's workspace now is. */
export async function relocate(
  host: GitEnvironment,
  checkout: Checkout,
  root: string,
  trusted: boolean,
): Promise<Relocation> {
  const old = userSource(checkout);
  const origin = await findNewOrigin(host, checkout, root, trusted);
  const relocation = {
    checkout: withOrigin(checkout, origin),
    move: (path: string) => movedPath(path, old.root, root) ?? movedPath(path, old.top, origin.top) ?? path,
  };
  await mendOnDisk(relocation);
  return relocation;
}
