import { UserError } from '../../../protocol/errors.ts';
import { parseSaveRequest, type SaveRequest, workflowPath } from '../../../protocol/save-workflow.ts';
import type { CommandUse, RunHandle } from '../../../runtime/index.ts';
import { locate } from '../../../setup/places.ts';
import { findByName, findWorkflows } from '../find.ts';
import { parseScript } from '../script.ts';
import { createFile } from './create-file.ts';
import { lastFanOut } from './fan-out.ts';
import { adoptScript, type Draft, draftScript } from './script.ts';

async function draftFor(run: RunHandle, request: SaveRequest): Promise<Draft> {
  const taken = findByName(await findWorkflows(locate(run.chat.services, run.chat.folder)), request.name);
  if (taken) throw new UserError(`The name ${request.name} is taken by ${taken.source}. Choose another.`, 'conflict');
  const fanOut = lastFanOut(run);
  const draft = 'script' in fanOut ? adoptScript(fanOut, request) : draftScript(fanOut, request);
  parseScript(draft.text);
  return draft;
}

/** The file is written as the agent's own edits are: through the gate, and so that it can be undone. */
export async function save({ run, args, key }: CommandUse): Promise<string> {
  const request = parseSaveRequest(args);
  const path = workflowPath(request.name);
  const { text, error } = await run.once(key, { text: `Writing ${path}` }, async (context) => {
    const { text: content, example, cautions } = await draftFor(run, request);
    const written = await run.tools.run(createFile, { path, content }, context);
    const when = run.launch.checkout ? "Once this chat's checkout is merged, run it with" : 'Run it with';
    const command = `/${request.name} ${example}`.trim();
    return {
      ...written,
      text: [`Saved \`${path}\`. ${when}:`, `\`\`\`\n${command}\n\`\`\``, ...cautions].join('\n\n'),
    };
  });
  if (error) throw new UserError(text);
  return text;
}
