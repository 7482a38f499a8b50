import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Redactor } from '../secrets/redactor.ts';
import type { Workspace } from '../workspace.ts';
import { readFile, replaceFile } from './files.ts';
import { requireWorkspace, resolveLinks } from './paths.ts';
import { type Layout, Zones } from './zones.ts';

export interface LocalOptions {
  root: string;
  /** COPPICE_HOME. */
  home: string;
  env: NodeJS.ProcessEnv;
  redactor: Redactor;
  checkout?: Layout['checkout'];
}

export function localWorkspace({ root, home, env, redactor, checkout }: LocalOptions): Workspace {
  const zones = new Zones({
    root: resolveLinks(resolve(root)),
    home: resolveLinks(resolve(home)),
    userHome: env.HOME || homedir(),
    checkout,
  });
  return {
    root: zones.layout.root,
    locate: async (path, reach) => zones.locate(path, reach),
    read: async (path) => readFile(path),
    async replace(path, before, after) {
      // A write makes the folders on its way, and this one must not be among them.
      requireWorkspace(zones.layout.root);
      return replaceFile(path, before, after);
    },
    search: async (request, reach, signal) => (await import('./search.ts')).search(request, zones, reach, signal),
    start: async (request, reach) => (await import('./command.ts')).start(request, zones, reach, env, redactor),
    sandbox: async () => (await import('../sandbox/index.ts')).sandboxStatus(env, zones.layout.root),
  };
}
