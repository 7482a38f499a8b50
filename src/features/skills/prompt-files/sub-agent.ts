// A prompt file whose text is the task of a sub-agent, which does not see the chat's history.

import type { Definition } from '../../../protocol/definition.ts';
import { ROLE_NAMES } from '../../../protocol/definition.ts';
import { EFFORTS } from '../../../protocol/model.ts';
import { awaitChildren, type CallContext, delegateTasks, type Result, type RunHandle } from '../../../runtime/index.ts';
import { trustsFile } from '../../../settings/trust.ts';
import { fieldText } from './document.ts';
import { expandFile } from './expand.ts';
import { type PromptFile, wantsSubAgent } from './prompt-file.ts';

/** An agent that cannot delegate, or that was started for this very file, follows the text itself. */
export function runsInSubAgent(file: PromptFile, { agent, parent, tools, chat, state }: RunHandle): boolean {
  const mayDelegate = agent.depth < chat.settings().get('subagents.depth') && tools.find('delegate') !== undefined;
  return wantsSubAgent(file) && mayDelegate && !(parent && state.loaded.isInContext(file.source));
}

/** The role that the file names, with the model and effort that the file asks for. */
function roleFor(file: PromptFile, roles: Definition[], run: RunHandle): Definition {
  const named = (name: string | undefined) => roles.find((role) => role.name.toLowerCase() === name);
  const wanted = fieldText(file, 'agent').toLowerCase() || 'general';
  const found = named(wanted) ?? named(ROLE_NAMES[wanted]);
  if (!found) {
    const text = `There is no agent "${wanted}", so the ${file.kind} ${file.name} runs as general.`;
    run.append({ kind: 'note', text, warns: true });
  }
  const role = { ...((found ?? named('general')) as Definition), delegable: true };
  role.thinking = EFFORTS.find((level) => level === fieldText(file, 'effort')) ?? role.thinking ?? 'inherit';
  const model = fieldText(file, 'model');
  if (!model) return role;
  const { services, folder } = run.chat;
  // A project's file picks another provider only with the user's trust.
  const isUsersChoice = file.place.scope !== 'project' || trustsFile(services.home, folder, file.source);
  return isUsersChoice ? { ...role, model } : { ...role, model, scope: 'project', changedSinceTrust: true };
}

/** Starts the sub-agent under a call or a durable step. After a restart it finds the same one. */
export async function delegateFile(
  file: PromptFile,
  { args, key, background }: { args: string; key: string; background: boolean },
  context: CallContext,
): Promise<Result> {
  const { run } = context;
  const started = run.children.list(context.call);
  if (started.length > 0) return awaitChildren(context, started);

  const { agents } = await run.chat.services.definitions(run.chat.folder);
  const role = roleFor(file, agents, run);
  const intent = { tool: 'delegate', effect: 'read', subject: role.name, rules: [] as string[] } as const;
  await run.tools.authorize(() => ({ intent }), { agent: role.name, description: file.name }, context);
  const { text: prompt, loaded } = await expandFile(file, { run, args, key });
  const task = { description: file.name, prompt, role: role.name, loaded, background, continuable: true };
  return delegateTasks(context, {
    tasks: [task],
    roles: () => [role, ...agents.filter(({ name }) => name !== role.name)],
  });
}
