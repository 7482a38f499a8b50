// The lines around the message box that say how things stand.
import { MODE_NAMES } from '../../protocol/access.ts';
import { isLive } from '../../protocol/agent.ts';
import { contextPercent } from '../../protocol/context.ts';
import { dotted, formatCost, formatDuration, formatTokens, plural } from '../../protocol/format.ts';
import { oneLine } from '../output.ts';
import { describeState, totalUsage } from '../text/agents.ts';
import { widest } from '../text/columns.ts';
import type { Conversation } from './conversation.ts';
import { dim, fitLine, paint, spinner } from './theme.ts';

/** A shorter call is whole before its size could be read. */
const LONG_CALL = 500;

/** What the followed agent is doing, while it is at work. `written` is the size of a call that is not whole yet. */
export function renderActivity(
  { followed }: Conversation,
  beganAt: number | undefined,
  written: number,
  width: number,
): string[] {
  if (!followed || !isLive(followed.state)) return [];
  const { state, reason, detail, until, parentId, hasUnlisted, doing } = followed;
  const waits = reason === 'children' && !hasUnlisted ? 'Waiting for sub-agents' : (detail ?? describeState(followed));
  const works = written >= LONG_CALL ? `Writing a call, ${formatTokens(written)} characters` : (doing ?? 'Working');
  const line = dotted(
    state === 'running' || (state === 'queued' && !parentId && !detail) ? works : waits,
    until
      ? `${formatDuration(Math.max(0, until - Date.now()))} left`
      : beganAt !== undefined && `${formatDuration(Math.max(0, Date.now() - beganAt)).replace(/\.\d/, '')}`,
    !parentId && (reason === 'children' ? 'Ctrl-C stops them' : 'Esc interrupts'),
  );
  return [`${spinner()} ${dim(fitLine(line, width - 2))}`];
}

/** Model, access and spending. What does not fit is left out from the end. */
export function renderStatus(conversation: Conversation, width: number): string {
  const { followed, settings, agents, jobs } = conversation;
  const [permissions, mode, role] = [settings.get('permissions'), settings.get('mode'), settings.get('role')];
  const model = followed?.model ?? settings.get('model') ?? conversation.defaultModel;
  const effort = followed ? followed.effort : settings.get('thinking');
  const facts = [
    MODE_NAMES[permissions],
    role && `as ${oneLine(role)}`,
    mode !== 'chat' && `${mode} mode`,
    model && oneLine(model.slice(model.indexOf('/') + 1)) + (effort && effort !== 'off' ? ` (${effort})` : ''),
    jobs.size > 0 && plural(jobs.size, 'job'),
    followed?.contextTokens && `${contextPercent(followed)}% context`,
    followed && formatCost(totalUsage([...agents.values()])),
  ].filter((fact) => typeof fact === 'string');
  while (facts.length > 1 && widest([dotted(...facts)]) > width - 2) facts.pop();
  const [access = '', ...rest] = facts;
  return `  ${paint(permissions === 'full' ? 'red' : 'dim', access)}${dim(rest.map((fact) => ` · ${fact}`).join(''))}`;
}

/** For the terminal's tab. */
export function describeTitle({ chat, approvals, isWorking, folder }: Conversation): string {
  const state = approvals.size > 0 ? '◆ Needs you: ' : isWorking ? '● ' : '';
  return `${state}${chat?.title ?? folder.split('/').at(-1)} · Coppice`;
}
