import type { SetupItem } from '../../protocol/setup.ts';
import { estimateTextTokens, type Survey } from '../../runtime/index.ts';
import { usableSkills } from './catalogue.ts';
import type { Skill } from './find.ts';
import { fitListing } from './listing.ts';
import type { Found } from './prompt-files/prompt-file.ts';
import { surveyFile, surveyHooks } from './prompt-files/survey.ts';

/** Stands in where no model is set up. */
const USUAL_WINDOW = 200_000;

async function listingLines({ services, settings }: Survey, skills: Skill[]): Promise<Map<Skill, string | undefined>> {
  const listed = usableSkills(skills, { deny: settings.get('deny') }).filter(({ paths }) => paths.length === 0);
  const model = await services.models.preferred(settings).catch(() => undefined);
  const { lines } = fitListing(listed, model?.contextWindow ?? USUAL_WINDOW);
  return new Map(listed.map((skill, index) => [skill, lines[index]]));
}

function standing(skill: Skill, lines: Map<Skill, string | undefined>): Partial<SetupItem> {
  const { hiddenBecause, isCommand, paths, name, description } = skill;
  if (hiddenBecause && !isCommand) return { active: false, reason: `Nobody can use it: ${hiddenBecause}.` };
  if (hiddenBecause) return { tokens: 0, reason: `Only you can run it, as /${name}: ${hiddenBecause}.` };
  if (paths.length > 0) return { tokens: 0, reason: `It is offered once a file matches ${paths.join(', ')}.` };
  if (!lines.has(skill)) return { tokens: 0, reason: 'A deny rule keeps it from the model.' };
  const line = lines.get(skill);
  if (!line) return { tokens: 0, reason: 'The listing is full, so the model finds it only by searching.' };
  const isBare = line === name && description;
  return { tokens: estimateTextTokens(line), ...(isBare && { reason: 'The listing has room only for its name.' }) };
}

export async function surveySkills(survey: Survey, { files, problems }: Found<Skill>): Promise<SetupItem[]> {
  const lines = survey.brief ? undefined : await listingLines(survey, files);
  const items = files.flatMap((skill) => surveyFile(survey, skill, lines && standing(skill, lines)));
  return [...items, ...(await surveyHooks(survey, files)), ...problems];
}
