import { errorMessage } from '../protocol/errors.ts';
import type { SetupItem } from '../protocol/setup.ts';
import type { Feature, Services, SurveyRequest } from '../runtime/index.ts';
import { projectFile } from '../settings/home.ts';
import { DEFAULT_SETTINGS } from '../settings/load.ts';
import { locate, type Place } from '../setup/places.ts';
import { Views } from './views.ts';

/** It may have held a guard, so it counts as one. */
const unreadable = (name: string, source: string, error: unknown): SetupItem => {
  return { kind: 'permission', name, source, active: false, guard: true, reason: errorMessage(error) };
};

/** Asks every feature what it finds of the user's set-up. One that fails does not keep the others from answering. */
export async function survey(
  features: Feature[],
  services: Services,
  folder: string,
  { brief = false, forTrust, settings }: SurveyRequest = {},
): Promise<SetupItem[]> {
  const items: SetupItem[] = [];
  try {
    settings ??= services.settings(folder, {});
  } catch (error) {
    items.push(unreadable('settings', projectFile(folder), error));
  }
  const where = locate(services, folder);
  const frontMatter = async (files: Place[]): Promise<SetupItem[]> =>
    (await Promise.all(features.map((feature) => feature.surveyFrontMatter?.(where, files) ?? []))).flat();
  const request = { ...where, services, settings: settings ?? DEFAULT_SETTINGS, brief, forTrust, frontMatter };
  for (const feature of features) {
    try {
      if (feature.survey) items.push(...((await feature.survey(request)) ?? []));
    } catch (error) {
      items.push(unreadable('set-up', folder, error));
    }
  }
  const views = new Views(services);
  return items.map((item) => views.setupItem(item));
}
