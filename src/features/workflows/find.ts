import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import type { SetupItem } from '../../protocol/setup.ts';
import { cachedReader } from '../../settings/files.ts';
import { checkLink, findFiles } from '../../setup/find.ts';
import { findPlaces, type Locations, type Place } from '../../setup/places.ts';
import { type Plugin, pluginPlaces } from '../../setup/plugins.ts';
import { describeMistake, readText } from '../../setup/read.ts';
import { parseScript, type Script } from './script.ts';

const ENDING = /\.m?js$/;
const SHIPPED = fileURLToPath(new URL('../../workflows', import.meta.url));
/** So that a file keeps its name while it has a mistake, and a run of it can be resumed. */
const DECLARED_NAME = /\bmeta\s*=\s*\{\s*name:\s*['"`]([^\s'"`]+)['"`]/;

export interface WorkflowFile {
  name: string;
  source: string;
  scope: Place['scope'] | 'built-in';
  script?: Script;
  /** Why it cannot run. */
  problem?: string;
}

const readParsed = cachedReader(parseScript);

export function readScript(source: string): Script {
  let script: Script | undefined;
  try {
    script = readParsed(source);
  } catch (error) {
    throw new UserError(`${source} could not be loaded. ${describeMistake(error)}`);
  }
  if (!script) throw new UserError(`${source} does not exist.`);
  return script;
}

function read(source: string): Pick<WorkflowFile, 'script' | 'problem'> & { name?: string } {
  let text = '';
  try {
    text = readText(source) ?? '';
    const script = readParsed(source);
    return { name: script?.name, script };
  } catch (error) {
    return { name: DECLARED_NAME.exec(text)?.[1], problem: describeMistake(error) };
  }
}

/** Every file, in order of precedence. One whose name an earlier one has taken has that as its problem. */
export async function findWorkflows(where: Locations): Promise<WorkflowFile[]> {
  const places: (Place & { plugin?: Plugin })[] = [
    ...findPlaces(where, { coppice: ['workflows'], claude: ['workflows'] }),
    ...(await pluginPlaces(where, 'workflows')),
    { path: SHIPPED, base: SHIPPED, tool: 'coppice', scope: 'personal' },
  ];
  const files: WorkflowFile[] = [];
  const seen = new Set<string>();
  for (const place of places) {
    const add = (source: string, found: ReturnType<typeof read>): void => {
      const bare = found.name ?? basename(source).replace(ENDING, '').replace(/\s+/g, '-');
      const name = place.plugin ? `${place.plugin.name}:${bare}` : bare;
      const winner = files.find((file) => file.name === name);
      const problem = winner ? `The name is taken by ${winner.source}.` : found.problem;
      files.push({ ...found, name, source, problem, scope: place.path === SHIPPED ? 'built-in' : place.scope });
    };
    const sources = findFiles(place.path, {
      seen,
      accepts: (name) => ENDING.test(name),
      checkLink: (path) => checkLink(where, place, path),
      fail: (path, error) => add(path, { problem: errorMessage(error) }),
    });
    for (const source of sources) add(source, read(source));
  }
  return files;
}

/** A workflow also answers to its name without its plugin's, and to its file's name. */
export const findByName = (files: WorkflowFile[], wanted: string): WorkflowFile | undefined =>
  files.find(({ name }) => name === wanted) ??
  files.find(({ name, source }) => name.endsWith(`:${wanted}`) || basename(source).replace(ENDING, '') === wanted);

export function scriptOf({ source, script, problem }: WorkflowFile): Script {
  if (problem || !script) throw new UserError(`${source} could not be loaded. ${problem}`);
  return script;
}

export async function requireWorkflow(where: Locations, name: string): Promise<WorkflowFile> {
  const files = await findWorkflows(where);
  const file = findByName(files, name.replace(/^\//, ''));
  if (file) return file;
  throw new UserError(
    `There is no workflow "${name}". Valid: ${[...new Set(files.map(({ name }) => name))].join(', ')}.`,
  );
}

export const toSetupItem = ({ name, source, scope, problem }: WorkflowFile): SetupItem => ({
  kind: 'workflow',
  name,
  source,
  active: !problem,
  reason: problem,
  // Trust makes the models that it names the user's choice.
  ...(scope === 'project' && !problem && { covers: [source] }),
});
