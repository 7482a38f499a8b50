import type { Agent } from '../../protocol/agent.ts';
import { UserError } from '../../protocol/errors.ts';
import type { Run } from '../run/run.ts';
import { escaped } from '../wording.ts';

const NAMES_LISTED = 50;

export const describeChild = ({ nickname, name, state, reason }: Agent): string =>
  escaped(`${nickname}: ${name} (${state}${state === 'failed' || state === 'waiting' ? `, ${reason}` : ''})`);

/** One line for each child. Past `most`, the oldest finished ones are left out. */
export function listChildren(run: Run, most: number): string {
  const { supervisor } = run.session;
  const unread = new Set(run.inbox.map((mail) => mail.reports?.[0]?.agent.id));
  const children = supervisor.children(run.agent.id);
  const shown = children.filter(({ id }, index) => supervisor.runs.has(id) || index >= children.length - most);
  const lines = shown.map((child) => `${describeChild(child)}${unread.has(child.id) ? ', result unread' : ''}`);
  if (shown.length < children.length) lines.unshift(`(${children.length - shown.length} earlier ones have ended)`);
  return lines.join('\n');
}

/** The run's own child with this nickname or id. */
export function findChild(run: Run, name: string): Agent {
  const { supervisor, store, chat } = run.session;
  const found = supervisor.agent(store.agents.byNickname(chat.id, name.toLowerCase())?.id ?? name);
  if (found?.parentId === run.agent.id) return found;
  const names = supervisor.children(run.agent.id).map((child) => child.nickname);
  throw new UserError(`You have no sub-agent "${name}". Yours: ${names.slice(-NAMES_LISTED).join(', ') || 'none'}.`);
}

/** Counts `count` more starts against the chat's limits, or refuses them all. */
export function admit(run: Run, count: number, atOnce = count): void {
  checkRoom(run, count, atOnce);
  run.session.saveTurn({ starts: run.session.chat.turn.starts + count });
}

export function checkRoom({ session }: Run, count: number, atOnce: number): void {
  const settings = session.settings();
  const { starts } = session.chat.turn;
  const [total, parallel] = [settings.get('subagents.total'), settings.get('subagents.parallel')];
  if (starts + count > total) {
    throw new UserError(
      `Nothing started: this turn allows ${total} sub-agents, and ${Math.max(0, total - starts)} are left.`,
    );
  }
  const live = session.supervisor.runs.size - 1;
  if (settings.get('subagents.whenFull') === 'refuse' && live + atOnce > parallel) {
    throw new UserError(`Nothing started: at most ${parallel} sub-agents may be live at once, and ${live} are.`);
  }
}
