import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where Coppice keeps its data. */
export function coppiceHome(env: Record<string, string | undefined>): string {
  // Service and container files pass `~` on as it is.
  const home = (env.COPPICE_HOME || '~/.coppice').replace(/^~(?=$|[\\/])/, () => env.HOME || homedir());
  return resolve(home);
}

export const globalFile = (home: string): string => join(home, 'settings.json');
export const projectFile = (folder: string): string => join(folder, '.coppice', 'settings.json');
