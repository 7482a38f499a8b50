// Git has copies of the tracked files that the sandbox closes, and takes a closed one for changed or deleted. So it is
// told to print none of them, and where that is safe, is shown them as unchanged.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import { quoted } from '../checkout/git.ts';
import { statsAt } from '../checkout/versions.ts';
import { readFile } from '../local/files.ts';
import type { GitFolders } from '../local/git-folders.ts';
import { isFolder, isLinkFree, tryStat, within } from '../local/paths.ts';
import { findProgram } from '../local/programs.ts';
import type { Layout } from '../local/zones.ts';
import { Recent } from '../recent.ts';
import { patternsFor } from '../rules.ts';
import { quote } from '../shell/quote.ts';
import { gitFolders } from './git-grants.ts';
import type { Grant } from './grant.ts';
import { grantAt, outermostFirst } from './policy.ts';
import { blankedTree, fileWithText, type StandIn } from './stand-ins.ts';

export interface GitShield {
  grants: Grant[];
  variables: Record<string, string>;
  /** As in `CommandResult`. */
  hiddenFromGit?: string[];
}

/** Git then takes a stand-in for unchanged by its size and time alone. */
const BY_SIZE_AND_TIME = ['core.checkStat=minimal', 'core.trustCtime=false'];
/** Whatever a stand-in holds, git takes it for the version that the index has. */
const FILTER = ['clean=git cat-file blob :0:%f', 'smudge=cat', 'required=true'].map(
  (each) => `filter.coppice-hidden.${each}`,
);
const SETTINGS: Record<StandIn, string[]> = { notice: [...BY_SIZE_AND_TIME, ...FILTER], sealed: BY_SIZE_AND_TIME };
const FILTERED = 'filter=coppice-hidden -text -ident !working-tree-encoding';

/** By the version of an index and the names that were looked for. */
const knownTracked = new Recent<string[]>(16);

/** The files under these names that git tracks. A checkout's own repository is never consulted. */
async function listTracked(git: string, { top, own }: GitFolders, names: string[], layout: Layout) {
  const index = join(layout.checkout?.state ?? own, 'index');
  const stats = tryStat(index);
  if (names.length === 0 || !stats) return [];
  const key = JSON.stringify([index, stats.ino, stats.ctimeMs, names]);
  const known = knownTracked.get(key);
  if (known) return known;
  const args = ['-c', 'core.fsmonitor=false', '--literal-pathspecs', 'ls-files', '-z', '--', ...names];
  const variables = { GIT_DIR: layout.checkout?.repository ?? own, GIT_WORK_TREE: top, GIT_INDEX_FILE: index };
  const listing = promisify(execFile)(git, args, { cwd: top, env: variables, maxBuffer: Infinity });
  // A repository that git cannot read here is of no use to it in the sandbox either.
  const { stdout } = await listing.catch(() => ({ stdout: '' }));
  const tracked = stdout.split('\0').slice(0, -1);
  knownTracked.set(key, tracked);
  return tracked;
}

/** A path as a pattern of git's that matches only it. */
const exactly = (top: string, path: string): string => `/${relative(top, path).replace(/[*?[\\]/g, '\\$&')}`;

/** The rules as patterns of git's, for the files that are only in its history by now. */
function deniedPatterns(deny: string[], top: string, root: string): string[] {
  return patternsFor(deny, 'read').flatMap((pattern = '**') => {
    if (/^[/~]|^$/.test(pattern)) return [];
    const isAtAnyDepth = !/\/./.test(pattern);
    return join(exactly(top, root), isAtAnyDepth ? '**' : '', pattern).replace(/\/$/, '');
  });
}

/** Shows the repository's attributes with these lines after them. They outrank those of every `.gitattributes`. */
function attributesGrant({ common }: GitFolders, lines: string[], grants: Grant[], home: string): Grant | undefined {
  const path = join(common, 'info/attributes');
  if (!isLinkFree(path) || grantAt(path, grants)?.access === 'none') return undefined;
  try {
    // Only what exists can be mounted over, and to git an empty file is the same as none.
    mkdirSync(dirname(path), { recursive: true });
    if (!existsSync(path)) writeFileSync(path, '', { flag: 'a' });
    return { path, access: 'none', shown: fileWithText(home, [readFile(path), ...lines, ''].join('\n')) };
  } catch {
    return undefined; // The repository is read-only.
  }
}

/** Attribute lines for a pattern, and for all that is beneath what it matches. */
const withAttributes = (pattern: string, attributes: string): string[] =>
  [pattern, `${pattern}/**`].map((each) => `${quoted(each)} ${attributes}`);

/** Only plain git gets stand-ins. In any other command, git fails rather than commit a change to a closed file. */
export async function shieldFromGit(
  given: Grant[],
  { command = '', deny }: { command?: string; deny: string[] },
  layout: Layout,
  env: NodeJS.ProcessEnv,
): Promise<GitShield> {
  const repository = gitFolders(layout);
  if (!repository) return { grants: given, variables: {} };
  const { top, common, own } = repository;
  const isInGit = (path: string): boolean => within(common, path) || within(own, path);
  const closed = given
    .filter(({ path, access, shown }) => access === 'none' && !shown && within(top, path) && !isInGit(path))
    .map(({ path }) => path);
  const unprinted = [...deniedPatterns(deny, top, layout.root), ...closed.map((path) => exactly(top, path))];
  const git = unprinted.length > 0 && findProgram('git', env, layout.root);
  if (!git) return { grants: given, variables: {} };

  const isOutermost = (path: string): boolean => grantAt(dirname(path), given)?.access !== 'none';
  const names = closed
    .filter((path) => path !== top && isOutermost(path) && existsSync(path))
    .map((path) => relative(top, path));
  const trackedFiles = await listTracked(git, repository, names, layout);
  const tracked = names
    .filter((name) => trackedFiles.some((file) => within(name, file)))
    .map((name) => join(top, name));

  const namesGit = /\bgit\s/.test(command);
  const asked = { ...repository, git, env, closed: names, isUsers: !layout.checkout };
  const standIn =
    namesGit && names.length > 0 ? await (await import('./plain-git.ts')).standInFor(command, asked) : undefined;
  // Nothing can be mounted inside a stand-in, or a folder that is shut.
  const holdsOpenPath = (folder: string) => given.some(({ path, access }) => access !== 'none' && within(folder, path));
  const missing = standIn ? trackedFiles.map((file) => join(top, file)).filter((path) => !statsAt(path)) : [];
  const canStandIn = (path: string): boolean => !holdsOpenPath(path) && !missing.some((file) => within(path, file));
  const wanted = standIn ? tracked.filter(canStandIn) : [];
  const lines = [
    ...unprinted.flatMap((pattern) => withAttributes(pattern, '-diff')),
    ...(standIn === 'notice' ? wanted : []).flatMap((path) => withAttributes(exactly(top, path), FILTERED)),
  ];
  const attributes = attributesGrant(repository, lines, given, layout.home);
  const blanked = attributes ? wanted : [];
  // Git takes a file whose size or mode has changed for modified, whatever a filter says.
  const tree = standIn && blanked.length > 0 ? blankedTree(layout.home, top, trackedFiles, standIn) : '';
  const settings = standIn && tree ? SETTINGS[standIn].map(quote) : [];
  const hidden = tracked.filter((path) => !blanked.includes(path));
  // Git takes the files of an empty folder for deleted. It leaves a shut one alone, but pytest and the like stop at that.
  // Another branch may track a folder that this one does not.
  const exposed = standIn === 'notice' ? hidden : names.map((name) => join(top, name));
  const shut = namesGit ? exposed.filter((path) => isFolder(path) && !holdsOpenPath(path)) : [];
  const hasEmptiedFolder = hidden.some((path) => isFolder(path) && !shut.includes(path));
  // Git opens a file after all if it was written in the same second as the index, or has been changed since.
  const doubtful = standIn === 'sealed' ? tracked : hidden;

  function adjust(grant: Grant): Grant[] {
    const { path, access } = grant;
    if (blanked.includes(path)) {
      const shown = join(tree, relative(top, path));
      return [existsSync(shown) ? { ...grant, shown } : grant];
    }
    if (shut.includes(path)) return [{ ...grant, isShut: true }];
    if ([...blanked, ...shut].some((folder) => within(folder, path))) return [];
    // Git refuses a device, where it would commit an empty file.
    if (tracked.includes(path) && !isFolder(path)) return [{ ...grant, shown: '/dev/null' }];
    return [hasEmptiedFolder && access === 'write' && isInGit(path) ? { ...grant, access: 'read' } : grant];
  }
  return {
    grants: outermostFirst([...given.flatMap(adjust), ...(attributes ? [attributes] : [])]),
    variables: tree ? { GIT_CONFIG_PARAMETERS: [env.GIT_CONFIG_PARAMETERS, ...settings].join(' ').trim() } : {},
    hiddenFromGit: doubtful.length > 0 ? doubtful.map((path) => relative(layout.root, path)) : undefined,
  };
}
