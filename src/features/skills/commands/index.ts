import type { Feature } from '../../../runtime/index.ts';
import { findPlaces, type Locations, locate, type Place, type SubPaths } from '../../../setup/places.ts';
import { pluginPlaces } from '../../../setup/plugins.ts';

const OPENCODE = ['commands', 'command', 'opencode.json', 'opencode.jsonc'];
const COMMAND_FOLDERS: SubPaths = {
  coppice: ['commands'],
  claude: ['commands'],
  opencode: { project: [...OPENCODE, '../opencode.json', '../opencode.jsonc'], personal: OPENCODE },
  codex: { personal: ['prompts'] },
  copilot: { project: ['prompts'] },
  gemini: ['commands'],
  cursor: ['commands'],
  pi: ['prompts'],
};

const commandPlaces = async (where: Locations): Promise<Place[]> => [
  ...findPlaces(where, COMMAND_FOLDERS),
  ...(await pluginPlaces(where, 'commands')),
];

/** Each tool's saved prompts, which the user runs as `/NAME ARGUMENTS`. They add nothing to a request until then. */
export const commands: Feature = {
  async commands(place) {
    const places = await commandPlaces(locate(place.services, place.folder));
    if (places.length === 0) return [];
    const found = await (await import('./find.ts')).findCommands(places);
    // Nothing tells which names a broken configuration holds.
    for (const { source, reason } of found.problems.filter(({ name }) => /\.jsonc?$/.test(name)))
      place.typed?.run.append({ kind: 'note', text: `${source} could not be loaded. ${reason}`, warns: true });
    return (await import('../prompt-files/slash-commands.ts')).slashCommandsOf(found, place);
  },

  async survey(survey) {
    const places = await commandPlaces(survey);
    return places.length > 0 ? (await import('./survey.ts')).surveyCommands(survey, places) : undefined;
  },
};
