import { homedir } from 'node:os';
import { isatty } from 'node:tty';
import { version } from '../../../package.json';
import type { App } from '../../app/types.ts';
import { compareMessage } from '../../protocol/compare.ts';
import { errorMessage, UserError } from '../../protocol/errors.ts';
import { ChatScreen } from '../chat/chat-screen.ts';
import { findBuiltIn } from '../chat/commands/index.ts';
import { bold, dim, fitLine } from '../chat/theme.ts';
import { type ChatFlags, chatSettings, checkNames, checkRounds, settleTrust, withRules } from '../chat-flags.ts';
import { type CompareFlags, compareFromFlags } from '../compare-flags.ts';
import { findResumed } from '../find.ts';
import { forceExit } from '../follow/stop-on-signal.ts';
import { commandLine } from '../invocation.ts';
import { EXIT, say } from '../output.ts';
import { forkInRole, isNewRole } from '../resume-in-role.ts';
import { onSignal } from '../signals.ts';
import { sweepIfDue } from '../sweep-if-due.ts';
import { withApp } from '../with-app.ts';

interface ChatOptions extends ChatFlags, CompareFlags {
  resume?: string | true;
  attach?: string[];
}

export async function chat(folder: string, words: string[], options: ChatOptions): Promise<number> {
  if (!isatty(0) || !isatty(1) || process.env.TERM === 'dumb') {
    throw new UserError(`A chat needs a terminal. In a script or a pipe, use: ${commandLine('run', 'your task')}`);
  }
  const settings = await chatSettings(folder, options);
  if (options.resume === undefined) checkRounds(options, settings);
  const compare = compareFromFlags(options);
  let tell = say;
  const onError = (error: unknown, about: string): void => tell(`${about}: ${errorMessage(error)}`);
  // One lost promise must not end a day's work.
  process.on('unhandledRejection', (error) => onError(error, 'Unexpected error'));

  return withApp({ attended: true, showsProcesses: true, onError }, async (app) => {
    const found = options.resume === undefined ? undefined : findResumed(app.store, folder, options.resume, words);
    const place = found?.chat.folder ?? folder;
    await settleTrust(app, place, options, true);
    await checkNames(app, place, settings, found?.chat.settings);
    const resumed = found && isNewRole(app, found, settings.role) ? await forkInRole(app, found, settings.role) : found;
    if (resumed && Object.keys(settings).length > 0) {
      await app.command(resumed.chat.id, { type: 'configure', set: withRules(resumed.chat.settings, settings) });
    }
    const ui = new ChatScreen(app, place, settings);
    for (const label of options.attach ?? []) {
      const [id = ''] = (await (await import('../attach.ts')).attachFiles(app, place, [label])) ?? [];
      ui.composer.outbox.enclosures.push({ label, store: async () => id });
    }
    const exit = leaveOnSignal(app, ui);
    tell = (line) => ui.note(line);
    const shown = place.startsWith(`${homedir()}/`) ? place.replace(homedir(), '~') : place;
    ui.screen.print([`${bold('Coppice')} ${dim(`${version} · ${fitLine(shown, ui.screen.width - 20)}`)}`]);
    await ui.run(async () => {
      const text = (found?.words ?? words).join(' ').trim();
      if (resumed) {
        ui.open(resumed.chat.id);
        ui.follow(resumed.agent);
      } else if (!(await hasModel(ui))) {
        ui.message.restore(text);
        return findBuiltIn('connect')?.run(ui, '');
      }
      if (text) ui.submit(compare ? compareMessage(compare, text) : text);
      else if (compare) ui.message.restore(`${compareMessage(compare)} `);
    });
    tell = say;
    if (ui.conversation.chat) say(`To go on: ${commandLine('chat', '--resume', ui.conversation.chat.id)}`);
    if (!exit.code) await sweepIfDue(app);
    return exit.code ?? EXIT.ok;
  });
}

/** A model that is named and cannot be used is an error to show. With none named, it is the first use. */
async function hasModel(ui: ChatScreen): Promise<boolean> {
  const { settings } = ui.conversation;
  try {
    await ui.conversation.findDefaultModel();
    return true;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const isFirstUse =
      !settings.get('model') &&
      !ui.app.models.providers(settings).some(({ connected, engine }) => connected && !engine);
    ui.note(isFirstUse ? 'No model provider is connected yet.' : error.message);
    return false;
  }
}

function leaveOnSignal(app: App, ui: ChatScreen): { code?: number } {
  const exit: { code?: number } = {};
  const leave = (code: number): void => {
    exit.code = code;
    ui.leave();
  };
  // Ctrl-C or Ctrl-\ in a program that has been lent the terminal is meant for that program.
  const isForAnother = (signal: string): boolean => ['SIGINT', 'SIGQUIT'].includes(signal) && ui.screen.isLent;
  onSignal(leave, (code) => forceExit(app, [...ui.conversation.opened], code), isForAnother);
  process.stdin.on('error', () => ui.leave()).on('end', () => ui.leave());
  return exit;
}
