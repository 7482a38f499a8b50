import { relative } from 'node:path';
import type { Intent } from '../../protocol/access.ts';
import type { RunHandle } from '../../runtime/index.ts';
import { realPath } from '../../settings/files.ts';
import { type Locations, locate, type Place } from '../../setup/places.ts';
import { allows, denies, patternsFor } from '../../tools/rules.ts';
import { findSkills, type Skill } from './find.ts';
import { inWorkspace, nestedPlaces } from './in-play.ts';
import { skillPlaces } from './places.ts';
import type { Found } from './prompt-files/prompt-file.ts';

export const skillIntent = (name: string, args = ''): Intent => ({
  tool: 'skill',
  effect: 'read',
  subject: name,
  aliases: args ? [`${name} ${args}`] : [],
  rules: [],
});

/** A deeper skill whose name is taken goes by its folder too, as in `apps/web:deploy`. */
export async function nestedSkills({ chat }: RunHandle, places: Place[], taken: Skill[]): Promise<Skill[]> {
  const lists = await Promise.all(places.map((place) => findSkills(locate(chat.services, chat.folder), [place])));
  return lists
    .flatMap(({ files }) => files)
    .map((skill) => {
      const qualified = `${relative(chat.folder, skill.place.base)}:${skill.name}`;
      const isTaken = taken.some(({ name }) => name === skill.name);
      return { ...skill, name: isTaken ? qualified : skill.name, aliases: [qualified] };
    });
}

/** A folder's skills as they are now. A run also has those of the deeper folders that it has worked in. */
export async function currentSkills(where: Locations, run?: RunHandle): Promise<Found<Skill>> {
  const { files, problems } = await findSkills(where, await skillPlaces(where));
  const places = run ? nestedPlaces(run, inWorkspace(run, run.state.seen.keys())) : [];
  return { files: run ? [...files, ...(await nestedSkills(run, places, files))] : files, problems };
}

/** Those that a model with these rules could load. */
export function usableSkills(skills: Skill[], { deny, only = [] }: { deny: string[]; only?: string[] }): Skill[] {
  const isLimited = patternsFor(only, 'skill').length > 0;
  const deniesReads = patternsFor(deny, 'read').length > 0;
  return skills.filter((skill) => {
    const intent = skillIntent(skill.name);
    if (skill.hiddenBecause || denies(deny, intent) || (isLimited && !allows(only, intent))) return false;
    if (!deniesReads || !skill.isLinked) return true;
    const target = realPath(skill.source);
    return !denies(deny, { ...intent, tool: 'read', subject: relative(skill.place.base, target), aliases: [target] });
  });
}
