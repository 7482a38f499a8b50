import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { withPluginPrograms } from '../../setup/plugins.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { withoutSecrets } from '../secrets/sources.ts';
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

  /** The files of a checkout's overlays are there only in its sandbox. */
  async function inView<Value>(work: (view: Zones) => Value | Promise<Value>): Promise<Value> {
    if (!checkout?.overlays?.length) return work(zones);
    const sandbox = await (await import('../sandbox/lasting.ts')).LastingSandbox.join(zones.layout, env);
    try {
      return await work(zones.through(sandbox.namespace));
    } finally {
      sandbox.leave();
    }
  }

  return {
    root: zones.layout.root,
    locate: (path, reach) => inView((view) => view.locate(path, reach)),
    read: (path) => inView((view) => readFile(path, view.reachable(path))),
    replace: (path, before, after) =>
      inView((view) => {
        requireWorkspace(zones.layout.root);
        const hasBecomeLink = view.isInOverlay(path) && view.resolve(path) !== path;
        return !hasBecomeLink && replaceFile(path, before, after, view.reachable(path));
      }),
    search: (request, reach, signal) =>
      inView(async (view) => (await import('./search.ts')).search(request, view, reach, signal)),
    async start(request, reach, judge) {
      const { start } = await import('./command.ts');
      const withPlugins = await withPluginPrograms({ folder: checkout?.origin ?? root, home, env });
      const allowed = request.contained ? zones.contained(reach) : reach;
      const variables = request.contained ? withoutSecrets(withPlugins, request.revealed) : withPlugins;
      return start(request, zones, allowed, variables, redactor, judge);
    },
    checkout,
    enter: checkout && (async () => (await import('../sandbox/index.ts')).enter(zones, env)),
    sandbox: async () => (await import('../sandbox/probe.ts')).sandboxStatus(env, zones.layout.root),
  };
}
