import { basename, relative } from 'node:path';
import type { RawField } from '../../../definitions/front-matter.ts';
import { parseToml } from '../../../definitions/toml.ts';
import { isJsonObject, type JsonObject } from '../../../settings/json.ts';
import type { Place, SetupTool } from '../../../setup/places.ts';
import type { Dialect } from '../../../setup/prompt-text.ts';
import { readJson, readText } from '../../../setup/read.ts';
import { fieldText, type PromptDocument, readDocument } from '../prompt-files/document.ts';
import { type Found, type Origin, type PromptFile, readPlaces } from '../prompt-files/prompt-file.ts';

type CommandPlace = Origin['place'];

const DIALECTS: Record<SetupTool, Dialect> = {
  coppice: 'claude',
  claude: 'claude',
  opencode: 'opencode',
  codex: 'codex',
  copilot: 'copilot',
  gemini: 'gemini',
  pi: 'pi',
  cursor: 'plain',
  agents: 'plain',
};
const ENDINGS: Partial<Record<Dialect, RegExp>> = { gemini: /\.toml$/i, copilot: /\.prompt\.md$/i };

const dialectOf = ({ tool, plugin }: CommandPlace): Dialect => (plugin ? 'claude' : DIALECTS[tool]);
const endingOf = (place: CommandPlace): RegExp => ENDINGS[dialectOf(place)] ?? /\.md$/i;

/** A table of TOML or JSON, whose text is under `bodyKey`. */
function fromTable(table: JsonObject, bodyKey: string): PromptDocument {
  const body = table[bodyKey];
  if (typeof body !== 'string') throw new Error(`A command needs "${bodyKey}", as text.`);
  const fields = Object.entries(table).map(([key, value]) => {
    const head = JSON.stringify(String(value));
    return [key, { key, head, meaning: undefined, line: 1, lines: [head] }] as [string, RawField];
  });
  return { fields: new Map(fields), body: body.trim() };
}

/** `parts` are its folders and its own name. */
function toCommand(document: PromptDocument, parts: string[], origin: Origin): PromptFile {
  const { place } = origin;
  if (!document.body) throw new Error('It has no prompt.');
  const dialect = dialectOf(place);
  const declared = dialect === 'copilot' && /^\S+$/.exec(fieldText(document, 'name'))?.[0];
  const bare = (declared || parts.join(dialect === 'opencode' ? '/' : ':')).replace(/\s+/g, '-');
  const name = place.plugin ? `${place.plugin.name}:${bare}` : bare;
  const aliases = [bare, parts.at(-1) ?? bare, `prompts:${bare}`];
  return { ...document, ...origin, kind: 'command', name, aliases, dialect };
}

function readOpenCodeConfig(origin: Origin): PromptFile[] {
  const config = readJson(origin.source);
  return [config?.commands, config?.command]
    .filter(isJsonObject)
    .flatMap((commands) => Object.entries(commands))
    .map(([name, table]) => toCommand(fromTable(isJsonObject(table) ? table : {}, 'template'), [name], origin));
}

async function read(origin: Origin): Promise<PromptFile[]> {
  const { source, place } = origin;
  if (/\.jsonc?$/.test(source)) return readOpenCodeConfig(origin);
  const document =
    dialectOf(place) === 'gemini' ? fromTable(await parseToml(readText(source) ?? ''), 'prompt') : readDocument(source);
  const path = relative(place.path, source) || basename(source);
  return document ? [toCommand(document, path.replace(endingOf(place), '').split('/'), origin)] : [];
}

export const findCommands = (places: Place[]): Promise<Found<PromptFile>> =>
  readPlaces(places, {
    kind: 'command',
    accepts: (place, name) => endingOf(place).test(name) || (place.tool === 'opencode' && /\.jsonc?$/.test(place.path)),
    read,
  });
