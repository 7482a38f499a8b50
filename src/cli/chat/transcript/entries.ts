// How the entries look that are neither a reply's text nor a call.
import type { Job } from '../../../protocol/chat.ts';
import { clip, dotted, formatDuration, formatFacts, plural } from '../../../protocol/format.ts';
import type { EntryOf, Mail, Rewind } from '../../../protocol/record.ts';
import { describePoint } from '../../../protocol/rewind.ts';
import { describeEnding } from '../../follow/outcome.ts';
import { markOf } from '../../text/tree.ts';
import { accent, dim, fitLine, hanging, paint } from '../theme.ts';
import { renderReports } from './calls.ts';

/** A longer message is folded, so that a pasted log does not bury the conversation. */
const MESSAGE = { lines: 20, characters: 4000 };

export const isLongMessage = ({ text, typed = text }: Mail): boolean =>
  typed.length > MESSAGE.characters || typed.split('\n').length > MESSAGE.lines;

export function renderMessage(mail: Mail, width: number): string[] {
  const { from, text, typed = text, attachments = [], reports = [], loaded = [], asker, brief } = mail;
  if (from === 'user' || from === 'parent') {
    const start = typed.slice(0, MESSAGE.characters).split('\n').slice(0, MESSAGE.lines).join('\n');
    return [
      ...hanging(from === 'user' ? accent('›') : dim('›'), start, width, from === 'user' ? 'bold' : undefined),
      ...(isLongMessage(mail) ? [dim(`  … ${plural(typed.split('\n').length, 'line')} in all (Ctrl-O)`)] : []),
      ...attachments.map(({ name }) => dim(`  + ${fitLine(name, width - 4)}`)),
    ];
  }
  const said = loaded.length > 0 ? `Loaded ${loaded.map(({ name }) => name).join(', ')}` : text;
  const line = asker ? `${asker.nickname} asks: ${text}` : said;
  return [...renderReports(reports, width), ...(line && !brief ? [dim(`· ${fitLine(line, width - 2)}`)] : [])];
}

export function renderNote({ text, warns, progress }: EntryOf<'note'>, width: number): string[] {
  if (progress?.mode !== 'research' || progress.phase !== 'report') {
    return warns ? hanging(paint('yellow', '!'), text, width, 'yellow') : hanging(dim('·'), text, width, 'dim');
  }
  return progress.sources.flatMap(({ target, cited }, index) =>
    cited ? hanging(' ', `[${index + 1}] ${target}`, width, 'dim') : [],
  );
}

export function renderEnding(ending: EntryOf<'ending'>, tookMs: number | undefined, width: number): string[] {
  const { state, facts } = ending;
  const mark = markOf(ending, paint);
  if (state !== 'completed') {
    const what = state === 'stopped' ? ['Stopped.', ending.detail] : [describeEnding(ending)];
    const text = [...what, 'Write a message, or /continue.'].filter(Boolean).join(' ');
    return hanging(mark, text, width, state === 'failed' ? 'red' : 'dim');
  }
  const took = tookMs === undefined ? '' : ` in ${formatDuration(tookMs)}`;
  return hanging(mark, dotted(`Done${took}`, facts.toolCalls > 0 && formatFacts(facts, true)), width, 'dim');
}

export function renderExit({ command, exit, log }: Job, width: number): string[] {
  const text = `The background command \`${clip(command, 80)}\` exited with code ${exit}.`;
  return exit
    ? hanging(paint('yellow', '!'), `${text} Its output is in ${log}`, width, 'yellow')
    : hanging(dim('·'), text, width, 'dim');
}

export function renderRewind(action: Rewind): string[] {
  const what = action.undoes ? 'Undid the rewind' : action.only ? `Rewound the ${action.only}` : 'Rewound';
  const files = action.files.length > 0 && `${plural(action.files.length, 'file')} changed`;
  return [paint('yellow', dotted(`↺ ${what} to before ${describePoint(action)}`, files))];
}
