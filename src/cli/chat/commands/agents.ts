import { type Agent, isLive } from '../../../protocol/agent.ts';
import { type ChangeOutcome, canKeepBoth } from '../../../protocol/changes.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip, describeMergeState, plural } from '../../../protocol/format.ts';
import { failedSteps, retryCommands } from '../../../protocol/workflow-progress.ts';
import { agentLabel } from '../../text/agents.ts';
import { confirmation, picker } from '../input/dialogs.ts';
import { renderFile } from '../transcript/diff.ts';
import { type TreeAction, treePicker } from '../tree.ts';
import type { Ui } from '../ui.ts';

/** By its nickname or id. With neither, the one that is followed. */
function agentNamed({ conversation }: Ui, typed: string): Agent {
  conversation.started();
  const name = typed.replace(/^@/, '').toLowerCase();
  const isNamed = ({ id, nickname }: Agent): boolean => id.toLowerCase() === name || nickname.toLowerCase() === name;
  const agent = typed ? [...conversation.agents.values()].find(isNamed) : conversation.followed;
  if (!agent) throw new UserError(`This chat has no agent "${clip(typed, 40)}". /agents lists them.`);
  return agent;
}

const label = (agent: Agent): string => (agent.parentId ? agentLabel(agent) : 'The chat');

export async function stop(ui: Ui, name: string): Promise<void> {
  const agent = agentNamed(ui, name);
  if (!isLive(agent.state)) throw new UserError(`${label(agent)} is not at work.`);
  await ui.conversation.command({ type: 'stop', agent: agent.id });
}

/** Lets an agent go on that has failed or was stopped. For a workflow that has failed agents, it retries them all. */
export async function retry(ui: Ui, name: string): Promise<void> {
  const { conversation } = ui;
  const agent = agentNamed(ui, name);
  const failed = agent.phases ? failedSteps(agent, conversation.agents.values()) : [];
  const askedAt = Date.now();
  if (failed.length === 0) await conversation.command({ type: 'resume', agent: agent.id });
  else for (const command of retryCommands(agent, failed)) await conversation.command(command);
  // No message opens this run, so its record does not say when it began.
  const { followed } = conversation;
  if (followed && isLive(followed.state)) ui.transcript.beganAt ??= askedAt;
}

export async function diff(ui: Ui, name: string): Promise<void> {
  const agent = agentNamed(ui, name);
  const changes = await ui.app.changes(agent.id);
  for (const file of changes.files) ui.screen.print(renderFile(file, ui.screen.width));
  const standing = describeMergeState(changes);
  const others = changes.unattributed.map(({ path }) => path).join(', ');
  ui.note(`${label(agent)} changed ${plural(changes.files.length, 'file')}${standing ? `: ${standing}` : ''}.`);
  if (others) ui.note(`Changed by someone while its commands ran: ${others}`);
}

const describeConflicts = ({ conflicts }: ChangeOutcome, { nickname }: Agent): string =>
  [
    `Nothing was changed: ${plural(conflicts.length, 'conflict')}.`,
    ...conflicts.map(({ path, reason }) => `${path}: ${reason}`),
    `Ask the agent to merge ${nickname} and resolve this, or see the work with /diff ${nickname}.`,
  ].join('\n');

async function unmerged({ app }: Ui, chatId: string, agents: Agent[]): Promise<Agent[]> {
  const standings = await app.merges(chatId);
  return agents.filter(({ id }) => standings[id] === 'not merged');
}

/** With no name, it is the followed agent if that has a checkout, and else one whose work waits. */
async function agentToMerge(ui: Ui, name: string): Promise<Agent | undefined> {
  const agent = agentNamed(ui, name);
  if (name || agent.checkout) return agent;
  const waiting = await unmerged(ui, agent.chatId, [...ui.conversation.agents.values()]);
  if (waiting.length === 0) throw new UserError('No work waits in a private checkout.');
  if (waiting.length === 1) return waiting[0];
  return ui.ask(
    picker(
      'Whose work?',
      waiting.map((value) => ({ value, label: agentLabel(value) })),
    ),
  );
}

export async function merge(ui: Ui, name: string): Promise<void> {
  const agent = await agentToMerge(ui, name);
  if (!agent) return;
  const { files, checkout, canMerge, commit } = await ui.app.changes(agent.id);
  if (!checkout) throw new UserError(`${label(agent)} has no private checkout, so its changes are in place already.`);
  if (!canMerge) throw new UserError(`${label(agent)} has nothing left to merge.`);
  const confirm = (title: string, yes: string, hint?: string) =>
    ui.ask(
      confirmation(title, [
        { value: true, label: yes, hint },
        { value: false, label: 'Cancel' },
      ]),
    );
  const paths = files.map(({ path }) => path).join(', ');
  if (!(await confirm(`Merge the work of ${agentLabel(agent)}?`, `Merge ${plural(files.length, 'file')}`, paths)))
    return;
  let outcome = await ui.app.merge(agent.id, commit);
  if (canKeepBoth(outcome.conflicts) && (await confirm('Both have added lines at the same place', 'Keep both'))) {
    outcome = await ui.app.merge(agent.id, commit, { keepBoth: true });
  }
  if (outcome.conflicts.length > 0) throw new UserError(describeConflicts(outcome, agent));
  ui.note(`Merged the work of ${agentLabel(agent)}: ${outcome.changed.join(', ') || 'no file changed'}.`);
}

/** Names the isolated work that a turn has left out of the user's files. */
export async function sayUnmerged(ui: Ui, since: number): Promise<void> {
  const { chat, agents } = ui.conversation;
  const isolated = [...agents.values()].filter(({ checkout, endedAt = 0 }) => checkout && endedAt >= since);
  if (!chat || isolated.length === 0) return;
  const names = (await unmerged(ui, chat.id, isolated)).map(({ nickname }) => nickname);
  if (names.length > 0)
    ui.note(
      `Not merged: the work of ${clip(names.join(', '), 200)}. /diff NAME shows it, and /merge NAME brings it in.`,
    );
}

const read = (ui: Ui, name: string): void => ui.follow(agentNamed(ui, name));

const ACTIONS: Record<TreeAction, (ui: Ui, name: string) => unknown> = { read, stop, retry, diff, merge };

export async function agents(ui: Ui, name: string): Promise<void> {
  if (name) return read(ui, name);
  if (ui.conversation.agents.size < 2) return ui.note('This chat has no sub-agents yet.');
  const act = (action: TreeAction, { id }: Agent): void => ui.attempt(() => ACTIONS[action](ui, id));
  // The list must take keys at once, and finding out what is merged asks git.
  const standings = {};
  ui.attempt(async () => Object.assign(standings, await ui.app.merges(ui.conversation.started().id)));
  await ui.ask(treePicker(ui.conversation, standings, act, (data) => ui.message.handleKey(data)));
}
