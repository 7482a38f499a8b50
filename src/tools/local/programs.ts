import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { within } from './paths.ts';

/** Finds a program that will run outside the sandbox, passing over the parts of PATH that an agent may have written. */
export function findProgram(name: string, env: NodeJS.ProcessEnv, root?: string): string | undefined {
  return (env.PATH ?? '/usr/bin:/bin')
    .split(':')
    .filter((folder) => isAbsolute(folder) && !folder.includes('/node_modules/'))
    .filter((folder) => !root || root === '/' || !within(root, folder))
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}
