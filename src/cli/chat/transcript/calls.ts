// How a tool call looks: a line that names it, and as much of its outcome as is worth a glance.
import { wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { patchLines } from '../../../protocol/changes.ts';
import { editInInput, editLines } from '../../../protocol/edits.ts';
import { describeCall, dotted, formatDuration, formatOutput, plural, readArguments } from '../../../protocol/format.ts';
import type { EntryOf, Report } from '../../../protocol/record.ts';
import { oneLine } from '../../output.ts';
import { describeState } from '../../text/agents.ts';
import { truncate, widest } from '../../text/columns.ts';
import { markOf } from '../../text/tree.ts';
import { asDisplayed, bold, dim, fitLine, paint, safeLines } from '../theme.ts';
import { describeCounts, type Folded, type Limits, more, renderDiff } from './diff.ts';

type Call = EntryOf<'call'>;
type Result = EntryOf<'result'>;

const SHOWN = { output: 4, reports: 8 };
const LONGEST_ERROR = 2000;
const DIFF_SHOWN: Limits = { lines: 30, stretch: 16, characters: { changed: 200, same: 40 } };
/** What these give is for the model, and its size says enough. */
const QUIET_TOOLS = /^(read|grep|glob|skill|web_fetch|web_search)$/;

function diffOf(call: Call, result: Result): string[] | undefined {
  if (result.diff) return patchLines(result.diff.patch);
  const edit = !result.error && !call.removed && editInInput(call, result);
  return edit ? editLines(edit) : undefined;
}

export function callLine(mark: string, { tool, input }: Call, width: number, facts = ''): string {
  const { verb, target } = describeCall(tool, input);
  const { path, command } = readArguments(input);
  const whole = [command, /^(read|write|edit)$/.test(tool) && path].find((value) => typeof value === 'string');
  const [name, suffix] = [oneLine(verb), facts && ` · ${facts}`];
  return `${mark} ${bold(name)} ${fitLine(whole ?? target, width - widest([name + suffix]) - 3)}${dim(suffix)}`;
}

export function renderReports(reports: Report[], width: number): string[] {
  // What went wrong must not be among those that are left out.
  const ordered = reports.toSorted((a, b) => Number(a.state === 'completed') - Number(b.state === 'completed'));
  const shown = reports.length > SHOWN.reports ? ordered.slice(0, SHOWN.reports) : reports;
  const lines = shown.flatMap((report) => {
    const { agent, state, detail, result } = report;
    const suffix = state === 'completed' ? '' : ` · ${describeState(report)}`;
    const title = fitLine(`${agent.nickname}: ${agent.name}`, width - suffix.length - 2);
    const said = fitLine((state !== 'completed' && detail) || result, width - 4);
    return [`${markOf(report, paint)} ${bold(title)}${dim(suffix)}`, ...(said ? [dim(`  │ ${said}`)] : [])];
  });
  return shown.length < reports.length
    ? [...lines, more(reports.length - shown.length, 'sub-agent', '/agents')]
    : lines;
}

export const outputLines = (result: Pick<Result, 'text' | 'ran' | 'reports'>): string[] =>
  safeLines(result.ran ? asDisplayed(result.text) : formatOutput(result));

const quoted = (lines: string[], width: number): string[] =>
  lines.map((line) => dim(`  │ ${truncate(line.replaceAll('\t', '  '), width - 4)}`.trimEnd()));

/** A command's last lines say how it went. Of anything else, the first say what it is. */
export function foldOutput({ text, ran, error }: Pick<Result, 'text' | 'ran' | 'error'>, width: number): Folded {
  const given = text.trim() ? outputLines({ text, ran }) : [];
  // An error is a sentence whose end, such as the user's reason for a denial, matters as much as its start.
  const isSentence = error && given.length <= SHOWN.output && text.length <= LONGEST_ERROR;
  const all = isSentence
    ? given.flatMap((line) => wrapTextWithAnsi(line.replaceAll('\t', '  '), Math.max(1, width - 4)))
    : given;
  const kept = all.length <= SHOWN.output + 1 ? all : ran ? all.slice(-SHOWN.output) : all.slice(0, SHOWN.output);
  const lines = quoted(kept, width);
  const rest = all.length > kept.length ? [more(all.length - kept.length, 'line')] : [];
  return {
    lines: ran ? [...rest, ...lines] : [...lines, ...rest],
    isFolded: rest.length > 0 || lines.some((line) => line.includes('…')),
  };
}

/** The last lines of a command that is still running. */
export const renderPrinting = (output: string, width: number): string[] =>
  output.trim() ? quoted(safeLines(asDisplayed(output)).slice(-SHOWN.output), width) : [];

const resultMark = ({ denied, error }: Result): string =>
  denied ? paint('yellow', '⊘') : error ? paint('red', '✗') : paint('green', '●');

/** With `isTold`, the user has just read its diff in a question, or why it was denied in a warning. */
export function renderCall(call: Call, result: Result, width: number, isTold = false): Folded {
  if (result.reports?.length) return { lines: renderReports(result.reports, width), isFolded: true };
  const diff = diffOf(call, result);
  // A last line in brackets tells the model how to read on.
  const lineCount = result.text
    .trimEnd()
    .replace(/\n\[.*\]$/, '')
    .split('\n').length;
  // One line of a search may say that it found nothing.
  const isQuiet = !result.error && QUIET_TOOLS.test(call.tool) && (lineCount > 1 || call.tool === 'read');
  const isJob = !result.error && result.ran?.exit === null && readArguments(call.input).background === true;
  const took = result.at - call.at;
  const facts = dotted(
    diff && (result.diff ? `+${result.diff.added} -${result.diff.removed}` : describeCounts(diff)),
    isQuiet && plural(lineCount, 'line'),
    isJob && 'in the background, /jobs',
    result.unfinished && 'moved to the background',
    Boolean(result.ran?.exit) && `exit ${result.ran?.exit}`,
    took >= 1000 && !result.denied && formatDuration(took),
  );
  const hidesAll = isQuiet || isJob || result.unfinished || (isTold && (diff || result.denied));
  const body = hidesAll
    ? { lines: [], isFolded: true }
    : diff
      ? renderDiff(diff, width, DIFF_SHOWN)
      : foldOutput(result, width);
  return { lines: [callLine(resultMark(result), call, width, facts), ...body.lines], isFolded: body.isFolded };
}

export function renderWholeCall(call: Call, result: Result, width: number): string[] {
  const diff = diffOf(call, result);
  const command = result.ran ? safeLines(result.ran.command).map((line) => dim(`$ ${line}`)) : [];
  const body = diff ? renderDiff(diff, width).lines : [...command, ...outputLines(result)];
  return [callLine(resultMark(result), call, width), ...body];
}
