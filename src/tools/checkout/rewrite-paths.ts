import { execFile } from 'node:child_process';
import { readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { UserError } from '../../protocol/errors.ts';
import { withFolderReplaced } from '../local/paths.ts';

async function filesThatName(folder: string, paths: string[]): Promise<string[]> {
  const { rgPath } = await import('@vscode/ripgrep');
  const args = ['--no-config', '--no-ignore', '--hidden', '--null', '--files-with-matches', '--fixed-strings'];
  return new Promise((resolve, reject) => {
    execFile(rgPath, [...args, '-e', folder, '--', ...paths], { maxBuffer: Infinity }, (error, found, complaint) => {
      if (!error || error.code === 1) resolve(found.split('\0').slice(0, -1));
      else reject(new UserError(`The copied files could not be searched: ${complaint.trim() || error.message}`));
    });
  });
}

/**
 * A virtual environment, an editable install or a CMake build holds the project's absolute path. In a copy at another
 * path it would go on using the original's code, so the copied text files are made to name the copy.
 */
export async function rewritePaths(copied: string[], from: string, to: string): Promise<void> {
  if (copied.length === 0) return;
  // Latin-1 carries any bytes through.
  const asBytes = (path: string): string => Buffer.from(path).toString('latin1');
  for (const file of await filesThatName(from, copied)) {
    const content = await readFile(file, 'latin1');
    if (content.includes('\0')) continue;
    const { mode, atime, mtime } = await stat(file);
    await rm(file); // It may be read-only.
    await writeFile(file, withFolderReplaced(content, asBytes(from), asBytes(to)), { encoding: 'latin1', mode });
    await utimes(file, atime, mtime);
  }
}
