import type { Agent } from '../../../protocol/agent.ts';
import { type Bisection, describeTrial } from '../../../protocol/bisect.ts';
import { UserError } from '../../../protocol/errors.ts';
import { framed } from '../input/dialogs.ts';
import { dim, hanging, safeLines } from '../theme.ts';
import { renderFile } from '../transcript/diff.ts';
import type { Ui } from '../ui.ts';

const OUTPUT_LINES = 8;

/** Shows the trials as they end. Closing the dialog stops the search. */
async function search(ui: Ui, agent: Agent, check: string): Promise<Bisection | undefined> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const trials: string[] = [];
  const searching = ui.app.bisect(
    agent.id,
    { check },
    {
      signal,
      onTrial(trial) {
        trials.push(describeTrial(trial));
        ui.screen.redraw();
      },
    },
  );
  const isOver = await ui.ask<true>((done) => {
    const close = () => signal.aborted || done(true);
    searching.then(close, close);
    return {
      render: (width) =>
        framed('Running the check on earlier steps, in a private checkout', trials, 'Esc stops', width),
      handleKey() {},
    };
  });
  if (!isOver) stopping.abort();
  return isOver && searching;
}

export async function bisect(ui: Ui, check: string): Promise<void> {
  if (!check) throw new UserError('Give the command that fails now, as in: /bisect npm test');
  const { conversation, screen } = ui;
  conversation.started();
  const found = await search(ui, conversation.followed as Agent, check);
  if (!found) return ui.note('The search was stopped.');
  const { summary, details, output } = found;
  ui.note(summary);
  if (details?.reasoning) screen.print(hanging(' ', `“${details.reasoning}”`, screen.width, 'italic'));
  for (const file of details?.files ?? []) screen.print(renderFile(file, screen.width));
  if (output)
    screen.print(
      safeLines(output.trimEnd())
        .slice(-OUTPUT_LINES)
        .map((line) => dim(`  │ ${line}`)),
    );
  if (details) ui.note(`/rewind step ${details.step} goes back to just before it.`);
}
