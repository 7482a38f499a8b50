import picomatch from 'picomatch';
import { UserError } from '../protocol/errors.ts';
import { clip } from '../protocol/format.ts';
import { withCpuTimeout } from './cpu-timeout.ts';
import { Recent } from './recent.ts';

export type Matcher = (path: string) => boolean;

const MAX_CHARS = 4096;
/** A match of up to this many steps is not worth a timer. */
const FEW_STEPS = 1e8;

/** Web frameworks name folders `(admin)` and `[...all]`, which picomatch would take for a group and a class. */
const withNames = (glob: string): string =>
  glob.replace(/(?<![?*+@!\\])\([\w .-]*\)|\[\[?\.\.\.\w+\]\]?/g, (name) => name.replace(/[()[\]]/g, '\\$&'));

function checkLength(glob: string): void {
  if (glob.length > MAX_CHARS) throw new UserError(`The pattern ${clip(glob, 60)} is over ${MAX_CHARS} characters.`);
}

function compile(glob: string, options: picomatch.PicomatchOptions): Matcher {
  const matches = picomatch(withNames(glob), options);
  return (path) => matches(path);
}

const tooSlow = (glob: string): string => `The pattern ${clip(glob, 60)} takes too long to match. Simplify it.`;

/** A word that every match has, or none. A bar lets a path match without what comes before it. */
function requiredWord(glob: string): string {
  const [plain = ''] = glob.includes('|') ? [] : glob.split(/[^\w.*?/-]/, 1);
  return plain.split(/\W/).reduce((longest, word) => (word.length > longest.length ? word : longest));
}

/** Most paths lack the glob's word, and most globs are then never compiled. */
function ruleMatcher(glob: string): Matcher {
  checkLength(glob);
  const word = requiredWord(glob);
  const wildcards = glob.match(/\*+|[+{]/g)?.length ?? 0;
  let matches: Matcher | undefined;
  function match(path: string): boolean {
    matches ??= compile(glob, { dot: true, nonegate: true });
    return matches(path);
  }
  return (path) => {
    if (!path.includes(word)) return false;
    const isQuick = !glob.includes('(') && path.length ** wildcards <= FEW_STEPS;
    return isQuick ? match(path) : withCpuTimeout(() => match(path), tooSlow(glob));
  };
}

const rules = new Recent<Matcher>(10_000);

/** For a rule, where a leading `!` is a character like any other. */
export function globMatcher(glob: string): Matcher {
  const matches = rules.get(glob) ?? ruleMatcher(glob);
  if (!rules.has(glob)) rules.set(glob, matches);
  return matches;
}

export const matchesGlob = (glob: string, path: string): boolean => globMatcher(glob)(path);

/** For a search: gives a function that keeps the items whose path matches. */
export function globFilter<Item>(
  glob: string,
  pathOf: (item: Item) => string,
  dot: boolean,
): (items: Item[]) => Item[] {
  checkLength(glob);
  const matches = compile(glob, { dot });
  return (items) => withCpuTimeout(() => items.filter((item) => matches(pathOf(item))), tooSlow(glob));
}
