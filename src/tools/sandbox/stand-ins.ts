// Files that the sandbox shows in place of closed ones. They are kept where no command can replace one by a link.
import { hash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readlinkSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { statsAt } from '../checkout/versions.ts';
import { writeWhole } from '../local/files.ts';
import { tempFolder } from '../local/temp.ts';
import { Recent } from '../recent.ts';

/** A file that holds a notice, or one that cannot be opened, and that git must know by its size and time. */
export type StandIn = 'notice' | 'sealed';

const NOTICE = '# A deny rule hides this file.';
/** The rest of a larger file is a hole that takes no room. */
const MOST_PADDING = 4096;

export function fileWithText(home: string, text: string): string {
  const path = join(home, 'sandbox/stand-ins', hash('sha256', text).slice(0, 16));
  if (!existsSync(path)) writeWhole(path, Buffer.from(text));
  return path;
}

/** By the names, sizes, modes and times in them. */
const knownTrees = new Recent<string>(16);

/** A folder with these of another's files. Each has its size, mode and time, and a notice for its text. */
export function blankedTree(home: string, top: string, names: string[], kind: StandIn): string {
  const files = names.flatMap((name) => {
    const stats = statsAt(join(top, name));
    return stats ? { name, stats } : [];
  });
  const key = JSON.stringify([
    home,
    kind,
    files.map(({ name, stats }) => [name, stats.size, stats.mode, stats.mtimeMs]),
  ]);
  const known = knownTrees.get(key);
  if (known) return known;
  const tree = tempFolder(home);
  for (const { name, stats } of files) {
    const path = join(tree, name);
    mkdirSync(stats.isDirectory() ? path : dirname(path), { recursive: true });
    if (stats.isSymbolicLink()) symlinkSync(readlinkSync(join(top, name)), path);
    if (!stats.isFile()) continue;
    const text = `${NOTICE.padEnd(Math.min(stats.size, MOST_PADDING) - 1)}\n`;
    writeFileSync(path, text, { mode: stats.mode | 0o600 });
    truncateSync(path, stats.size);
    const seconds = Math.floor(stats.mtimeMs / 1000);
    utimesSync(path, seconds, seconds);
    // Of the mode, git keeps only whether the owner may run the file.
    if (kind === 'sealed') chmodSync(path, stats.mode & 0o100);
  }
  knownTrees.set(key, tree);
  return tree;
}
