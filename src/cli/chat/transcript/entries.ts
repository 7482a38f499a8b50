// How the entries look that are neither a reply's text nor a call.
import type { FailReason } from '../../../protocol/agent.ts';
import type { Job } from '../../../protocol/chat.ts';
import { clip, describeLoaded, dotted, formatDuration, formatFacts, plural } from '../../../protocol/format.ts';
import { listCited, reportSources } from '../../../protocol/modes.ts';
import type { EntryOf, Mail, Rewind } from '../../../protocol/record.ts';
import { describePoint } from '../../../protocol/rewind.ts';
import { describeEnding } from '../../follow/outcome.ts';
import { markOf } from '../../text/tree.ts';
import { accent, dim, fitLine, hanging, paint } from '../theme.ts';
import { renderReports } from './calls.ts';

/** A longer message is folded, so that a pasted log does not bury the conversation. */
const MESSAGE = { lines: 20, characters: 4000 };

/** Why a reply is followed by another. */
const SENT_BACK: Partial<Record<FailReason, string>> = {
  schema: 'Sent back, since it does not match the schema',
  check: 'Sent back, since it failed a check',
  no_result: 'Sent back, since it lacks a result',
};

/** The runtime's own words are for the model. What concerns the user has a note of its own, or is told here. */
function describeNotice(mail: Mail): string | undefined {
  const { from, text, asker, about, closing } = mail;
  if (from !== 'runtime') return asker ? `${asker.nickname} asks: ${text}` : text;
  return describeLoaded(mail) ?? (closing ? `Asked to sum up. ${closing}` : about && SENT_BACK[about]);
}

export const isLongMessage = ({ text, typed = text }: Mail): boolean =>
  typed.length > MESSAGE.characters || typed.split('\n').length > MESSAGE.lines;

export function renderMessage(mail: Mail, width: number): string[] {
  const { from, text, typed = text, attachments = [], reports = [], brief } = mail;
  if (from === 'user' || from === 'parent') {
    const start = typed.slice(0, MESSAGE.characters).split('\n').slice(0, MESSAGE.lines).join('\n');
    return [
      ...hanging(from === 'user' ? accent('›') : dim('›'), start, width, from === 'user' ? 'bold' : undefined),
      ...(isLongMessage(mail) ? [dim(`  … ${plural(typed.split('\n').length, 'line')} in all (Ctrl-O)`)] : []),
      ...attachments.map(({ name }) => dim(`  + ${fitLine(name, width - 4)}`)),
    ];
  }
  const line = describeNotice(mail);
  return [...renderReports(reports, width), ...(line && !brief ? [dim(`· ${fitLine(line, width - 2)}`)] : [])];
}

export function renderNote({ text, warns, progress }: EntryOf<'note'>, width: number): string[] {
  const sources = reportSources(progress);
  if (sources) return listCited(sources).flatMap((line) => hanging(' ', line, width, 'dim'));
  return warns ? hanging(paint('yellow', '!'), text, width, 'yellow') : hanging(dim('·'), text, width, 'dim');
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
  return hanging(mark, dotted(`Done${took}`, formatFacts(facts, true)), width, 'dim');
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
