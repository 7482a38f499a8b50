import { execFile } from 'node:child_process';

const MATCHES = 20;
const FRESH_MS = 5000;
const LIST = ['--files', '--null', '--hidden', '--glob=!.git', '--no-config', '--no-require-git', '--no-messages'];

/** Files that are not ignored. In a huge folder, those found within the limits. */
async function listFiles(folder: string): Promise<string[]> {
  const { rgPath } = await import('@vscode/ripgrep');
  const options = { cwd: folder, env: { HOME: process.env.HOME }, timeout: 3000, maxBuffer: 16 * 1024 * 1024 };
  return new Promise((resolve) => execFile(rgPath, LIST, options, (_, out) => resolve(out.split('\0').slice(0, -1))));
}

function hasInOrder(text: string, letters: string): boolean {
  let at = 0;
  for (const letter of letters) {
    at = text.indexOf(letter, at) + 1;
    if (!at) return false;
  }
  return true;
}

/** Lower is better; -1 is no match. */
function rank(path: string, search: string): number {
  const name = path.slice(path.lastIndexOf('/') + 1);
  if (!hasInOrder(path, search)) return -1;
  return [name.startsWith(search), name.includes(search), path.includes(search), true].indexOf(true);
}

/** Finds paths by a few of their letters. One listing serves a burst of keystrokes. */
export function fileSearch(): (folder: string, search: string) => Promise<string[]> {
  let last: { folder: string; at: number; files: Promise<string[]> } | undefined;
  return async (folder, search) => {
    if (last?.folder !== folder || Date.now() - last.at > FRESH_MS) {
      last = { folder, at: Date.now(), files: listFiles(folder) };
    }
    const letters = search.toLowerCase();
    return (await last.files)
      .map((path) => ({ path, rank: rank(path.toLowerCase(), letters) }))
      .filter((match) => match.rank >= 0)
      .sort((a, b) => a.rank - b.rank || a.path.length - b.path.length || (a.path < b.path ? -1 : 1))
      .slice(0, MATCHES)
      .map((match) => match.path);
  };
}
