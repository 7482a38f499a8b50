// What a command's words tell of its effect on files. A script tells nothing, so these only spare work or add a question.
import { basename, join } from 'node:path';
import { wordsOf } from '../../history/snapshots/claims.ts';
import type { Intent } from '../../protocol/access.ts';
import { movedPath, within } from '../../tools/local/paths.ts';

const READERS = [
  /^(ls|cat|head|tail|wc|grep|pwd|cd|echo|printf|true|sleep|which|stat|du|df|nl|cut|tr|diff|cmp|jq|basename|dirname|realpath)( |$)/,
  /^rg(?!.*(--pre|--hostname-bin|[$`]))( |$)/,
  /^find(?!.*(-delete|-exec|-ok|-f(print|ls)|[$`\\]))( |$)/,
  /^sed -n '?\d+(,\d+)?p'? [\w./][\w./-]*$/,
  /^git (status|log|diff|show|blame|grep|ls-files|rev-parse)(?!.*(--out|--open|-O|[$`\\]))( |$)/,
];
const DESTROYERS =
  /^((rm|rmdir|unlink|shred|truncate|mv|git (rm|mv))( |$)|(sed|perl) (.* )?-\w*i|find .*-(delete|exec))/;
/** These overwrite only their last argument. */
const OVERWRITERS = /^(>\|?|&>|cp|tee|ln|install|rsync) /;
const SWEEPERS = /^git (clean(?!.* (-[a-z]*n|--dry-run))|stash (.* )?(-[a-z]*[ua]\b|--all|--include-untracked))/;
const SWEEPS_IGNORED = / -[a-zA-Z]*[xXa]|--all/;

/** Redirects are parts too, and what cannot be taken apart is one part that begins with `eval`. */
export const onlyReads = ({ tool, parts = [] }: Intent): boolean =>
  tool === 'bash' && parts.length > 0 && parts.every((part) => READERS.some((reader) => reader.test(part)));

function targets(command: string): string[] {
  if (DESTROYERS.test(command)) return wordsOf(command).slice(1);
  if (OVERWRITERS.test(command))
    return wordsOf(command)
      .slice(-1)
      .filter((word) => word !== '.');
  return command.startsWith('dd ') ? wordsOf(/ of=(\S+)/.exec(command)?.[1] ?? '') : [];
}

export const mayDestroy = ({ aliases = [] }: Intent): boolean =>
  aliases.some((command) => SWEEPERS.test(command) || targets(command).length > 0);

/** Whether a word, which may have wildcards, names the file, a folder above it or something in it. */
function covers(word: string, name: string): boolean {
  if (word === '.') return true;
  const pattern = word
    .replace(/[.+^$()|[\]{}\\]/g, '\\$&')
    .replace(/\*+/g, '[^/]*')
    .replaceAll('?', '[^/]');
  if (word.split('*').length > 6) return false;
  return (
    new RegExp(`(^|/)${pattern}(/|$)`).test(name) ||
    within(name, word) ||
    (name.includes(' ') && basename(name).split(' ').includes(word))
  );
}

/** Those of the names, which are from the root, that the command may delete or overwrite. */
export async function endangered(
  { aliases = [] }: Intent,
  root: string,
  names: string[],
  isIgnored: (name: string) => Promise<boolean>,
): Promise<string[]> {
  const words = aliases.flatMap(targets).map((word) => join(movedPath(word, root, '.') ?? word));
  const sweeps = aliases.filter((command) => SWEEPERS.test(command));
  const found: string[] = [];
  for (const name of names) {
    const isSwept =
      sweeps.length > 0 &&
      basename(name) !== '.git' &&
      (sweeps.some((each) => SWEEPS_IGNORED.test(each)) || !(await isIgnored(name)));
    if (isSwept || words.some((word) => covers(word, name))) found.push(name);
  }
  return found;
}
