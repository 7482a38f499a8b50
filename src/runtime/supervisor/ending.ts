import { toReport } from '../../store/records.ts';
import type { Run } from '../run/run.ts';
import type { Verdict } from '../seam/values.ts';

/** The result as text and as pointers to the entries that hold it, so that it is stored once. */
function storedResult({ state: { replies }, agent }: Run, given: string | undefined) {
  if (given === undefined) return replies.result(agent.depth > 0);
  return given === replies.last.text ? replies.last : { text: given, parts: [given] };
}

export const withDetail = (verdict: Verdict, sentence: string | undefined): Verdict => ({
  ...verdict,
  detail: [verdict.detail, sentence].filter(Boolean).join(' ') || undefined,
});

/** The ending and the parent's mail are written with no `await` between them, so they share a transaction. */
export function writeEnding(run: Run, verdict: Verdict): void {
  const { chat, agent } = run;
  const { store } = chat;
  const { state, reason } = verdict;
  chat.approvals.withdrawAbandoned(agent.id);
  // An interrupt cuts only the reply, so the chat's servers go on.
  const isStopped = state === 'stopped' && run.stopReason !== undefined;
  const endedJobs = agent.parentId || isStopped ? chat.processes.endWith(agent.id) : undefined;
  const { detail } = withDetail(verdict, endedJobs);
  const { text, parts } = storedResult(run, verdict.result);
  const facts = { ...run.state.facts, ...verdict.facts };
  const ending = store.records.end(agent.id, { state, reason, detail, result: text, facts }, parts);
  run.update({ state, reason, detail: ending.detail, until: undefined, endedAt: ending.at, ending: ending.id });
  if (reason === 'out_of_funds' && !chat.info.outOfFundsAt) {
    chat.info.outOfFundsAt = ending.at;
    store.chats.markOutOfFunds(chat.id, ending.at);
  }
  if (agent.parentId) {
    chat.post(agent.parentId, { from: 'child', text: '', reports: [toReport(agent, ending)] });
  } else {
    chat.lease.resetRecoveries();
    store.chats.touch(agent.id);
  }
}
