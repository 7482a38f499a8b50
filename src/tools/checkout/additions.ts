// Two sides that each add lines at one place, as to a list or a changelog, conflict in git's eyes. Both can be kept.

/** Longer than any that a file has by itself. */
export const MARKER_SIZE = 47;

const marker = (sign: string): string => `${sign}{${MARKER_SIZE}}[^\\n]*\\n`;
const CONFLICT = new RegExp(`${marker('<')}(.*?)${marker('\\|')}(.*?)${marker('=')}(.*?)${marker('>')}`, 'gs');

/** Settles what `git merge-file --diff3` printed, with ours first. Undefined if a conflict is over lines that were there. */
export function withBothAdditions(merged: Buffer): Buffer | undefined {
  const text = merged.toString('latin1');
  if ([...text.matchAll(CONFLICT)].some(([, , base]) => base !== '')) return undefined;
  // A merge that was cut short may have put theirs in already.
  const both = (_: string, ours: string, _base: string, theirs: string): string =>
    `\n${ours}`.includes(`\n${theirs}`) ? ours : ours + theirs;
  return Buffer.from(text.replace(CONFLICT, both), 'latin1');
}
