import type { Feature } from '../seam/feature.ts';
import type { RunHandle } from '../seam/handles.ts';
import type { Verdict } from '../seam/values.ts';

/** A step of a chain waits for the one before it, and gets that result in place of `{previous}`. */
export const chain: Feature = {
  attach(run) {
    const { after } = run.launch;
    const hasNotBegun = (): boolean => run.inbox.has((mail) => mail.brief);
    if (!after || !hasNotBegun()) return undefined;
    return {
      start: () => awaitPreviousStep(run, after),
      end: (verdict) => (verdict.state === 'stopped' && hasNotBegun() ? { ...verdict, state: 'not_started' } : verdict),
    };
  },
};

async function awaitPreviousStep(run: RunHandle, previousId: string): Promise<Verdict | undefined> {
  const { chat, inbox } = run;
  // The user may resume it in the moment that it ends.
  while (chat.runs.has(previousId)) {
    await run.raceWithAbort(chat.runs.get(previousId)?.ended);
    run.signal.throwIfAborted();
  }
  const previous = chat.agent(previousId);
  if (previous?.state !== 'completed' || !previous.ending) {
    return { state: 'not_started', detail: 'The step before it did not complete.' };
  }
  const { result } = chat.store.records.report(previous.ending);
  const brief = inbox.mail.findLast((mail) => mail.brief);
  if (brief)
    inbox.amend(
      brief.id,
      brief.text.replaceAll('{previous}', () => result),
    );
  return undefined;
}
