// Where a plugin comes from: a folder or a git repository, which holds one plugin or a marketplace of them.
import { spawnSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { realPath, statIfExists, staysInside } from '../../settings/files.ts';
import { isJsonObject, type JsonObject } from '../../settings/json.ts';
import { marketplaceEntries, readManifest } from '../../setup/plugins/manifest.ts';

const CLONE_MINUTES = 10;

/** A plugin's files on this machine. */
export interface Fetched {
  name: string;
  root: string;
  /** The folder or repository that it lies in. */
  top: string;
  entry?: JsonObject;
}

const isGitUrl = (text: string): boolean => /^((https?|ssh|git|file):\/\/|[\w.-]+@[\w.-]+:)/.test(text);

/** An add-on's name has none of these. */
export const isPluginSource = (text: string): boolean => /^\.|[/:]/.test(text);

/** An address may hold a token. */
export const withoutUrlUsers = (text: string): string => text.replace(/(?<=https?:\/\/)[^/@\s]*@/g, '');

function clone(url: string, ref: string | undefined, scratch: string): string {
  if (!isGitUrl(url)) throw new UserError(`${clip(url, 80)} is not a git URL.`);
  const folder = mkdtempSync(join(scratch, 'clone-'));
  const git = (...args: string[]): void => {
    const options = { cwd: folder, encoding: 'utf8', timeout: CLONE_MINUTES * 60_000 } as const;
    const { status, stderr, error } = spawnSync('git', ['-c', 'core.hooksPath=/dev/null', ...args], options);
    const cause = error?.message ?? stderr.trim().split('\n')[0];
    if (status !== 0) throw new UserError(withoutUrlUsers(`Could not fetch ${url}: ${cause}`));
  };
  // Unlike a clone, a fetch takes a commit as well as a branch or a tag.
  git('init', '--quiet');
  git('fetch', '--quiet', '--depth=1', '--', url, ref || 'HEAD');
  git('checkout', '--quiet', 'FETCH_HEAD');
  return realPath(folder);
}

function inside(top: string, path: string, name: string): string {
  const root = resolve(top, path);
  if (statIfExists(root)?.isDirectory() && staysInside(top, root)) return realPath(root);
  throw new UserError(`The marketplace has ${name} at ${path}, which is not a folder in it.`);
}

function fetchEntry(marketplace: string, entry: JsonObject, scratch: string): Fetched {
  const name = String(entry.name);
  const source = isJsonObject(entry.source) ? entry.source : { source: 'local', path: entry.source };
  const { source: kind, path = '.', repo, url = repo, sha, ref } = source as Record<string, string | undefined>;
  if (kind === 'local') return { name, entry, top: marketplace, root: inside(marketplace, String(path), name) };
  if (!url || !['github', 'url', 'git-subdir'].includes(kind ?? '')) {
    throw new UserError(`${name} comes from a source of kind "${kind}". Coppice adds plugins from folders and git.`);
  }
  const top = clone(/^[\w.-]+\/[\w.-]+$/.test(url) ? `https://github.com/${url}.git` : url, sha ?? ref, scratch);
  return { name, entry, top, root: inside(top, path, name) };
}

function choose(entries: JsonObject[], names: string[]): JsonObject[] {
  const offered = entries.map(({ name }) => name).join(', ');
  if (names.length === 0 && entries.length !== 1) {
    throw new UserError(`This is a marketplace. Choose with --plugin NAME from: ${offered}.`);
  }
  const named = names.map((name) => {
    const entry = entries.find((each) => each.name === name);
    if (!entry) throw new UserError(`The marketplace has no plugin "${name}". It has: ${offered}.`);
    return entry;
  });
  return names.length > 0 ? named : entries;
}

/** The plugin at a folder or a `URL#REF`, or those of a marketplace that have these `names`. Clones go in `scratch`. */
export function fetchPlugins(source: string, names: string[], here: string, scratch: string): Fetched[] {
  const [url = '', ref] = source.split('#');
  const top = isGitUrl(source) ? clone(url, ref, scratch) : realPath(resolve(here, source));
  if (!statIfExists(top)?.isDirectory()) throw new UserError(`${source} is neither a folder nor a git URL.`);
  const { name } = readManifest(top).fields;
  const entries = marketplaceEntries(top);
  if (entries && (names.length > 0 || !name))
    return choose(entries, names).map((each) => fetchEntry(top, each, scratch));
  const own = typeof name === 'string' ? name : basename(isGitUrl(source) ? url : top, '.git');
  if (names.some((each) => each !== own)) throw new UserError(`This is not a marketplace, but the one plugin ${own}.`);
  return [{ name: own, root: top, top }];
}
