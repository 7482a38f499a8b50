import type { SetupItem } from '../../../protocol/setup.ts';
import type { Survey } from '../../../runtime/index.ts';
import { realPath } from '../../../settings/files.ts';
import { trustedFiles } from '../../../settings/trust.ts';
import { hadOwnHooks } from '../../../setup/prompt-text.ts';
import { brokenItem } from '../../../setup/read.ts';
import { commandsIn } from './inline.ts';
import { needsConsent, type PromptFile, wantsSubAgent } from './prompt-file.ts';
import { readRules } from './rules.ts';
import { commandsAreOff, coveredFiles, grantsOf, mayGrant } from './trust.ts';

/** What the file says that will not happen as its author may expect. */
function caveats(survey: Survey, file: PromptFile): string[] {
  const { dialect, body } = file;
  const overrides = wantsSubAgent(file) ? [] : ['model', 'effort'].flatMap((key) => file.fields.get(key) ?? []);
  const countsFromOne = file.kind === 'command' && dialect === 'claude' && /\$1\b/.test(body) && !/\$0\b/.test(body);
  return [
    ...readRules(file).mistakes,
    ...overrides.map(
      ({ line, key }) => `Line ${line}: "${key}" applies only in a sub-agent, so the chat keeps its own.`,
    ),
    countsFromOne && 'It uses $1 and no $0. Positions count from zero, so $1 is the second argument.',
    dialect === 'copilot' &&
      /\$\{(file|selection|selectedText)\w*\}/.test(body) &&
      'There is no editor to fill in its file or selection.',
    commandsIn(body, dialect).length > 0 &&
      commandsAreOff(survey) &&
      'disableSkillShellExecution turns its commands off.',
  ].filter((text) => text !== false);
}

function trustOf(survey: Survey, file: PromptFile): Partial<SetupItem> {
  if (file.place.scope !== 'project') return {};
  const link = file.isLinked && `read ${realPath(file.source)}`;
  const isOutside = needsConsent(survey, file);
  const grants = grantsOf(survey, file);
  if (grants.length === 0 && !link && !file.fields.get('model')) return {};
  const covers = coveredFiles(survey, file, grants);
  if (isOutside) {
    const reason = 'It is a link to a place outside the project, so each use asks first until the folder is trusted.';
    return { covers, grants: [link, ...grants].join('; '), needsTrust: true, reason };
  }
  if (grants.length === 0) return { covers };
  const waits = {
    needsTrust: true,
    reason: 'Its text loads, but its commands and allowed tools wait for trust.',
  } as const;
  return { covers, grants: grants.join('; '), ...(!mayGrant(survey, file, grants) && waits) };
}

/** The items for one file that has loaded. `own` is what its kind has to add. */
export function surveyFile(survey: Survey, file: PromptFile, own: Partial<SetupItem> = {}): SetupItem[] {
  const { kind, name, source } = file;
  try {
    const trust = trustOf(survey, file);
    if (survey.brief && !trust.covers) return [];
    const reason = [own.reason, trust.reason, ...(survey.brief ? [] : caveats(survey, file))].filter(Boolean).join(' ');
    return [{ kind, name, source, active: true, ...own, ...trust, ...(reason && { reason }) }];
  } catch (error) {
    return [brokenItem({ kind, name, source }, error)];
  }
}

/** The items for the hooks in these files' front matter. */
export function surveyHooks(survey: Survey, files: PromptFile[]): Promise<SetupItem[]> {
  const trusted = new Set(trustedFiles(survey.home, survey.folder));
  const hooked = files.filter(
    ({ fields, source }) => fields.has('hooks') || (trusted.has(source) && hadOwnHooks(survey, source)),
  );
  return survey.frontMatter(hooked.map(({ source, place }) => ({ ...place, path: source })));
}
