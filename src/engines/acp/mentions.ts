import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute } from 'node:path';

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * Grok reads any file that a prompt mentions as `@path`, without asking. This puts a space in place of each such `@`,
 * and leaves the likes of `@scope/package` alone.
 */
export function withoutMentions(text: string, folder: string): string {
  return text.replace(/@(?=[\s@!"'`]*(\S+))/g, (at, word: string) => {
    const path = word.replace(/^~(?=\/)/, homedir());
    // A line range or punctuation may follow the path.
    const starts = [...path.matchAll(/[^\w/-]|$/g)].map(({ index }) => path.slice(0, index));
    return starts.some((start) => isFile(isAbsolute(start) ? start : `${folder}/${start}`)) ? ' ' : at;
  });
}
