import { reportOf } from '../../store/records.ts';
import type { Verdict } from '../services.ts';
import type { Run } from './run.ts';

/** The ending and the parent's mail are written with no `await` between them, so they share a transaction. */
export function writeEnding({ session, agent, launch, tally }: Run, verdict: Verdict): void {
  const { fenced: store, supervisor, chat } = session;
  const { state, reason, result } = verdict;
  session.approvals.withdrawAllOf(agent.id);
  const endedJobs = agent.parentId || state === 'stopped' ? session.jobs.endWith(agent.id) : undefined;
  const detail = [verdict.detail, endedJobs].filter(Boolean).join(' ') || undefined;
  const { text, parts } =
    result === undefined ? tally.replies.result(agent.depth > 0) : { text: result, parts: [result] };
  if (state === 'completed' && launch.check) tally.facts.checkPassed = true;
  const ending = store.records.end(agent.id, { state, reason, detail, result: text, facts: tally.facts }, parts);
  Object.assign(agent, { state, reason, detail, until: undefined, endedAt: ending.at, ending: ending.id });
  store.agents.save(agent);
  if (reason === 'out_of_funds' && !chat.outOfFundsAt) {
    chat.outOfFundsAt = ending.at;
    store.chats.markOutOfFunds(chat.id, ending.at);
  }
  const parent = agent.parentId && supervisor.agent(agent.parentId);
  if (parent) {
    supervisor.post(parent, { from: 'child', text: '', reports: [reportOf(agent, ending)] });
  } else {
    store.leases.setRecoveries(agent.id, 0);
    store.chats.touch(agent.id);
  }
}
