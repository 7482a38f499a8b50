import type { ReplyFailure } from '../../models/types.ts';
import { errorMessage } from '../../protocol/errors.ts';
import { ownProvider, type RunHandle, whyForbidden } from '../../runtime/index.ts';

/** The first fallback model that can be used and has not been tried, which the user is told of. */
export function nextModel(run: RunHandle, { cause }: ReplyFailure, tried: string[]): string | undefined {
  const { agent, chat } = run;
  // A model that was chosen for a task or a role may have been chosen for privacy, or to be compared.
  const hasChatsModel =
    !agent.parentId || (agent.modelSource === 'parent' && agent.model === chat.agent(chat.id)?.model);
  if (!hasChatsModel) return undefined;
  for (const name of chat.settings().get('fallbackModels')) {
    const ref = usable(run, name);
    if (!ref || tried.includes(ref)) continue;
    run.append({ kind: 'note', text: `${cause}. Going on with the fallback model ${ref}.`, warns: true });
    return ref;
  }
  return undefined;
}

function usable(run: RunHandle, name: string): string | undefined {
  const { agent, chat } = run;
  let why: string | undefined;
  try {
    const { ref, provider, engine } = chat.services.models.resolve(name, chat.settings(), ownProvider(chat));
    if (engine) why = 'an outside engine cannot take over a conversation.';
    else if (agent.parentId && provider !== ownProvider(chat)) why = whyForbidden(chat, provider);
    if (!why) return ref;
  } catch (error) {
    why = errorMessage(error);
  }
  run.warnOnce(`The fallback model ${name} cannot be used: ${why}`);
  return undefined;
}
