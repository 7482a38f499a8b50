import type { SetupItem } from '../../../protocol/setup.ts';
import type { Survey } from '../../../runtime/index.ts';
import type { Place } from '../../../setup/places.ts';
import { currentSkills } from '../catalogue.ts';
import { nameIsTaken } from '../prompt-files/prompt-file.ts';
import { surveyFile, surveyHooks } from '../prompt-files/survey.ts';
import { findCommands } from './find.ts';

export async function surveyCommands(survey: Survey, places: Place[]): Promise<SetupItem[]> {
  const { files, problems } = await findCommands(places);
  const skills = survey.brief ? [] : (await currentSkills(survey)).files;
  const items = files.flatMap((command) => {
    const skill = skills.find(({ name, isCommand }) => isCommand && name === command.name);
    return skill ? nameIsTaken(command, skill) : surveyFile(survey, command, { tokens: 0 });
  });
  return [...items, ...(await surveyHooks(survey, files)), ...problems];
}
