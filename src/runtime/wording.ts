import { clip, plural } from '../protocol/format.ts';
import type { EntryOf, Facts, Report } from '../protocol/record.ts';

/** How results and the runtime's notices are set before a model. */

const FILES_NAMED = 20;
const RESERVED_TAG = /<(?=\s*(?:\/\s*)?(?:result|question|coppice|system|user|human|assistant|function_|tool_|\|))/gi;

const BYTES_PER_TOKEN = 3.5;

/** An estimate that errs on the large side. */
export const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

/** Keeps text from closing its wrapper or posing as another speaker. Code, such as `a < b`, passes unchanged. */
export const escaped = (text: string): string => text.replace(RESERVED_TAG, '&lt;');

const attribute = (name: string, value: string | undefined): string =>
  value ? ` ${name}="${clip(value, 2000).replaceAll('"', '&quot;').replaceAll('<', '&lt;')}"` : '';

export const fromRuntime = (text: string): string => `<coppice>${escaped(text)}</coppice>`;

const wordQuestion = (nickname: string, text: string): string =>
  `<question${attribute('agent', nickname)} note="It waits. Answer now with message_agent.">\n${escaped(text)}\n</question>`;

/** At most `chars` of the text, with its size and where the rest is. It ends with a whole line, if that loses little. */
export function excerpt(text: string, chars: number, handle: string): string {
  if (text.length <= chars) return text;
  const lineEnd = text.lastIndexOf('\n', chars);
  const end = lineEnd > chars * 0.9 ? lineEnd : chars;
  return `${text.slice(0, end).toWellFormed()}\n[${end} of ${text.length} characters; ${handle}]`;
}

const named = (paths: string[]): string =>
  `${paths.slice(0, FILES_NAMED).join(', ')}${paths.length > FILES_NAMED ? ', …' : ''}`;

/** A checkout's list of files is complete. In a shared folder, what a command changed can only be guessed. */
function changedByCommands({ commands, checkout, unattributed }: Facts): string {
  if (commands === 0 || checkout) return '';
  const guess = unattributed ? ` (changed meanwhile: ${named(unattributed.map(({ path }) => path))})` : '';
  return `, besides any that commands changed${guess}`;
}

function observed(facts: Facts): string {
  const { toolCalls, filesChanged, commands, checkPassed } = facts;
  const names = filesChanged.length > 0 ? ` (${named(filesChanged)})` : '';
  const files = `${plural(filesChanged.length, 'file')} changed${names}${changedByCommands(facts)}`;
  return `${checkPassed ? 'its check passed, ' : ''}${plural(toolCalls, 'tool call')}, ${plural(commands, 'command')}, ${files}`;
}

function advice({ state, reason, detail, facts }: Report): string {
  const notes = [detail, ...facts.steered.map((text) => `The user told it: ${text}`)];
  if (facts.checkout && facts.filesChanged.length > 0) {
    const { ref, base } = facts.checkout;
    notes.push(
      `Its work is not in your files: it is saved as ${ref}, from ${base.slice(0, 10)}. merge_agent brings it in.`,
    );
  }
  if (facts.artifacts) notes.push(`The user sees its charts and tables (${facts.artifacts.length}) in your reply.`);
  if (reason === 'user') notes.push('The user stopped it; do not restart it unasked.');
  else if (reason === 'declined' || reason === 'unanswered') notes.push('Do this part yourself.');
  else if (reason === 'out_of_funds') {
    notes.push('Tell the user what finished and what remains, and ask before you try another provider.');
  } else if (state === 'failed' || state === 'stopped') notes.push('message_agent resumes it.');
  return notes.filter(Boolean).join(' ');
}

export function wordReport(report: Report, chars = Infinity): string {
  const { agent, state, reason, result, facts } = report;
  const head = [
    attribute('agent', agent.nickname),
    attribute('task', agent.name),
    attribute('state', state),
    attribute('reason', state === 'failed' ? reason : undefined),
    attribute('partial', state !== 'completed' && result ? 'true' : undefined),
    attribute('saw', state === 'not_started' ? undefined : observed(facts)),
    attribute('note', advice(report)),
  ];
  return `<result${head.join('')}>\n${escaped(excerpt(result, chars, 'read_agent has all'))}\n</result>`;
}

/** A result or a message, with each text in it cut to `chars`. `handle` says where its own text is whole. */
export function wordEntry(entry: EntryOf<'result' | 'message'>, chars = Infinity, handle = ''): string {
  const own = excerpt(entry.text, chars, handle);
  if (entry.kind === 'message' && entry.from === 'runtime') return fromRuntime(own);
  if (entry.kind === 'message' && entry.asker) return wordQuestion(entry.asker.nickname, own);
  if (!entry.reports) return own;
  return [...entry.reports.map((report) => wordReport(report, chars)), own].filter(Boolean).join('\n');
}
