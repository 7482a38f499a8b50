import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Definition, Definitions, Problem } from '../protocol/definition.ts';
import { errorMessage } from '../protocol/errors.ts';
import { isTrusted, trustsFile } from '../settings/trust.ts';
import { checkLink } from '../setup/find.ts';
import { type Locations, type Place, personalFolder, projectFolder, projectLevels } from '../setup/places.ts';
import { expandPluginVariables, type Plugin, pluginPlaces } from '../setup/plugins.ts';
import { BUILT_IN } from './built-in.ts';
import { DefinitionError } from './fields.ts';
import { type Loaded, printable, readFolder } from './folder.ts';
import { FORMATS, type Format, PLUGIN_FORMAT } from './formats.ts';

function ofPlugin({ definition, ...rest }: Loaded, plugin: Plugin): Loaded {
  const prompt = expandPluginVariables(definition.prompt, plugin);
  const { mcpServers, ...role } = definition;
  const message = "A plugin's agent cannot declare MCP servers. They belong in the plugin's .mcp.json.";
  const problems = [...rest.problems, ...(mcpServers ? [{ source: role.source, message }] : [])];
  return { ...rest, problems, definition: { ...role, name: `${plugin.name}:${role.name}`, prompt } };
}

/** Every definition that applies in `folder`, by name. Of two with one name: nearest project, global, built-in. */
export async function loadDefinitions(where: Locations): Promise<Definitions> {
  const { folder, home } = where;
  const problems: Problem[] = [];
  const seen = new Set<string>();
  const loaded = { characters: 0 };
  const fail = (source: string, error: unknown): void => {
    const line = error instanceof DefinitionError ? error.line : undefined;
    problems.push({ source, ...(line && { line }), message: `Not loaded: ${errorMessage(error)}` });
  };

  const read = (place: Place, format: Format): Promise<Loaded[]> =>
    readFolder(place.path, { format, seen, loaded, fail, checkLink: (path) => checkLink(where, place, path) });
  const readScope = async (scope: 'global' | 'project', level = '') => {
    const found: Loaded[] = [];
    for (const format of FORMATS) {
      const { tool } = format;
      const own = level ? projectFolder(level, tool) : personalFolder(where, tool);
      for (const name of existsSync(own) ? format.folders : []) {
        const place: Place = { path: join(own, name), tool, scope: level ? 'project' : 'personal', base: level || own };
        found.push(...(await read(place, format)));
      }
    }
    return found.map((each) => ({ ...each, scope }));
  };

  // Global files are read first, so that they stay global when the folder is the user's home.
  const global = await readScope('global');
  const project: typeof global = [];
  for (const level of projectLevels(resolve(folder))) project.push(...(await readScope('project', level)));
  for (const place of await pluginPlaces(where, 'agents')) {
    const format = FORMATS.find(({ tool }) => tool === place.tool && tool !== 'claude') ?? PLUGIN_FORMAT;
    for (const each of await read(place, format)) global.push({ ...ofPlugin(each, place.plugin), scope: 'global' });
  }

  const agents = new Map<string, Definition>();
  for (const { definition, scope, nameLine, problems: own } of [...project, ...global]) {
    const { name, source } = definition;
    const winner = agents.get(name);
    if (winner) {
      const message = `Not loaded: the name "${name}" is taken by ${winner.source}.`;
      problems.push({ source, line: nameLine ?? 1, message });
    } else {
      const needsTrust = scope === 'project' && definition.model && isTrusted(home, folder);
      const hasChanged = needsTrust && !trustsFile(home, folder, source, { isOldUse: true });
      agents.set(name, { ...definition, scope, ...(hasChanged && { changedSinceTrust: true }) });
      problems.push(...own);
    }
  }
  return {
    agents: [
      ...BUILT_IN.filter(({ name }) => !agents.has(name)),
      ...[...agents.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    ],
    problems: problems.map((problem) => ({ ...problem, message: printable(problem.message) })),
  };
}
