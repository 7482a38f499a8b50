// Takes the records of stored agents back to an earlier state, with all that follows from a record: how the agent
// stands, which of its sub-agents count, and what waits in its inbox.
import type { Agent } from '../../protocol/agent.ts';
import type { Command } from '../../protocol/chat.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Entry, EntryOf, Mail, Rewind, Unread } from '../../protocol/record.ts';
import { opensTurn } from '../../protocol/steps.ts';
import { type ChatHandle, Context, RunState } from '../../runtime/index.ts';

const reportsIn = (entries: Entry[]): number[] =>
  entries.flatMap((entry) => ('reports' in entry && entry.reports?.map(({ id }) => id)) || []);

export function rewindRecords(
  chat: ChatHandle,
  { agent: id, action, cuts, notices }: Extract<Command, { type: 'rewind' }>,
) {
  if (cuts.some(({ agent }) => chat.runs.has(agent)))
    throw new UserError('It began to work again during the rewind. Stop it, and rewind once more.', 'conflict');
  if (cuts.length === 0) chat.store.records.append(id, { kind: 'rewind', action });
  const owed = cuts.map(({ agent, to }) => ({ agent, reports: cut(chat, agent, to, agent === id && action) }));
  for (const { agent } of cuts) markAbandoned(chat, agent);
  for (const { agent, reports } of owed) redeliver(chat, agent, reports);
  if (cuts.length > 0) replaceUnreadReport(chat, id);
  for (const { agent, text } of notices) chat.post(agent, { from: 'runtime', text });
  chat.store.chats.touch(chat.id);
}

/** Returns the reports that the agent had been sent, and that its record no longer holds. */
function cut(chat: ChatHandle, id: string, to: number, action: Rewind | false): number[] {
  const { records } = chat.store;
  const readBefore = reportsIn(records.standing(id));
  const unread = emptyInbox(chat, id);
  // Going back to just before a rewind undoes it, so the mail that it put aside waits again.
  const [next] = records.page(id, { after: to, limit: 1 });
  const restored = next?.kind === 'rewind' ? next.unread : undefined;
  records.append(id, { kind: 'rewind', to, unread, action: action || undefined });
  for (const letter of restored?.letters ?? []) records.post(id, letter);
  settle(chat, chat.agent(id) as Agent);
  const read = new Set(reportsIn(records.standing(id)));
  const sent = new Set([...readBefore, ...(unread?.reports ?? []), ...(restored?.reports ?? [])]);
  return [...sent].filter((report) => !read.has(report));
}

/** The runtime's own notices stay, since what they tell is still so. */
function emptyInbox({ store: { records } }: ChatHandle, id: string): Unread | undefined {
  const mail = records.inbox(id).filter(({ from }) => from !== 'runtime');
  for (const each of mail) records.withdrawMail(each.id);
  const letters = mail.filter(({ from }) => from !== 'child').map(({ id: _, ...letter }) => letter);
  const reports = mail.flatMap((each) => each.reports?.map((report) => report.id) ?? []);
  return mail.length > 0 ? { letters, reports } : undefined;
}

/** Makes the agent's row agree with its record. Its usage stays, since that was spent. */
function settle(chat: ChatHandle, agent: Agent): void {
  const { records, agents } = chat.store;
  const state = new RunState(agent.depth > 0, records.standing(agent.id));
  const ending = endCutRun(chat, agent, state);
  const own = ending?.agentId === agent.id ? ending : undefined;
  const context = new Context(chat, agent.id, state.prefix ?? agents.launch(agent.id).prefix);
  agents.save(
    Object.assign(agent, {
      state: ending?.state ?? (agent.parentId ? 'stopped' : 'completed'),
      reason: ending?.reason,
      detail: ending?.detail,
      ending: own?.id,
      latest: '',
      contextTokens: context.tokens(),
      // Another vendor's agent cannot forget, so it begins a new conversation and is told what stands.
      engine: agent.engine && { ...agent.engine, session: undefined, charged: undefined },
    }),
  );
}

/** The ending that the record now stands at. A run that was cut in the middle counts as stopped there. */
function endCutRun({ store }: ChatHandle, agent: Agent, { replies, facts }: RunState): EntryOf<'ending'> | undefined {
  const entries = store.records.conversation(agent);
  const last = entries.findLast((entry) => entry.kind === 'ending');
  const cutRun = entries.filter(({ id, kind }) => id > (last?.id ?? 0) && kind !== 'note');
  if (cutRun.length === 0) return last;
  // One that had only read the runtime's notices had not begun, and the agent stands as it did before.
  if (!cutRun.some((entry) => opensTurn(entry) || entry.kind === 'step')) {
    const { state = 'completed', reason, detail, result = '' } = last ?? {};
    return store.records.end(agent.id, { state, reason, detail, result, facts, rewound: true }, [result]);
  }
  const { text, parts } = replies.result(agent.depth > 0);
  const reason = agent.reason === 'ancestor' ? 'ancestor' : 'user';
  return store.records.end(agent.id, { state: 'stopped', reason, result: text, facts, rewound: true }, parts);
}

function markAbandoned({ store }: ChatHandle, parentId: string): void {
  const mark = (agent: Agent, abandoned: boolean): void => {
    if (abandoned === Boolean(agent.abandoned)) return;
    store.agents.save(Object.assign(agent, { abandoned: abandoned || undefined }));
    markChildren(agent);
  };
  function markChildren({ id, abandoned }: Agent): void {
    const stands = new Set(store.records.standing(id).map((entry) => entry.id));
    for (const child of store.agents.children(id))
      mark(child, Boolean(abandoned) || (child.call !== null && !stands.has(child.call)));
  }
  markChildren(store.agents.get(parentId) as Agent);
}

/** A result that stands must still arrive once, though the parent read it in the part that it has now forgotten. */
function redeliver(chat: ChatHandle, parentId: string, reports: number[]): void {
  const { records } = chat.store;
  for (const report of reports.toSorted((a, b) => a - b).map((id) => records.report(id))) {
    const { id } = report.agent;
    const stands = !chat.agent(id)?.abandoned && records.standing(id).some((entry) => entry.id === report.id);
    if (stands) chat.post(parentId, { from: 'child', text: '', reports: [report] });
  }
}

/** A parent that has yet to read the agent's result gets the one that now stands. */
function replaceUnreadReport(chat: ChatHandle, id: string): void {
  const { records } = chat.store;
  const { parentId, ending = 0 } = chat.agent(id) as Agent;
  if (!parentId) return;
  const stands = new Set(records.standing(id).map((entry) => entry.id));
  const isVoid = ({ reports: [report] = [] }: Mail): boolean => report?.agent.id === id && !stands.has(report.id);
  const live = chat.runs.get(parentId)?.inbox;
  const taken = live ? live.take(isVoid) : records.inbox(parentId).filter(isVoid);
  if (!live) for (const mail of taken) records.withdrawMail(mail.id);
  const wasSent = [...records.inbox(parentId), ...records.standing(parentId)].some(
    (each) => 'reports' in each && each.reports?.some((report) => report.id === ending),
  );
  if (taken.length > 0 && ending && !wasSent)
    chat.post(parentId, { from: 'child', text: '', reports: [records.report(ending)] });
}
