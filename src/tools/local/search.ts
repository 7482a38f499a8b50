import { existsSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { withCpuTimeout } from '../cpu-timeout.ts';
import { globFilter } from '../globs.ts';
import { deniedPaths } from '../rules.ts';
import type { PathRules, SearchRequest, SearchResult } from '../workspace.ts';
import { hasLookalikes, plainName } from './names.ts';
import { isFolder, tryStat, within } from './paths.ts';
import { type Hit, inRepository, isIgnored, lineOptions, ripgrep, showMatch } from './ripgrep.ts';
import type { Zones } from './zones.ts';

const DEADLINE_MS = 60_000;
const IGNORED_DEADLINE_MS = 2000;
/** It travels in one argument. */
const MAX_PATTERN_BYTES = 100_000;
/** More than is shown is gathered and sorted, so that the same search gives the same answer. */
const GATHER = 20_000;
/** Their paths are arguments, too. */
const MAX_LEGACY_FILES = 1000;
const SLOW_RULE = 'A deny rule takes too long to match. The user must simplify it.';
/** A dot matches no byte that is not UTF-8. */
const FILES_NOT_IN_UTF8 = ['--files-with-matches', '--invert-match', '-e', '^.*$'];

/** Globs are matched here because ripgrep's own would override .gitignore. */
function filterFor({ path, pattern, glob }: SearchRequest): (hits: Hit[]) => Hit[] {
  if (!glob) return (hits) => hits;
  const byName = pattern !== undefined && !glob.includes('/');
  const spell = hasLookalikes(glob) ? plainName : String;
  const matchedName = ({ file }: Hit) => spell(byName || file === path ? basename(file) : relative(path, file));
  return globFilter(spell(glob.endsWith('/') ? `${glob}**` : glob), matchedName, true);
}

/** The folder that a glob names outright, as `dist` in `dist/*.js`. Nothing outside it can match. */
function namedFolder({ path, glob = '' }: SearchRequest, zones: Zones): string {
  const folder = join(path, /^(?:[\w@. -]+\/)*/.exec(glob)?.[0] ?? '', '.');
  const isPlain = within(path, folder) && zones.resolve(folder) === folder && !/\/\.git(\/|$)/.test(folder);
  return isPlain && tryStat(zones.reachable(folder))?.isDirectory() ? folder : path;
}

function checkRequest({ path, pattern = '' }: SearchRequest, zones: Zones): void {
  const stats = tryStat(zones.reachable(path));
  if (!stats) throw new UserError(`${zones.shown(path)} does not exist.`, 'not_found');
  if (!stats.isFile() && !stats.isDirectory()) throw new UserError(`${path} is not a regular file or folder.`);
  if (pattern.includes('\0') || Buffer.byteLength(pattern) > MAX_PATTERN_BYTES) {
    throw new UserError(`pattern is over ${MAX_PATTERN_BYTES} bytes, or has a NUL in it.`);
  }
}

/** Keeps the hits that the glob wants and the agent may see. */
function keeperFor(request: SearchRequest, zones: Zones, reach: PathRules): (hits: Hit[]) => Hit[] {
  const wanted = filterFor(request);
  const regions = zones.regions(reach).filter(({ path }) => within(path, request.path) || within(request.path, path));
  const isDenied = deniedPaths(reach.deny, request.pattern === undefined ? 'glob' : 'grep');
  const isOpen = ({ file }: Hit) =>
    zones.findZone(file, regions) !== 'secret' && !isDenied({ subject: zones.shown(file), aliases: [file] });
  return (batch) => {
    const hits = wanted(batch);
    return reach.deny.length > 0 ? withCpuTimeout(() => hits.filter(isOpen), SLOW_RULE) : hits.filter(isOpen);
  };
}

export async function search(
  request: SearchRequest,
  zones: Zones,
  reach: PathRules,
  signal: AbortSignal,
): Promise<SearchResult> {
  checkRequest(request, zones);
  const { pattern, context, limit, ignored } = request;
  const { root, userHome } = zones.layout;
  const top = namedFolder(request, zones);
  // In an ignored folder, the project's rules would hide the likes of a dependency's dist/.
  const takesAll = ignored || (top !== root && within(root, top) && (await isIgnored(root, top, userHome)));
  const walk = [...(takesAll ? ['--no-ignore'] : []), ...(inRepository(top) ? [] : ['--no-require-git'])];
  const options = {
    entering: zones.entering(top),
    userHome,
    keep: keeperFor(request, zones, reach),
    enough: Math.max(GATHER, limit),
    deadlineMs: ignored ? IGNORED_DEADLINE_MS : DEADLINE_MS,
    signal,
  };
  const what = pattern === undefined ? ['--files'] : lineOptions(pattern, context);
  let { hits, cut } = await ripgrep([...walk, ...what], [top], options);

  // Only ASCII is spelt alike in every encoding.
  const inOtherEncodings = !ignored && /\P{ASCII}/u.test(pattern ?? '');
  const others = inOtherEncodings ? (await ripgrep([...walk, ...FILES_NOT_IN_UTF8], [top], options)).hits : [];
  const legacy = others.map(({ file }) => file).sort();
  if (legacy.length > 0) {
    const again = await ripgrep(['--encoding=windows-1252', ...what], legacy.slice(0, MAX_LEGACY_FILES), options);
    const rematched = new Set(again.hits.map(({ file }) => file));
    hits = [...hits.filter(({ file }) => !rematched.has(file)), ...again.hits];
    cut ||= again.cut || legacy.length > MAX_LEGACY_FILES;
  }

  const lines = hits
    .sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file))
    .slice(0, limit)
    .map(({ file, match }) => zones.shown(file) + (pattern === undefined ? '' : `:${showMatch(match)}`));
  const skipsIgnored = !takesAll && isFolder(top) && (inRepository(top) || existsSync(join(top, '.gitignore')));
  return {
    lines,
    cut: cut || hits.length > lines.length,
    skipsIgnored,
    legacy: legacy.map((file) => zones.shown(file)),
  };
}
