import * as z from 'zod/mini';
import { type Agent, takesMessages } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import { staysInside } from '../calls/gate.ts';
import { mergeAgent } from '../changes/merge-agent.ts';
import type { Run } from '../run/run.ts';
import type { Result, RuntimeTool } from '../services.ts';
import { wordReport } from '../wording.ts';
import { dismissQuestions } from './questions.ts';
import { admit, describeChild, findChild, listChildren } from './roster.ts';

const PAGE_CHARS = 30_000;
const CHILDREN_LISTED = 200;

/** The unread results of these children, and a line on each of the others. */
function news(run: Run, children: Agent[]): Result {
  const reports = run.takeReports(children);
  const others = children.filter(({ id }) => !reports.some((report) => report.agent.id === id));
  const lines = others.map(({ id }) => describeChild(run.session.supervisor.agent(id) as Agent));
  return { text: lines.join('\n'), reports: reports.length > 0 ? reports : undefined };
}

const messageAgent: RuntimeTool<{ id: string; message: string }> = {
  name: 'message_agent',
  description: 'Steer a running sub-agent, follow up with a continuable one, or resume one that stopped or failed.',
  input: z.object({ id: z.string(), message: z.string().check(z.minLength(1)) }),
  changes: true,
  intent: staysInside('message_agent'),
  async run({ id, message }, { run, signal }) {
    signal.throwIfAborted();
    const { supervisor } = run.session;
    const child = findChild(run, id);
    if (!takesMessages(child)) throw new UserError(`${describeChild(child)} takes no follow-ups. Delegate a new task.`);
    const isLive = supervisor.runs.has(child.id);
    if (!isLive) admit(run, 1);
    supervisor.post(child, { from: 'parent', text: message });
    supervisor.wake(child.id, true);
    return {
      text: `${child.nickname} ${isLive ? 'reads it at its next step' : 'is working again'}. Its result will come by itself.`,
    };
  },
};

const waitAgents: RuntimeTool<{ ids?: string[]; until?: 'all' | 'any' }> = {
  name: 'wait_agents',
  description: 'Wait, at no cost, for the results of sub-agents: by default, all of yours.',
  input: z.object({ ids: z.optional(z.array(z.string())), until: z.optional(z.enum(['all', 'any'])) }),
  changes: false,
  waits: true,
  intent: staysInside('wait_agents'),
  async run({ ids, until }, { run, signal }) {
    await run.spawning;
    const { supervisor } = run.session;
    const hasUnread = ({ id }: Agent): boolean => run.inbox.some((mail) => mail.reports?.[0]?.agent.id === id);
    const isLive = ({ id }: Agent): boolean => supervisor.runs.has(id);
    const named = ids?.map((id) => findChild(run, id));
    const children = named ?? supervisor.children(run.agent.id).filter((child) => isLive(child) || hasUnread(child));
    if (children.length === 0) return { text: 'None of your sub-agents is working, and you have had every result.' };
    const isOver = (): boolean =>
      !children.some(isLive) ||
      (until === 'any' && children.some(hasUnread)) ||
      run.inbox.some((mail) => !mail.reports);
    if (!isOver()) dismissQuestions(run);
    while (!isOver() && !signal.aborted) await run.activity.waiting({ reason: 'children' }, run.nextChange());
    // Results that a stop caused stay unread, so that a resume can take them back.
    return run.stopping ? { text: 'You were stopped while waiting.' } : news(run, children);
  },
};

const stopAgent: RuntimeTool<{ id: string }> = {
  name: 'stop_agent',
  description: 'Stop a sub-agent and all beneath it, and get its partial work.',
  input: z.object({ id: z.string() }),
  changes: true,
  intent: staysInside('stop_agent'),
  async run({ id }, { run }) {
    const { supervisor } = run.session;
    const child = findChild(run, id);
    supervisor.stop(child.id, 'parent');
    await supervisor.runs.get(child.id)?.ended.promise;
    return news(run, [child]);
  },
};

const readAgent: RuntimeTool<{ id?: string; offset?: number }> = {
  name: 'read_agent',
  description: "Read a sub-agent's latest result again, from a character offset. With no id, list your sub-agents.",
  input: z.object({ id: z.optional(z.string()), offset: z.optional(z.int().check(z.minimum(0))) }),
  changes: false,
  intent: staysInside('read_agent'),
  async run({ id, offset = 0 }, { run }) {
    await run.spawning;
    if (!id) return { text: listChildren(run, CHILDREN_LISTED) || 'You have no sub-agents.' };
    const child = findChild(run, id);
    if (!child.ending) return { text: `${describeChild(child)} has no result yet.` };
    // It would otherwise come a second time, as mail.
    const unread = offset === 0 ? run.takeReports([child]) : [];
    if (unread.length > 0) return { text: '', reports: unread };
    const report = run.session.store.records.report(child.ending);
    // A page must fit the window whole, or the reader could never get further.
    const most = offset + Math.min(PAGE_CHARS, Math.floor(run.agent.contextWindow / 2));
    const end = /[\udc00-\udfff]/.test(report.result.charAt(most)) ? most + 1 : most; // Never half a character.
    const more =
      end < report.result.length ? `\n[${report.result.length} characters in all; go on with offset ${end}]` : '';
    return { text: wordReport({ ...report, result: report.result.slice(offset, end).toWellFormed() }) + more };
  },
};

export const companions = [messageAgent, waitAgents, stopAgent, readAgent, mergeAgent] as RuntimeTool[];
