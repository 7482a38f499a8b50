import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isFolder, resolveLinks, within } from '../local/paths.ts';
import type { Zones } from '../local/zones.ts';
import { patternsFor } from '../rules.ts';
import type { Confinement, PathRules, Zone } from '../workspace.ts';

export interface Grant {
  path: string;
  access: 'none' | 'read' | 'write';
}

/** All is readable and nothing writable, but for the grants. They run from outermost to innermost, which decides. */
export interface Policy {
  grants: Grant[];
  network: boolean;
}

const MAX_FOLDERS = 500;

function subfolders(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
      .map(({ name }) => join(folder, name));
  } catch {
    return [];
  }
}

/** Commits work in the workspace's own repository. What makes git run a program later stays as it is. */
function gitGrants(top: string, root: string): Grant[] {
  const git = join(top, '.git');
  const near = subfolders(root).slice(0, MAX_FOLDERS);
  const nested = [...near, ...near.flatMap(subfolders).slice(0, MAX_FOLDERS)].map((folder) => join(folder, '.git'));
  const readOnly = (paths: string[]) => paths.filter(existsSync).map((path): Grant => ({ path, access: 'read' }));
  if (!isFolder(git)) return readOnly([git, ...nested]);
  try {
    mkdirSync(join(git, 'hooks'));
  } catch {
    // It is there, or the command cannot make it either.
  }
  const fixed = ['hooks', 'config', 'config.worktree', 'modules', 'worktrees', 'objects/info/alternates'];
  return [{ path: git, access: 'write' }, ...readOnly([...fixed.map((name) => join(git, name)), ...nested])];
}

/** The paths that deny rules name outright. A pattern with wildcards binds only the file tools. */
function deniedPaths(reach: PathRules, tool: string, zones: Zones): string[] {
  return patternsFor(reach.deny, tool)
    .map((pattern = '.') => pattern.replace(/(^|\/)\*\*$/, '$1.'))
    .filter((path) => path !== '' && !/[*?{\\]/.test(path))
    .map((path) => zones.resolve(path));
}

export const grantAt = (path: string, grants: Grant[]): Grant | undefined =>
  grants.findLast((grant) => within(grant.path, path));

const outermostFirst = (grants: Grant[]): Grant[] =>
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

export function policyFor(confinement: Confinement, zones: Zones, reach: PathRules, cache: string): Policy {
  const { root, checkout } = zones.layout;
  const writes = confinement !== 'read';
  const accessTo: Record<Zone, Grant['access']> = {
    workspace: writes ? 'write' : 'read',
    scratch: 'write',
    shared: 'read',
    guarded: 'read',
    outside: 'read',
    secret: 'none',
  };
  const closed = { ...reach, denyRead: [...reach.denyRead, ...deniedPaths(reach, 'read', zones)] };
  const regions = zones.regions(closed, { fresh: true });
  const unwritable = deniedPaths(reach, 'write', zones).map((path): Grant => ({ path, access: 'read' }));
  // These may only narrow or stay in the workspace: a link must not turn one into a way in to a closed folder.
  const more = (writes ? [...gitGrants(checkout?.top ?? root, root), ...unwritable] : []).filter(
    ({ path }) => resolveLinks(path) === path && zones.zoneOf(path, regions) !== 'secret',
  );
  const grants = [
    ...regions.filter(({ path }) => path !== '/proc').map(({ path, zone }) => ({ path, access: accessTo[zone] })),
    ...more,
    ...(writes ? [{ path: cache, access: 'write' as const }] : []),
  ];
  return { grants: pinned(outermostFirst(grants)), network: confinement === 'network' };
}
