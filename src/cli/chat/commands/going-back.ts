import type { Agent } from '../../../protocol/agent.ts';
import { UserError } from '../../../protocol/errors.ts';
import { clip, plural } from '../../../protocol/format.ts';
import type { RewindOptions, RewindOutcome, RewindPoint, StepSummary, TurnSummary } from '../../../protocol/rewind.ts';
import { describeRewind } from '../../text/rewind.ts';
import { type Choice, confirmation, picker } from '../input/dialogs.ts';
import { renderFile } from '../transcript/diff.ts';
import type { Ui } from '../ui.ts';

const SCOPES: Choice<RewindOptions>[] = [
  { value: {}, label: 'The conversation and the files' },
  { value: { only: 'conversation' }, label: 'Only the conversation' },
  { value: { only: 'files' }, label: 'Only the files' },
];

function followed({ conversation }: Ui): Agent {
  conversation.started();
  return conversation.followed as Agent;
}

function parsePoint(typed: string): RewindPoint {
  const [, unit = 'turn', number] = /^(turn|step)?\s*([1-9]\d*)$/.exec(typed) ?? [];
  if (!number) throw new UserError('Give a turn, a step or nothing, as in: /rewind 2, /rewind step 7 or /rewind undo');
  return { [unit]: Number(number) };
}

/** A chat goes back by turns, and a sub-agent, which mostly has only one, by steps. */
async function pickPoint(ui: Ui, agent: Agent): Promise<RewindPoint | undefined> {
  const { turns, steps } = await ui.app.history(agent.id);
  const points: (StepSummary | TurnSummary)[] = agent.parentId ? steps : turns;
  const choices = points.toReversed().map((each): Choice<RewindPoint> => {
    const hint = each.files.length > 0 ? plural(each.files.length, 'file') : '';
    return 'step' in each
      ? { value: { step: each.step }, label: `${each.step}. ${clip(each.calls.join('; ') || each.text, 100)}`, hint }
      : { value: { turn: each.turn }, label: `${each.turn}. ${clip(each.text, 100)}`, hint };
  });
  if (choices.length === 0) throw new UserError('There is nothing to go back to.');
  return ui.ask(picker('Rewind to just before', choices));
}

/** Prints what would happen. Ctrl-O then shows the diff. */
function preview(ui: Ui, outcome: RewindOutcome, agent: Agent): void {
  // A chat may have been renamed since its agent was named.
  const name = agent.parentId ? agent.name : ui.conversation.started().title;
  ui.note(describeRewind(outcome, { ...agent, name }).join('\n'));
  if (outcome.files.length > 0) ui.folds.add(() => outcome.files.flatMap((file) => renderFile(file, ui.screen.width)));
}

/** The transcript tells of a rewind that went through. */
function checkDone(ui: Ui, outcome: RewindOutcome, agent: Agent): void {
  if (!outcome.done) throw new UserError(describeRewind(outcome, agent).join('\n'));
  ui.conversation.refresh();
}

const confirm = (ui: Ui, title: string): Promise<boolean | undefined> =>
  ui.ask(
    confirmation(title, [
      { value: true, label: 'Go ahead' },
      { value: false, label: 'Cancel' },
    ]),
  );

async function undo(ui: Ui, agent: Agent): Promise<void> {
  const planned = await ui.app.undoRewind(agent.chatId, { dryRun: true });
  preview(ui, planned, ui.conversation.agents.get(planned.agent) ?? agent);
  if (planned.conflicts.length > 0 || !(await confirm(ui, 'Undo the rewind?'))) return;
  checkDone(ui, await ui.app.undoRewind(agent.chatId), agent);
}

export async function rewind(ui: Ui, typed: string): Promise<void> {
  const agent = followed(ui);
  if (typed === 'undo') return undo(ui, agent);
  const point = typed ? parsePoint(typed) : await pickPoint(ui, agent);
  if (!point) return;
  const planned = await ui.app.rewind(agent.id, { ...point, dryRun: true });
  preview(ui, planned, agent);
  const scopes = SCOPES.filter(({ value }) => planned.conflicts.length === 0 || value.only === 'conversation');
  const scope = await ui.ask(picker('What goes back?', scopes));
  if (!scope) return ui.note('Nothing was changed.');
  const outcome = await ui.app.rewind(agent.id, { ...point, ...scope });
  checkDone(ui, outcome, agent);
  if (point.turn && outcome.message && scope.only !== 'files') ui.message.restore(outcome.message);
}

export async function retry(ui: Ui, text: string): Promise<void> {
  const agent = followed(ui);
  const turn = (await ui.app.history(agent.id)).turns.at(-1)?.turn;
  if (!turn) throw new UserError('There is no turn to do again.');
  const planned = await ui.app.rewind(agent.id, { turn, dryRun: true });
  if (planned.files.length + planned.warnings.length + planned.conflicts.length > 0) {
    preview(ui, planned, agent);
    if (planned.conflicts.length > 0 || !(await confirm(ui, 'Do the turn again?'))) return;
  }
  checkDone(ui, await ui.app.retry(agent.id, { turn, text: text || undefined }), agent);
}
