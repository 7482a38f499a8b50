import { NO_USAGE } from '../protocol/model.ts';
import type { EntryOf } from '../protocol/record.ts';
import { Calls } from '../runtime/calls/calls.ts';
import type { Run } from '../runtime/run/run.ts';

/** Puts a call on record, as the whole of a reply that no model wrote. */
export function recordCall(run: Run, tool: string, input: unknown): EntryOf<'call'> {
  const callId = `call_${run.session.fenced.db.nextChange()}`;
  const call = run.append({ kind: 'call', callId, tool, input: JSON.stringify(input ?? {}) });
  run.append({ kind: 'step', finish: 'stop', model: run.agent.model, usage: NO_USAGE, startedAt: call.at });
  return call;
}

/**
 * Runs a recorded call as a model's would be run: through the gate, within the limits, and never twice. It has no
 * result if the run was stopped while the call waited for sub-agents; run it again on resuming.
 */
export async function runCall(run: Run, call: EntryOf<'call'>): Promise<EntryOf<'result'> | undefined> {
  const calls = new Calls(run);
  const result = calls.start(call);
  await calls.finish();
  return result;
}
