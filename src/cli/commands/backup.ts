import { existsSync } from 'node:fs';
import { cp, lstat, mkdir, mkdtemp, readdir, realpath, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { mirrorsFolder } from '../../history/snapshots/mirror.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { coppiceHome } from '../../settings/home.ts';
import { copyDatabase } from '../../store/backup.ts';
import { SEARCH_FILE } from '../../store/search.ts';
import { EXIT, print } from '../output.ts';

const DATABASE = 'coppice.db';
/** These are made anew, as the search index and the mirrors are, and may hold whole repositories. */
const DISPOSABLE = ['idle', 'caches', 'tmp'];

/** A file that a running agent removes meanwhile is skipped, and so are sockets and pipes. */
async function copyTree(from: string, to: string, leftOut: string): Promise<void> {
  if (from === leftOut) return;
  try {
    const stats = await lstat(from);
    if (stats.isFile() || stats.isSymbolicLink())
      await cp(from, to, { verbatimSymlinks: true, preserveTimestamps: true });
    if (!stats.isDirectory()) return;
    await mkdir(to, { mode: stats.mode | 0o700 });
    for (const name of await readdir(from)) await copyTree(join(from, name), join(to, name), leftOut);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
}

/** The folder appears only once the copy is whole. */
export async function backup(folder: string, typed: string): Promise<number> {
  const home = coppiceHome(process.env);
  const target = resolve(folder, typed);
  if (!existsSync(join(home, DATABASE))) throw new UserError(`${home} holds no chats yet.`);
  if (existsSync(target) && (await readdir(target).catch(() => [target])).length > 0)
    throw new UserError(`${target} already exists. Name a new or empty folder.`);
  await mkdir(dirname(target), { recursive: true });
  if (((await realpath(dirname(target))) + sep).startsWith((await realpath(home)) + sep))
    throw new UserError(`${target} is inside ${home}. Name a folder elsewhere.`);

  const partial = await mkdtemp(`${target}.partial-`);
  try {
    // The database goes first, so every file that it names is there to be copied.
    copyDatabase(join(home, DATABASE), join(partial, DATABASE));
    for (const name of await readdir(home)) {
      if (!name.startsWith(DATABASE) && !name.startsWith(SEARCH_FILE) && !DISPOSABLE.includes(name))
        await copyTree(join(home, name), join(partial, name), mirrorsFolder(home));
    }
    await rename(partial, target);
  } catch (error) {
    await rm(partial, { recursive: true, force: true });
    throw new Error(`No backup was written: ${errorMessage(error)}`);
  }
  print(`Copied ${home} to ${target}. It holds your saved keys, so keep it private.`);
  return EXIT.ok;
}
