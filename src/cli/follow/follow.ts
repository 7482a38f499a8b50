import { isatty } from 'node:tty';
import type { App } from '../../app/types.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Approval } from '../../protocol/chat.ts';
import { messageOf } from '../../protocol/errors.ts';
import { mayHoldExpired } from '../../store/retention.ts';
import type { Commit } from '../../store/store.ts';
import { print, say } from '../output.ts';
import { type Asker, announcer } from './announcer.ts';
import { jsonEvents } from './json-events.ts';
import { outcomeOf } from './outcome.ts';
import { plainLines } from './plain-lines.ts';
import { stopOnSignal } from './stop-on-signal.ts';
import type { View } from './view.ts';

export interface FollowOptions {
  json?: boolean;
  waitForApprovals?: boolean;
}

interface Work {
  /** The agent that the user named, as it was before. Absent for a new chat. */
  agent?: Agent;
  /** Sets the work going, and gives the chat's id. */
  begin(): Promise<string>;
  /** Gives the exit code if another process turns out to run the chat. */
  elsewhere?(): number;
}

const inTerminal = (): boolean => isatty(0) && isatty(2);

export const isAttended = ({ waitForApprovals }: FollowOptions): boolean => inTerminal() || !!waitForApprovals;

async function viewFor(app: App, { json }: FollowOptions, agent?: Agent): Promise<View> {
  if (json) return jsonEvents(app.store);
  if (!isatty(2) || process.env.TERM === 'dumb') return plainLines(app.store);
  return (await import('./live-tree.ts')).liveTree(app.store, agent?.chatId);
}

async function askerFor(app: App, { waitForApprovals }: FollowOptions, view: View): Promise<Asker | undefined> {
  if (inTerminal()) return (await import('./terminal-asker.ts')).terminalAsker(app, view);
  return waitForApprovals ? announcer(view) : undefined;
}

/** A question that an earlier process left open is asked again once its agent waits for it again. */
function reopened(pending: Approval[]): (commit: Commit) => Approval[] {
  const left = new Map(pending.map((approval) => [approval.id, approval]));
  return ({ agents, approvals }) => {
    if (!left.size) return [];
    for (const { id } of approvals) left.delete(id);
    const waiting = [...agents].filter(({ reason }) => reason === 'approval').map(({ id }) => id);
    const asked = [...left.values()].filter(({ agentId }) => waiting.includes(agentId));
    for (const { id } of asked) left.delete(id);
    return asked;
  };
}

/** Leaves out unlisted agents, whose parent speaks for them, and the chats that this one starts. */
function shownOf(chatId: string | undefined): (commit: Commit) => Commit {
  return (commit) => {
    const all = [...commit.agents];
    chatId ??= all[0]?.chatId;
    const hidden = new Set(all.filter((agent) => agent.unlisted || agent.chatId !== chatId).map(({ id }) => id));
    if (hidden.size === 0) return commit;
    const agents = new Set(all.filter(({ id }) => !hidden.has(id)));
    return { ...commit, agents, entries: commit.entries.filter(({ agentId }) => !hidden.has(agentId)) };
  };
}

/** The chats that it has started here would die with this process, so they are seen through too. */
async function settleAll(app: App, chatId: string, guard: (chatId: string) => void): Promise<void> {
  guard(chatId);
  await app.settled(chatId);
  for (const { id } of app.store.chats.startedBy(chatId, -1)) await settleAll(app, id, guard);
}

async function sweepIfDue(app: App): Promise<void> {
  if (!mayHoldExpired(app.store)) return;
  const { sweepAfterRun } = await import('../../app/sweep-after-run.ts');
  await sweepAfterRun(app).catch((error) => say(`Old tool output could not be removed: ${messageOf(error)}`));
}

/** Shows a chat until its whole tree has settled, prints the answer, and gives the exit code. */
export async function follow(app: App, options: FollowOptions, work: Work): Promise<number> {
  const { store } = app;
  const view = await viewFor(app, options, work.agent);
  const asker = await askerFor(app, options, view);
  const unanswered: Approval[] = [];
  const askedAgain = reopened(work.agent ? store.approvals.pending(work.agent.chatId) : []);
  const shown = shownOf(work.agent?.chatId);
  let ranHere = false;
  const onCommit = (commit: Commit): void => {
    ranHere ||= commit.agents.size > 0;
    const approvals = [...askedAgain(commit), ...commit.approvals];
    view.update({ ...shown(commit), approvals });
    for (const approval of approvals) {
      if (approval.answer?.verdict === 'unanswered') unanswered.push(approval);
      asker?.update(approval);
    }
  };
  store.on('commit', onCommit);
  const signals = stopOnSignal(app);

  let chatId: string;
  let failure: Error | undefined;
  try {
    chatId = await work.begin();
    if (work.elsewhere && !ranHere && !app.holds(chatId)) return work.elsewhere();
    await settleAll(app, chatId, signals.guard).catch((error) => {
      failure = error;
    });
  } finally {
    asker?.close();
    view.hide?.(); // Or the tree would be drawn over an error's message.
  }

  store.db.flush();
  const outcome = outcomeOf(app, { chatId, named: work.agent, unanswered, signalCode: signals.code(), failure });
  await view.end(outcome);
  store.off('commit', onCommit);
  if (outcome.result && !options.json) print(outcome.result);
  for (const line of outcome.advice) say(line);
  if (!failure && !signals.code()) await sweepIfDue(app);
  return outcome.code;
}
