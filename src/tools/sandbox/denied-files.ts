// A sandbox closes paths, not patterns. So before each command, the files that deny rules match are looked for.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { globMatcher } from '../globs.ts';
import { tryStat, within } from '../local/paths.ts';
import type { Zones } from '../local/zones.ts';
import { Recent } from '../recent.ts';
import { deniedPaths, patternsFor } from '../rules.ts';

/** Each costs a mount. */
const MAX_MATCHES = 1000;
/** Fewer, since the gate also refuses a command that names such a file, and a change can be undone. */
const MAX_UNWRITABLE = 200;
const MAX_FOLDERS = 200_000;
/** They hold nothing of the user's own, and most of a project's files. */
const NOT_ENTERED = new Set(['.git', 'node_modules', '.venv', '__pycache__']);
/** File clocks are coarse: a folder that changed this lately may change again with the same stamp. */
const SETTLE_MS = 2000;
const WILDCARD = /(?<!\\)[*?{[]/;

interface Listing {
  stamp: number;
  folders: string[];
  /** The entries with a name that some rule ends in. */
  candidates: string[];
  isUnreadable?: true;
}

/** By the names that are wanted, then by folder. A folder that has not changed then costs one stat. */
const listings = new Recent<Map<string, Listing>>(8);

function listingsFor(names: string[]): Map<string, Listing> {
  const key = names.join('\0');
  const known = listings.get(key) ?? new Map();
  if (known.size > MAX_FOLDERS) known.clear();
  listings.set(key, known);
  return known;
}

function list(folder: string, names: string[], known: Map<string, Listing>): Listing | undefined {
  const stats = tryStat(folder);
  if (!stats?.isDirectory()) return undefined;
  const last = known.get(folder);
  if (last?.stamp === stats.ctimeMs) return last;
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    const matchers = names.map(globMatcher);
    const listing = {
      stamp: stats.ctimeMs,
      folders: entries.filter((entry) => entry.isDirectory() && !NOT_ENTERED.has(entry.name)).map(({ name }) => name),
      candidates: entries.map(({ name }) => name).filter((name) => matchers.some((matches) => matches(name))),
    };
    if (Date.now() - stats.ctimeMs > SETTLE_MS) known.set(folder, listing);
    return listing;
  } catch {
    return { stamp: 0, folders: [], candidates: [], isUnreadable: true };
  }
}

interface Search {
  from: string;
  /** How many levels beneath `from` a match can be. */
  depth: number;
  /** The pattern's last segment. */
  name: string;
}

/** Nothing for a pattern that names one path outright. */
function searchFor(pattern: string, zones: Zones): Search | undefined {
  const { root } = zones.layout;
  const segments = pattern.replace(/\/(\*\*)?$/, '').split('/');
  const name = segments.at(-1) ?? '';
  if (!/\/./.test(pattern)) return { from: root, depth: Infinity, name };
  const firstWild = segments.findIndex((segment) => WILDCARD.test(segment));
  if (firstWild < 0 && !pattern.includes('\\')) return undefined;
  const fixed = segments.slice(0, firstWild);
  const from = zones.resolve(fixed.length > 0 ? `${fixed.join('/').replace(/\\(.)/gs, '$1')}/` : '.');
  const depth = segments.includes('**') ? Infinity : segments.length - fixed.length;
  // The whole disk or home would take minutes.
  const isVast = depth === Infinity && (within(from, root) || within(from, zones.layout.userHome));
  return { from: isVast ? root : from, depth, name };
}

/** The outermost paths that rules deny to this tool by a wildcard, or by a name that counts at any depth. */
function findDenied(tool: 'read' | 'write', deny: string[], zones: Zones, most: number) {
  const searches = patternsFor(deny, tool).flatMap((pattern) => (pattern && searchFor(pattern, zones)) || []);
  if (searches.length === 0) return { paths: [], isWhole: true };
  const names = [...new Set(searches.map(({ name }) => name))].filter(Boolean);
  const known = listingsFor(names);
  const denied = deniedPaths(deny, tool);
  const isDenied = (path: string): boolean => denied({ subject: zones.shown(path), aliases: [path] });
  const found = new Set<string>();
  const visited = new Map<string, number>();
  const isOverLimit = (): boolean => found.size > most || visited.size > MAX_FOLDERS;

  function visit(folder: string, depth: number): void {
    if (isOverLimit() || depth <= (visited.get(folder) ?? 0) || found.has(folder)) return;
    visited.set(folder, depth);
    const { candidates = [], folders = [], isUnreadable } = list(zones.reachable(folder), names, known) ?? {};
    // A command could open it up and then read what was not found in it.
    if (isUnreadable) found.add(folder);
    for (const path of candidates.map((name) => join(folder, name))) if (isDenied(path)) found.add(path);
    for (const name of folders) visit(join(folder, name), depth - 1);
  }

  for (const { from, depth } of searches) visit(from, depth);
  return { paths: [...found].slice(0, most), isWhole: !isOverLimit() };
}

export function findUnreadable(deny: string[], zones: Zones): string[] {
  const { paths, isWhole } = findDenied('read', deny, zones, MAX_MATCHES);
  if (isWhole) return paths;
  throw new UserError(
    `Not run: the deny rules for reading match over ${MAX_MATCHES} files, or take a search of over ${MAX_FOLDERS} folders, so the sandbox cannot close them. The user must make them name folders.`,
  );
}

export const findUnwritable = (deny: string[], zones: Zones): string[] =>
  findDenied('write', deny, zones, MAX_UNWRITABLE).paths;
