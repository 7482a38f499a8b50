import picomatch from 'picomatch';
import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import { withCpuTimeout } from './cpu-timeout.ts';

const MAX_CHARS = 4096;
/** A match of up to this many steps is not worth a timer. */
const FEW_STEPS = 1e8;

/** Web frameworks name folders `(admin)` and `[...all]`, which picomatch would take for a group and a class. */
const withNames = (glob: string): string =>
  glob.replace(/(?<![?*+@!\\])\([\w .-]*\)|\[\[?\.\.\.\w+\]\]?/g, (name) => name.replace(/[()[\]]/g, '\\$&'));

function compile(glob: string, options: picomatch.PicomatchOptions): (path: string) => boolean {
  if (glob.length > MAX_CHARS) throw new UserError(`The pattern ${clip(glob, 60)} is over ${MAX_CHARS} characters.`);
  const matches = picomatch(withNames(glob), options);
  return (path) => matches(path);
}

const tooSlow = (glob: string): string => `The pattern ${clip(glob, 60)} takes too long to match. Simplify it.`;

/** A search tries each rule on every file. */
const rules = new Map<string, (path: string) => boolean>();
const RULES_KEPT = 1000;

function compileRule(glob: string): (path: string) => boolean {
  if (rules.size >= RULES_KEPT) rules.clear();
  const matches = rules.get(glob) ?? compile(glob, { dot: true, nonegate: true });
  rules.set(glob, matches);
  return matches;
}

/** For a rule: one path, where a leading `!` is a character like any other. */
export function matchesGlob(glob: string, path: string): boolean {
  const match = () => compileRule(glob)(path);
  const steps = glob.includes('(') ? Infinity : path.length ** (glob.match(/\*+|[+{]/g)?.length ?? 0);
  return steps <= FEW_STEPS ? match() : withCpuTimeout(match, tooSlow(glob));
}

/** For a search: gives a function that keeps the items whose path matches. */
export function globFilter<Item>(
  glob: string,
  pathOf: (item: Item) => string,
  dot: boolean,
): (items: Item[]) => Item[] {
  const matches = compile(glob, { dot });
  return (items) => withCpuTimeout(() => items.filter((item) => matches(pathOf(item))), tooSlow(glob));
}
