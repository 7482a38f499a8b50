import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { addedPluginData, addedPluginFolder, RECEIPT } from '../../setup/plugins/installations.ts';
import { type LoadedPlugin, loadPlugin } from '../../setup/plugins/load.ts';
import { tempFolder } from '../../tools/local/temp.ts';
import { copyPlugin } from './copy.ts';
import { type Fetched, fetchPlugins, withoutUrlUsers } from './sources.ts';

const NAME = /^\w[\w.-]{0,99}$/;

/** Copies beside the store and then moves in, so that a failed or stopped install leaves the old one as it was. */
function install(home: string, { name, root, top, entry }: Fetched, source: string, scratch: string): LoadedPlugin {
  if (!NAME.test(name)) {
    throw new UserError(`"${clip(name, 60)}" cannot name a plugin. Give it a name of letters, digits and hyphens.`);
  }
  const load = (at: string): LoadedPlugin => loadPlugin({ name, root: at, entry: () => entry }, at);
  if (Object.keys(load(root).parts).length === 0) {
    throw new UserError(`${name} is not a plugin: it has no skills, commands, agents, rules, hooks or servers.`);
  }
  const draft = join(scratch, `new-${name}`);
  const leftOut = copyPlugin(root, draft, top);
  writeFileSync(join(draft, RECEIPT), JSON.stringify({ source: withoutUrlUsers(source), entry }));
  const folder = addedPluginFolder(home, name);
  mkdirSync(join(folder, '..'), { recursive: true });
  if (existsSync(folder)) renameSync(folder, join(scratch, `old-${name}`));
  renameSync(draft, folder);
  const plugin = load(folder);
  plugin.problems.push(...leftOut.map((path) => `The link ${path} was left out, since it leads out of the plugin.`));
  return plugin;
}

/** Installs from a folder or a git URL, in place of any earlier copy. Nothing of the plugin's runs. */
export function addPlugins(home: string, source: string, names: string[], here: string): LoadedPlugin[] {
  const scratch = tempFolder(home);
  try {
    return fetchPlugins(source, [...new Set(names)], here, scratch).map((each) => install(home, each, source, scratch));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Removes a plugin that `addPlugins` installed. Returns the folder of what it stored, which is kept. */
export function removePlugin(home: string, name: string): string | undefined {
  if (!NAME.test(name) || !existsSync(addedPluginFolder(home, name))) {
    const others = 'One that another tool installed is turned off there.';
    throw new UserError(`No plugin "${clip(name, 60)}" was added with coppice add. ${others}`, 'not_found');
  }
  rmSync(addedPluginFolder(home, name), { recursive: true });
  const data = addedPluginData(home, name);
  return existsSync(data) ? data : undefined;
}
