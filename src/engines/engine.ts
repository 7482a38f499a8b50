import type { EngineName } from '../protocol/engines.ts';
import type { Model } from '../protocol/model.ts';
import { Failure, ownProvider, type RunHandle, type Verdict, whyForbidden } from '../runtime/index.ts';
import { Connection, type Outside } from './connection.ts';
import { NEVER_ENDED, nativeTranscripts } from './importer.ts';
import { whyRefused } from './permission.ts';
import { Turns } from './turns.ts';

export async function runOnEngine(run: RunHandle, name: EngineName, outside: Outside): Promise<Verdict> {
  if (run.agent.engine?.native) return followNative(run);
  run.resetReplySignal();
  const model = await run.model();
  const refusal = whyRefused(run, name) ?? whyKeyClosed(run, model);
  if (refusal) throw new Failure('declined', refusal);
  await run.raceWithAbort(run.sideEffectsAllowed);
  return new Turns(run, name, model, new Connection(run, name, model, outside)).toEnd();
}

/** On the user's own key, as in `copilot/openai/ID`, the work goes to that provider too. */
function whyKeyClosed({ chat, launch }: RunHandle, { id }: Model): string | undefined {
  const [provider = '', rest] = id.split('/');
  const closed = launch.otherProvider && rest && provider !== ownProvider(chat) && whyForbidden(chat, provider);
  return closed ? `It may not use ${id}: ${closed}.` : undefined;
}

/** A sub-agent that the engine started: the importer writes its record, and this only waits for its ending. */
async function followNative(run: RunHandle): Promise<Verdict> {
  const transcript = nativeTranscripts.get(run);
  if (!transcript) return NEVER_ENDED;
  while (!run.isEnding && !(transcript.verdict && run.children.live.size === 0)) {
    // An interruption, or the limit on background work, can only be passed on as a stop.
    if (run.resetReplySignal() && run.agent.engine?.stoppable) transcript.requestStop?.();
    transcript.takeReports();
    const change = run.nextChange();
    await (transcript.verdict ? run.waiting({ reason: 'children' }, change) : change);
  }
  transcript.close();
  const verdict = transcript.verdict ?? { state: 'stopped' };
  const stoppedBy = transcript.stopAsked ? 'user' : 'parent';
  const reason = verdict.state === 'stopped' ? stoppedBy : verdict.reason;
  return { ...verdict, reason, result: transcript.unrecordedResult };
}
