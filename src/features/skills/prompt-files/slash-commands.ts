import { UserError } from '../../../protocol/errors.ts';
import { clip } from '../../../protocol/format.ts';
import type { SetupItem } from '../../../protocol/setup.ts';
import { type CommandPlace, type CommandUse, Failure, type SlashCommand } from '../../../runtime/index.ts';
import { locate } from '../../../setup/places.ts';
import { describe, fieldText } from './document.ts';
import { expandFile } from './expand.ts';
import { type Found, findByName, needsConsent, type PromptFile } from './prompt-file.ts';
import { delegateFile, runsInSubAgent } from './sub-agent.ts';

const DESCRIPTION_CHARS = 200;

/** The sub-agent's result is the reply. */
async function answerBySubAgent(file: PromptFile, { run, args, key }: CommandUse): Promise<string> {
  const { reports: [report] = [] } = await run.once(key, { text: `Running /${file.name}` }, async (context) => {
    const result = await delegateFile(file, { args, key, background: false }, context);
    // Resuming then starts another.
    return result.reports?.[0]?.state === 'completed' ? result : { ...result, unfinished: true };
  });
  if (report?.state === 'completed') return report.result;
  throw new Failure('error', `The sub-agent of /${file.name} did not finish. ${report?.detail ?? ''}`.trim());
}

/** The name of a broken file must not go to the model as plain text. */
const refusing = (name: string, { source, reason }: SetupItem): SlashCommand => ({
  name,
  source,
  description: '',
  expand: () => Promise.reject(new UserError(`${source} could not be loaded. ${reason}`)),
});

/** The `/NAME` of each file. An alias is listed only once it has been typed. */
export function slashCommandsOf(
  { files, problems }: Found<PromptFile>,
  { folder, services, typed }: CommandPlace,
): SlashCommand[] {
  const meant = typed && findByName(files, typed.name);
  const broken = typed && !meant && problems.find(({ name }) => name === typed.name.split(/[:/]/).at(-1));
  if (broken) return [refusing(typed.name, broken)];
  return files.map((file) => {
    const isShown = !needsConsent(locate(services, folder), file);
    const info = {
      name: typed && file === meant ? typed.name : file.name,
      description: isShown ? clip(describe(file), DESCRIPTION_CHARS) : '',
      hint: (isShown && clip(fieldText(file, 'argument-hint'), DESCRIPTION_CHARS)) || undefined,
      source: file.source,
    };
    return typed && file === meant && runsInSubAgent(file, typed.run)
      ? { ...info, answer: (use) => answerBySubAgent(file, use) }
      : { ...info, expand: (use) => expandFile(file, use) };
  });
}
