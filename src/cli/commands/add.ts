import { ADD_ONS, type AddOnName, install, isInstalled } from '../../app/add-ons.ts';
import { addPlugins, removePlugin } from '../../app/plugins/install.ts';
import { isPluginSource } from '../../app/plugins/sources.ts';
import { UserError } from '../../protocol/errors.ts';
import { clip } from '../../protocol/format.ts';
import { coppiceHome } from '../../settings/home.ts';
import { loadPlugins } from '../../setup/plugins/load.ts';
import { pluginStores } from '../../setup/plugins.ts';
import { commandLine } from '../invocation.ts';
import { EXIT, say } from '../output.ts';
import { printTable } from '../text/columns.ts';

const NAMES = Object.keys(ADD_ONS) as AddOnName[];

export async function add(folder: string, typed: string[], { plugin = [] }: { plugin?: string[] }): Promise<number> {
  const home = coppiceHome(process.env);
  const addOns = typed.filter((each) => !isPluginSource(each)).map(known);
  const sources = typed.filter(isPluginSource);
  if (plugin.length > 0 && sources.length !== 1) throw new UserError('--plugin needs one marketplace to choose from.');
  if (typed.length === 0) await list(home, folder);
  for (const name of addOns) {
    if (!isInstalled(home, name)) {
      const packages = Object.entries(ADD_ONS[name].packages).map((each) => each.join('@'));
      say(`Installing ${packages.join(', ')}...`);
      await install(home, name);
    }
    say(`${name} is installed.`);
  }
  for (const source of sources) {
    for (const { name, parts, problems } of addPlugins(home, source, plugin, folder)) {
      const kinds = Object.keys(parts).join(', ').replace('mcpServers', 'MCP servers');
      say(`The plugin ${name} is installed for every folder, with ${kinds}. \`${commandLine('setup')}\` lists them.`);
      for (const problem of problems) say(problem);
    }
  }
  return EXIT.ok;
}

async function list(home: string, folder: string): Promise<void> {
  const where = { home, folder, env: process.env };
  const plugins = await loadPlugins(where, pluginStores(where));
  printTable([
    ...NAMES.map((name) => [name, isInstalled(home, name) ? 'installed' : '', ADD_ONS[name].about]),
    ...plugins.map(({ name, root, off }) => [name, off ? 'off' : 'installed', `A plugin, in ${root}`]),
  ]);
}

function known(typed: string): AddOnName {
  const name = NAMES.find((each) => each === typed);
  if (name) return name;
  const plugins = "For a plugin, give a git URL or a folder's path, such as ./my-plugin.";
  throw new UserError(`There is no add-on "${clip(typed, 40)}". Use one of: ${NAMES.join(', ')}. ${plugins}`);
}

export function remove(_folder: string, names: string[]): number {
  for (const name of names) {
    const data = removePlugin(coppiceHome(process.env), name);
    say(`The plugin ${name} is removed.${data ? ` What it stored is kept in ${data}.` : ''}`);
  }
  return EXIT.ok;
}
