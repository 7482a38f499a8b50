import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { isNo, isYes } from '../../definitions/fields.ts';
import { realPath } from '../../settings/files.ts';
import { isJsonObject } from '../../settings/json.ts';
import { claudeSetting } from '../../setup/claude-settings.ts';
import type { Locations, Place } from '../../setup/places.ts';
import { readText } from '../../setup/read.ts';
import { readOpening } from './opening.ts';
import { describe, fieldText, valueLines } from './prompt-files/document.ts';
import { type Found, needsConsent, type Origin, type PromptFile, readPlaces } from './prompt-files/prompt-file.ts';

export interface Skill extends PromptFile {
  /** For the listing. Blank where only its name may be shown. */
  description: string;
  /** Why the model may not load it, if it may not. */
  hiddenBecause?: string;
  /** Whether the user may run it as `/NAME`. */
  isCommand: boolean;
  /** With these globs, it is offered only once a file that matches is in play. */
  paths: string[];
}

const LEGAL_NAME = /^[a-z\d][a-z\d-]{0,63}$/;
const OWN_DIALECT = ['claude', 'coppice'];

/** Commas part globs, but not inside braces. */
function readGlobs(file: PromptFile): string[] {
  const field = file.fields.get('paths') ?? file.fields.get('globs');
  const items =
    field &&
    valueLines(field)
      .join(',')
      .replace(/^\[|\]$/g, '')
      .match(/(?:\{[^{}]*\}|[^,])+/g);
  return items?.map((item) => item.trim().replace(/^(- +)?["']?|["']$/g, '')).filter(Boolean) ?? [];
}

function whyHidden(file: PromptFile, override: unknown): string | undefined {
  if (override === 'off' || override === 'user-invocable-only') return `skillOverrides sets it to ${override}`;
  if (isYes(fieldText(file, 'disable-model-invocation'))) return 'it has disable-model-invocation';
  const path = `${dirname(file.source)}/agents/openai.yaml`;
  const policy = file.dialect === 'plain' && existsSync(path) && readText(path);
  if (policy && /^[^#\n]*allow_implicit_invocation["']?\s*:\s*["']?(false|no|off)/im.test(policy))
    return 'agents/openai.yaml says so';
  return undefined;
}

function readFile({ source, place, isLinked }: Origin): PromptFile {
  const document = readOpening(source);
  if (!document?.body && !document?.fields.size) throw new Error('The file is empty.');
  const { plugin, tool } = place;
  const [folder, declared] = [basename(dirname(source)), fieldText(document, 'name')];
  // Claude Code names a skill by its folder, and the other tools by its `name`.
  const isByFolder = (tool === 'claude' && !plugin) || !LEGAL_NAME.test(declared);
  const bare = (isByFolder ? folder : declared).replace(/\s+/g, '-');
  const name = plugin ? `${plugin.name}:${bare}` : bare;
  const dialect = plugin || OWN_DIALECT.includes(tool) ? 'claude' : 'plain';
  return {
    fields: document.fields,
    body: document.body,
    isOpening: document.isOpening,
    kind: 'skill',
    name,
    aliases: [bare, folder, declared, `skill:${bare}`],
    isLinked,
    source,
    place,
    dialect,
  };
}

export function findSkills(where: Locations, places: Place[]): Promise<Found<Skill>> {
  const overrides = claudeSetting(where, 'skillOverrides').filter(isJsonObject);
  function read(origin: Origin): Skill[] {
    const file = readFile(origin);
    const override = overrides.find((each) => Object.hasOwn(each, file.name))?.[file.name];
    // Of a link that the gate has yet to judge, the model learns only the name.
    const isUnjudged = file.isLinked && (needsConsent(where, file) || !/\/skill\.md$/i.test(realPath(file.source)));
    const skill = Object.assign(file, {
      description: override === 'name-only' || isUnjudged ? '' : describe(file),
      hiddenBecause: whyHidden(file, override),
      isCommand: override !== 'off' && !isNo(fieldText(file, 'user-invocable')),
      paths: readGlobs(file),
    });
    return [skill];
  }
  return readPlaces(places, {
    kind: 'skill',
    stopsAtMatch: true,
    accepts: (_, name) => /^skill\.md$/i.test(name),
    read,
  });
}
