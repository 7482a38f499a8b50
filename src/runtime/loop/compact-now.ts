import { Context } from '../record/context.ts';
import { Run } from '../run/run.ts';
import type { RunHandle } from '../seam/handles.ts';
import { compact } from './window.ts';

/** Summarises all that came before the user's newest message. Returns false if the model has said nothing there. */
export async function compactNow(run: RunHandle): Promise<boolean> {
  const readContext = (): Context => new Context(run.chat, run.agent.id, run.prefixId);
  const context = readContext();
  if (!(run instanceof Run) || !context.messages.some(({ role }) => role === 'assistant')) return false;
  await compact(run, context, await run.model(), context.tail.entry);
  run.update({ contextTokens: readContext().tokens() });
  return true;
}
