import { existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { isLinkFree, within } from '../local/paths.ts';
import { repositoryView, type Zones } from '../local/zones.ts';
import { patternsFor } from '../rules.ts';
import type { CommandRequest, PathRules, Zone } from '../workspace.ts';
import { findUnreadable, findUnwritable } from './denied-files.ts';
import { gitGrants, usersRepositoryGrants } from './git-grants.ts';
import type { Grant } from './grant.ts';

/** All is readable and nothing writable, but for the grants. They run from outermost to innermost, which decides. */
export interface Policy {
  grants: Grant[];
  /** `loopback` is the workspace's own. With `everything`, only the grants hold the command back. */
  scope: 'offline' | 'loopback' | 'network' | 'everything';
  /** The size of each of its private folders, such as /tmp, which are in memory. */
  tmpBytes?: number;
  /** Whether folders with closed files are mirrored. That takes a mount for each entry, and so slows the start. */
  mirrors?: boolean;
  /** The paths that deny rules close, or make read-only. */
  denied?: string[];
}

/** Only what exists can be mounted. */
function makeFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true });
  } catch {
    // It is a file, or the command cannot make it either.
  }
}

/** The paths that deny rules name outright. One that counts at any depth counts here at the top. */
export function deniedPaths(reach: PathRules, tool: string, zones: Zones): string[] {
  return patternsFor(reach.deny, tool)
    .map((pattern = '.') => pattern.replace(/^\*\*\/(?=.)/, '').replace(/(^|\/)\*\*$/, '$1.'))
    .filter((path) => path !== '' && !/[*?{\\]/.test(path))
    .map((path) => zones.resolve(path));
}

export const grantAt = (path: string, grants: Grant[]): Grant | undefined =>
  grants.findLast((grant) => within(grant.path, path));

export const outermostFirst = (grants: Grant[]): Grant[] =>
  [...new Map(grants.map((grant) => [grant.path, grant])).values()].sort((a, b) => a.path.length - b.path.length);

/** Renaming a folder would carry what is protected in it out from under its grant, so each gets one of its own. */
function pinned(grants: Grant[]): Grant[] {
  const pins: Grant[] = [];
  for (const { path } of grants.filter((grant) => grant.access !== 'write' && existsSync(grant.path))) {
    const outer = grantAt(dirname(path), grants);
    if (outer?.access !== 'write') continue;
    for (let folder = dirname(path); folder !== outer.path; folder = dirname(folder)) {
      pins.push({ path: folder, access: 'write' });
    }
  }
  return outermostFirst([...pins, ...grants]);
}

/**
 * Where a checkout cannot take the place of the user's folder, that folder is closed. A program that still has the
 * original's path then fails, and does not test the wrong code.
 */
function originClosed({ layout: { checkout, home } }: Zones): Grant[] {
  if (!checkout?.repository || checkout.overlays) return [];
  const { origin, repository, state, borrowed } = checkout;
  const stillRead = [repository, ...(state ? [repositoryView(state)] : []), ...borrowed].map(
    (path): Grant => ({ path, access: 'read' }),
  );
  const ownFiles: Grant[] = within(origin, home) ? [{ path: home, access: 'write' }] : [];
  return [{ path: origin, access: 'none' }, ...stillRead, ...ownFiles];
}

/** Even with full access, a checkout's commands work on its own files, and change nothing that it only borrows. */
export function checkoutPolicy(zones: Zones): Policy {
  const { top = '', borrowed = [] } = zones.layout.checkout ?? {};
  const grants: Grant[] = [
    ...originClosed(zones),
    { path: top, access: 'write' },
    ...borrowed.map((path): Grant => ({ path, access: 'read' })),
  ];
  return { grants: outermostFirst(grants), scope: 'everything' };
}

export function policyFor(
  { confinement, offline }: Pick<CommandRequest, 'confinement' | 'offline'>,
  zones: Zones,
  reach: PathRules,
  caches: string[],
): Policy {
  const { home } = zones.layout;
  const writes = confinement !== 'read';
  const accessTo: Record<Zone, Grant['access']> = {
    workspace: writes ? 'write' : 'read',
    writable: writes ? 'write' : 'read',
    scratch: 'write',
    shared: 'read',
    guarded: 'read',
    outside: 'read',
    secret: 'none',
  };
  const unreadable = [...deniedPaths(reach, 'read', zones), ...findUnreadable(reach.deny, zones)];
  const closed = { ...reach, denyRead: [...reach.denyRead, ...unreadable] };
  const regions = zones.regions(closed, { fresh: true });
  if (writes) for (const { path, zone } of regions) if (zone === 'writable') makeFolder(path);
  const uneditable = [...deniedPaths(reach, 'write', zones), ...(writes ? findUnwritable(reach.deny, zones) : [])];
  const unwritable = [...uneditable, ...(reach.readOnly ?? [])].map((path): Grant => ({ path, access: 'read' }));
  const git = gitGrants(zones.layout, writes).filter(({ path }) => !grantAt(path, unwritable));
  // A link must not turn one of these into a way in to a closed folder.
  const more = [...git, ...(writes ? unwritable : [])].filter(
    ({ path }) => isLinkFree(path) && zones.findZone(path, regions) !== 'secret',
  );
  // A cache opens nothing that the user has denied.
  const isDenied = (path: string): boolean => zones.findZone(path, regions) === 'secret' && !within(home, path);
  const grants = [
    ...originClosed(zones),
    ...caches.filter((path) => !isDenied(path)).map((path): Grant => ({ path, access: 'write' })),
    ...regions.filter(({ path }) => path !== '/proc').map(({ path, zone }) => ({ path, access: accessTo[zone] })),
    ...more,
  ];
  const scope = confinement === 'network' ? 'network' : offline ? 'offline' : 'loopback';
  return { grants: pinned(outermostFirst(grants)), scope, denied: [...unreadable, ...uneditable] };
}

/** Moves a checkout's grants to the project's own path. That hides the user's repository, which so gets another. */
export function asCommandsSee(grants: Grant[], zones: Zones): Grant[] {
  const { checkout } = zones.layout;
  if (!checkout?.overlays || !checkout.state) return grants;
  const moved = grants.map((grant) =>
    within(checkout.top, grant.path) ? { ...grant, path: zones.apparent(grant.path), source: grant.path } : grant,
  );
  return outermostFirst([...moved, ...usersRepositoryGrants(zones.layout, grants)]);
}
