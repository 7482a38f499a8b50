import { homedir } from 'node:os';
import type { Intent } from '../protocol/access.ts';
import { globMatcher, type Matcher } from './globs.ts';

/** File tools that one rule covers together. */
const COVERS: Record<string, string[]> = {
  read: ['read', 'grep', 'glob', 'query_logs'],
  write: ['write', 'edit'],
  edit: ['write', 'edit'],
};
const FILE_TOOLS = new Set(Object.values(COVERS).flat());

/** The patterns of the rules that speak of this tool; undefined stands for a rule without one. */
export function patternsFor(rules: string[], tool: string): (string | undefined)[] {
  return rules.flatMap((rule) => {
    const [, name = '', pattern] = /^([^(]*)(?:\((.*)\))?$/s.exec(rule.trim()) ?? [];
    const isItsServer = name.startsWith('mcp__') && tool.startsWith(`${name}__`);
    return COVERS[name]?.includes(tool) || isItsServer || matchesText(name, tool)
      ? equivalentPatterns(pattern, tool)
      : [];
  });
}

/** The same for a tool that has two names. */
export const patternsOf = (
  rules: string[],
  { tool, fullName }: Pick<Intent, 'tool' | 'fullName'>,
): (string | undefined)[] =>
  fullName ? [...patternsFor(rules, tool), ...patternsFor(rules, fullName)] : patternsFor(rules, tool);

/** Claude Code writes `git push:*` and `domain:example.com`. The first also stands as written, for `npm run test:*`. */
function equivalentPatterns(pattern: string | undefined, tool: string): (string | undefined)[] {
  if (tool === 'bash' && pattern?.endsWith(':*')) return [pattern, `${pattern.slice(0, -2)} *`];
  // macOS stores an accent as a character of its own, and keyboards do not.
  if (pattern && FILE_TOOLS.has(tool))
    return [...new Set([pattern, pattern.normalize('NFC'), pattern.normalize('NFD')])];
  return [tool === 'web_fetch' ? pattern?.replace(/^domain:/, '') : pattern];
}

/** `*` stands for any text and `\` makes the next `*` or `\` literal. A final ` *` also matches nothing at all. */
export function matchesText(pattern: string, text: string): boolean {
  if (pattern.endsWith(' *') && matchesText(pattern.slice(0, -2), text)) return true;
  const pieces = [''];
  for (const [token, escaped] of pattern.matchAll(/\\([*\\])|\*|\\|[^*\\]+/g)) {
    if (token === '*') pieces.push('');
    else pieces[pieces.length - 1] += escaped ?? token;
  }
  const [first = '', ...middle] = pieces;
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

export const literalText = (text: string): string => text.replace(/[*\\]/g, '\\$&');
export const literalPath = (path: string): string => path.replace(/[*?[\]{}()!+@|"\\]|^~/g, '\\$&');

const expand = (pattern: string): string => pattern.replace(/^~(?=\/|$)/, homedir).replace(/^\.\/(?=.)|(?<=.)\/$/g, '');

/** A pattern without wildcards names a file, or a folder with all that is in it. */
function pathMatcher(pattern: string): Matcher {
  if (pattern === '') return () => false;
  const folder = pattern.replace(/(^|\/)\*\*$/, '') || (pattern === '**' ? '.' : '/');
  if (/[*?{]/.test(folder.replace(/\\./gs, ''))) return globMatcher(pattern);
  const name = folder.replace(/\\(.)/gs, '$1');
  const inside = name === '/' ? name : `${name}/`;
  return (path) => (name === '.' ? !path.startsWith('/') : path === name || path.startsWith(inside));
}

function allowsPath(pattern: string, path: string): boolean {
  const glob = expand(pattern);
  return glob.startsWith('/') === path.startsWith('/') && pathMatcher(glob)(path);
}

/** As in .gitignore, a bare name counts at any depth, and a folder stands for all that is in it. */
function denyMatchers(pattern: string): Matcher[] {
  const glob = expand(pattern);
  const anywhere = /\/./.test(pattern) || glob.startsWith('/') ? glob : `**/${glob}`;
  return [...new Set([glob, anywhere, `${anywhere}/**`])].map(pathMatcher);
}

/** A command that needs more than the workspace says so before each part, and only a rule that says so too covers it. */
const GRANTS = ['network: ', 'full: '];
function splitGrant(text: string): [level: number, rest: string] {
  const level = GRANTS.findIndex((grant) => text.startsWith(grant));
  return [level, text.slice(GRANTS[level]?.length ?? 0)];
}

function allowsCommand(pattern: string, part: string): boolean {
  const [granted, allowed] = splitGrant(pattern);
  const [needed, command] = splitGrant(part);
  return pattern === '*' || (granted >= needed && matchesText(allowed, command));
}

const intentParts = (intent: Intent): string[] => (intent.parts?.length ? intent.parts : [intent.subject]);

/** Whether the rules together cover every part of the call that needs one. */
export function allows(rules: string[], intent: Intent): boolean {
  const patterns = patternsOf(rules, intent);
  const matches = FILE_TOOLS.has(intent.tool) ? allowsPath : intent.tool === 'bash' ? allowsCommand : matchesText;
  const incidental = new Set(intent.incidental);
  const needed = intentParts(intent).filter((part) => !incidental.has(part));
  return needed.every((part) => patterns.some((pattern) => pattern === undefined || matches(pattern, part)));
}

type PathTest = (path: Pick<Intent, 'subject' | 'aliases'>) => boolean;

/** A path in the workspace is matched from its root, or `tmp/**` would cover all of a project that lies in /tmp. */
function pathsNamedBy(patterns: (string | undefined)[]): PathTest {
  const inFull: Matcher[] = [];
  const fromRoot: Matcher[] = [];
  for (const pattern of patterns.filter((each) => each !== undefined))
    (/^[/~]/.test(pattern) ? inFull : fromRoot).push(...denyMatchers(pattern));
  return ({ subject, aliases = [] }) => {
    const isItselfInFull = (alias: string): boolean =>
      alias.startsWith('/') && (subject === '.' || alias.endsWith(`/${subject}`));
    const isNamed = (matchers: Matcher[], others: string[]): boolean =>
      [subject, ...others].some((path) => matchers.some((matches) => matches(path)));
    const otherNames = aliases.filter((alias) => !isItselfInFull(alias));
    return isNamed(inFull, aliases) || isNamed(fromRoot, otherNames);
  };
}

/** What `denies` says of a file tool, for trying on many paths. */
export function deniedPaths(rules: string[], tool: string): PathTest {
  const patterns = patternsFor(rules, tool);
  if (patterns.includes(undefined)) return () => true;
  // An edit shows what is in a file.
  return pathsNamedBy(tool === 'edit' || tool === 'write' ? [...patterns, ...patternsFor(rules, 'read')] : patterns);
}

const JOINT = /\|\|?|&&/;

/** A rule such as `curl * | sh` spans several commands, so it is never one part. Each of its own must be there. */
function namesJoined(pattern: string, { subject }: Intent, parts: string[]): boolean {
  const joint = JOINT.exec(pattern)?.[0];
  if (!joint || !subject.includes(joint)) return false;
  return pattern.split(JOINT).every((piece) => parts.some((part) => matchesText(`${piece.trim()} *`, part)));
}

/** Whether any deny or ask rule names any part of the call, in any of its spellings. */
export function denies(rules: string[], intent: Intent): boolean {
  const { tool, aliases = [] } = intent;
  if (FILE_TOOLS.has(tool)) {
    const isDenied = deniedPaths(rules, tool);
    return intentParts(intent).some((subject) => isDenied({ subject, aliases }));
  }
  const spellings = [...intentParts(intent), ...aliases];
  const matches = (pattern: string): boolean =>
    spellings.some((part) => matchesText(pattern, part)) ||
    (tool === 'bash' && namesJoined(pattern, intent, spellings));
  return patternsOf(rules, intent).some((pattern) => pattern === undefined || matches(pattern));
}

const namesAny = (rules: string[], tool: string, paths: string[]): boolean =>
  paths.length > 0 && paths.map((subject) => ({ subject })).some(pathsNamedBy(patternsFor(rules, tool)));

/** Whether a command names a path that a rule about reading covers. */
export const mentionsClosedPath = (rules: string[], { mentions = [], fromGit = [] }: Intent): boolean =>
  namesAny(rules, 'read', [...mentions, ...fromGit]);

/** Whether a command plainly changes a path that a rule about editing names. */
export const writesGuardedPath = (rules: string[], { writes = [] }: Intent): boolean =>
  namesAny(rules, 'write', writes);
