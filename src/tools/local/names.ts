// macOS decomposes accents and puts a narrow space into a screenshot's name. A model can neither see nor type that.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { entriesIn } from './paths.ts';

/** Whether a name that looks the same could be spelt otherwise. */
export const hasLookalikes = (name: string): boolean => /[^!-~]/.test(name);

/** The same for all names that differ only in Unicode form or kind of space. */
export const plainName = (name: string): string => name.normalize().replace(/\p{Zs}/gu, ' ');

/** An absolute path, with each name that does not exist replaced by the only one there that looks like it. */
export function spelledAsOnDisk(path: string): string {
  if (!hasLookalikes(path) || existsSync(path)) return path;
  const folder = spelledAsOnDisk(dirname(path));
  const name = basename(path);
  const names = hasLookalikes(name) ? entriesIn(folder).map((entry) => entry.name) : [];
  const [only = name, ...others] = names.filter((each) => plainName(each) === plainName(name));
  return join(folder, others.length > 0 ? name : only);
}
