import { SKILL_TOOL } from '../../protocol/definition.ts';
import type { ChatHandle, Feature, RunHandle, RunHooks, ToolHolder } from '../../runtime/index.ts';
import { locate } from '../../setup/places.ts';
import { commands } from './commands/index.ts';
import type { Skill } from './find.ts';
import { inWorkspace, nestedPlaces } from './in-play.ts';
import { skillPlaces } from './places.ts';
import type { Found } from './prompt-files/prompt-file.ts';

/** Read at the start of each of the chat's own runs, for its whole tree. */
const catalogues = new WeakMap<ChatHandle, Skill[]>();

/** A chat's start also asks for a brief survey, which need not read every file again. */
let justRead: { folder: string; found: Found<Skill> } | undefined;
const JUST_MS = 500;

async function readCatalogue(chat: ChatHandle): Promise<void> {
  const where = locate(chat.services, chat.folder);
  const places = await skillPlaces(where);
  const found = places.length > 0 ? await (await import('./find.ts')).findSkills(where, places) : undefined;
  catalogues.set(chat, found?.files ?? []);
  justRead = found && { folder: chat.folder, found };
  if (found) setTimeout(() => (justRead = undefined), JUST_MS).unref();
}

const catalogueOf = (chat: ChatHandle): Skill[] => catalogues.get(chat) ?? [];

const mayLoad = (role: ToolHolder['role']): boolean =>
  !role || role.tools.includes(SKILL_TOOL) || Boolean(role.inherits?.includes(SKILL_TOOL));

/** Adds to the result of a file tool the skills that the file brings into play. */
function announcer(run: RunHandle): RunHooks['afterCall'] {
  let levels: Set<string> | undefined;
  return async ({ result }) => {
    const [path] = result.saw && !run.state.seen.has(result.saw.path) ? inWorkspace(run, [result.saw.path]) : [];
    if (!path) return undefined;
    const earlier = (): string[] => inWorkspace(run, run.state.seen.keys());
    if (!levels) {
      levels = new Set();
      nestedPlaces(run, earlier(), levels);
    }
    const places = nestedPlaces(run, [path], levels);
    const catalogue = catalogueOf(run.chat);
    if (places.length === 0 && !catalogue.some(({ paths }) => paths.length > 0)) return undefined;
    const text = await (await import('./announce.ts')).announce(run, catalogue, { path, earlier: earlier(), places });
    return text ? { ...result, text: `${result.text}\n\n[${text}]` } : undefined;
  };
}

function hooksFor(run: RunHandle): RunHooks {
  const { chat, launch, parent } = run;
  const preloaded = launch.skills ?? launch.role?.skills;
  return {
    start: preloaded && (async () => (await import('./preload.ts')).preload(run, catalogueOf(chat), preloaded)),
    beforeStep() {
      const lost = run.state.loaded.lost().filter(({ file }) => file.folder);
      return lost.length > 0 ? import('./restore.ts').then(({ restore }) => restore(run, lost)) : undefined;
    },
    afterCall: (parent ? launch.tools.includes(SKILL_TOOL) : mayLoad(launch.role)) ? announcer(run) : undefined,
  };
}

/** Folders with a `SKILL.md`. The model is shown their names, and loads one when it needs it; the user runs one as `/NAME`. */
const skillFolders: Feature = {
  attach: (run) =>
    run.parent && catalogues.has(run.chat) ? hooksFor(run) : readCatalogue(run.chat).then(() => hooksFor(run)),

  plan({ role, launch }) {
    if (role.skills) launch.skills = role.skills;
  },

  tools(holder) {
    const catalogue = catalogueOf(holder.chat);
    if (catalogue.length === 0 || !mayLoad(holder.role)) return undefined;
    return import('./tool.ts').then(({ skillTools }) => skillTools(catalogue, holder));
  },

  async commands(place) {
    const { currentSkills } = await import('./catalogue.ts');
    const { files, problems } = await currentSkills(locate(place.services, place.folder), place.typed?.run);
    const offered = { files: files.filter(({ isCommand }) => isCommand), problems };
    return (await import('./prompt-files/slash-commands.ts')).slashCommandsOf(offered, place);
  },

  async survey(survey) {
    const places = await skillPlaces(survey);
    if (places.length === 0) return undefined;
    const known = survey.brief && justRead?.folder === survey.folder && justRead.found;
    const found = known || (await (await import('./find.ts')).findSkills(survey, places));
    return (await import('./survey.ts')).surveySkills(survey, found);
  },
};

/** A skill takes a name before a saved command does. `prompt-files/` reads and expands both. */
export const skills: Feature[] = [skillFolders, commands];
