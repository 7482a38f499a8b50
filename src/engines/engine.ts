import type { EngineName } from '../protocol/engines.ts';
import type { Model } from '../protocol/model.ts';
import { consentedModel, ownProvider, whyClosed } from '../runtime/launch/consent.ts';
import { Failure } from '../runtime/run/failure.ts';
import type { Run } from '../runtime/run/run.ts';
import type { Verdict } from '../runtime/services.ts';
import { Connection, type Outside } from './connection.ts';
import { NEVER_ENDED, nativeTranscripts } from './importer.ts';
import { whyRefused } from './permission.ts';
import { Turns } from './turns.ts';

export async function runOnEngine(run: Run, name: EngineName, outside: Outside): Promise<Verdict> {
  if (run.agent.engine?.native) return followNative(run);
  try {
    run.recoverFromCut();
    const model = await consentedModel(run);
    const refusal = whyRefused(run, name) ?? whyKeyClosed(run, model);
    if (refusal) throw new Failure('declined', refusal);
    await run.unlessCut(run.mayChange);
    return await new Turns(run, name, model, new Connection(run, name, model, outside)).toEnd();
  } catch (error) {
    if (error instanceof Failure) return { state: 'failed', reason: error.reason, detail: error.message };
    throw error;
  }
}

/** On the user's own key, as in `copilot/openai/ID`, the work goes to that provider too. */
function whyKeyClosed({ session, launch }: Run, { id }: Model): string | undefined {
  const [provider = '', rest] = id.split('/');
  const closed = launch.otherProvider && rest && provider !== ownProvider(session) && whyClosed(session, provider);
  return closed ? `It may not use ${id}: ${closed}.` : undefined;
}

/** A sub-agent that the engine started: the importer writes its record, and this only waits for its ending. */
async function followNative(run: Run): Promise<Verdict> {
  const transcript = nativeTranscripts.get(run);
  if (!transcript) return NEVER_ENDED;
  while (!run.stopping && !(transcript.verdict && run.children.size === 0)) {
    // An interruption, or the limit on background work, can only be passed on as a stop.
    if (run.recoverFromCut() && run.agent.engine?.stoppable) run.askToStop?.();
    transcript.takeReports();
    const change = run.nextChange();
    await (transcript.verdict ? run.activity.waiting({ reason: 'children' }, change) : change);
  }
  transcript.close();
  const verdict = transcript.verdict ?? { state: 'stopped' };
  const stoppedBy = transcript.stopAsked ? 'user' : 'parent';
  const reason = verdict.state === 'stopped' ? stoppedBy : verdict.reason;
  return { ...verdict, reason, result: transcript.unrecordedResult };
}
