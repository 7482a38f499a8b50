import { wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { giveTrust, readSetup } from '../../../app/trust.ts';
import { awaitingTrust, TRUST_MEANS } from '../../../protocol/setup.ts';
import { listGrants } from '../../text/setup.ts';
import { listSetup } from '../../text/setup-list.ts';
import { confirmation } from '../input/dialogs.ts';
import { hanging, paint, paintedWidth } from '../theme.ts';
import type { Ui } from '../ui.ts';

const HANG = ' '.repeat(6);

function wrapped(line: string, width: number): string[] {
  if (paintedWidth(line) <= width) return [line];
  return wrapTextWithAnsi(line, Math.max(1, width - HANG.length)).map((row, index) => (index ? HANG + row : row));
}

/** Lists the set-up, and asks about whatever has come to wait for trust since the chat began. */
export async function setup(ui: Ui): Promise<void> {
  const { app, screen } = ui;
  const { folder } = ui.conversation;
  screen.print(listSetup(await app.survey(folder), folder, paint).flatMap((line) => wrapped(line, screen.width)));
  const { items, version } = await readSetup(app, folder, { forTrust: true });
  const waiting = awaitingTrust(items);
  if (waiting.length === 0) return;
  screen.print([
    `${paint('yellow', '◆')} ${paint('bold', 'These wait for your trust')}`,
    ...listGrants(waiting, folder),
    ...hanging(' ', TRUST_MEANS, screen.width, 'dim'),
  ]);
  // A stray Enter must not trust a folder.
  const choices = [
    { value: false, label: 'Not now' },
    { value: true, label: 'Trust them' },
  ];
  if (!(await ui.ask(confirmation('Trust them?', choices)))) return;
  await giveTrust(app, folder, version);
  ui.note('They are trusted, and apply from your next message.');
}
