import type { Job } from '../../../protocol/chat.ts';
import { clip, dotted, formatDuration } from '../../../protocol/format.ts';
import { forwardPort, listeningPorts } from '../../../tools/network/ports.ts';
import type { ProcessMark } from '../../../tools/workspace.ts';
import { openBrowser } from '../../browser.ts';
import { picker } from '../input/dialogs.ts';
import { safeLines } from '../theme.ts';
import type { Ui } from '../ui.ts';

const LOG_BYTES = 8000;

async function openPort(ui: Ui, mark: ProcessMark, port: number): Promise<void> {
  const { url, close } = await forwardPort(mark, port);
  ui.onLeave(close);
  ui.note(`Port ${port} is open at ${url}`);
  openBrowser(url);
}

async function printLog(ui: Ui, { log }: Job): Promise<void> {
  const { text, size } = await ui.app.views.jobLog(log, LOG_BYTES);
  const wholeLines = size > LOG_BYTES ? text.replace(/^.*/, '') : text;
  ui.screen.print(safeLines(wholeLines.trim() || 'It has printed nothing.'));
}

export async function jobs(ui: Ui): Promise<void> {
  const { app, conversation } = ui;
  const choices = [...conversation.jobs.values()].map((job) => {
    const owner = conversation.agents.get(job.agentId);
    const hint = dotted(Boolean(owner?.parentId) && owner?.nickname, formatDuration(Date.now() - job.startedAt));
    return { value: job, label: clip(job.command, 100), hint };
  });
  if (choices.length === 0) return ui.note('No command is running in the background.');
  const job = choices.length === 1 ? choices[0]?.value : await ui.ask(picker('Background commands', choices));
  if (!job) return;
  const mark = app.store.processes.running(job.chatId).find(({ id }) => id === job.id)?.mark;
  const ports = mark
    ? (await listeningPorts(mark)).map((port) => ({
        value: () => openPort(ui, mark, port),
        label: `Open port ${port}`,
      }))
    : [];
  const action = await ui.ask(
    picker(clip(job.command, 200), [
      ...ports,
      { value: () => printLog(ui, job), label: 'Show its output' },
      { value: () => conversation.command({ type: 'end_job', job: job.id }), label: 'End it' },
    ]),
  );
  await action?.();
}
