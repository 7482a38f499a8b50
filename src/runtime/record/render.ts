// How results and the runtime's notices are set before a model. The record holds each text exactly; tags are added,
// and escaped, only here.
import { clip, plural } from '../../protocol/format.ts';
import type { EntryOf, Report } from '../../protocol/record.ts';

const FILES_NAMED = 20;
const BYTES_PER_TOKEN = 3.5;

/** Coppice's three tags as whole words in lower case. A closing tag, or its own voice, counts however it is spaced. */
const OWN_TAG = /<(?=(?:coppice|result|question)(?:[\s>/]|$)|\s*\/\s*(?:coppice|result|question)\s*>|\s+coppice\s*>)/g;
/** Of those, the ones that would pass for Coppice's outside any wrapper. A file's own `<result name="a">` is none. */
const IMPERSONATION =
  /<(?=coppice(?:[\s>]|$)|\s*(?:\/\s*)?coppice\s*>|(?:result|question)\s+(?:agent|task|state|saw|note)=)/g;
const ESCAPED_NOTE = '[Above, &lt; stands for < where the text looked like a tag of the runtime.]';

/** An estimate that errs on the large side. */
export const estimateTextTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

/** Keeps text that goes inside one of Coppice's tags from closing it or opening another. Code passes unchanged. */
export const escapeTags = (text: string): string => text.replace(OWN_TAG, '&lt;');

/** Keeps text that stands alone, such as a tool's output, from speaking as the runtime. */
export function escapeImpersonation(text: string): string {
  const escaped = text.replace(IMPERSONATION, '&lt;');
  // A model that went on to edit the text would otherwise look for what is not in the file.
  return escaped === text ? text : `${escaped}\n${ESCAPED_NOTE}`;
}

export const fromRuntime = (text: string): string => `<coppice>${escapeTags(text)}</coppice>`;

const attribute = (name: string, value: string | undefined): string =>
  value ? ` ${name}="${clip(value, 2000).replaceAll('"', '&quot;').replaceAll('<', '&lt;')}"` : '';

const renderQuestion = (nickname: string, text: string): string =>
  `<question${attribute('agent', nickname)} note="It waits. Answer now with message_agent.">\n${escapeTags(text)}\n</question>`;

/** At most `chars` of the text, with its size and where the rest is. It ends with a whole line, if that loses little. */
export function excerpt(text: string, chars: number, handle: string): string {
  if (text.length <= chars) return text;
  const lineEnd = text.lastIndexOf('\n', chars);
  const end = lineEnd > chars * 0.9 ? lineEnd : chars;
  return `${text.slice(0, end).toWellFormed()}\n[${end} of ${text.length} characters; ${handle}]`;
}

export const listFiles = (paths: string[]): string =>
  `${paths.slice(0, FILES_NAMED).join(', ')}${paths.length > FILES_NAMED ? ', …' : ''}`;

/** Adds, in place, to the phrases of a report's `saw` and the sentences of its `note`. */
export type DescribeReport = (report: Report, description: { saw: string[]; notes: string[] }) => void;

function nextStep({ state, reason }: Report, howToResume: string): string | undefined {
  if (reason === 'user') return 'The user stopped it; do not restart it unasked.';
  if (reason === 'declined' || reason === 'unanswered') return 'Do this part yourself.';
  if (reason === 'out_of_funds')
    return 'Tell the user what finished and what remains, and ask before you try another provider.';
  return state === 'failed' || state === 'stopped' ? howToResume : undefined;
}

/** Turns reports and entries into a model's text, with what the features have to say of each report. */
export class Renderer {
  constructor(private readonly features: { describeReport?: DescribeReport }[]) {}

  report(report: Report, { chars = Infinity, howToResume = 'message_agent resumes it.' } = {}): string {
    const { agent, state, reason, detail, result, facts } = report;
    const names = facts.filesChanged.length > 0 ? ` (${listFiles(facts.filesChanged)})` : '';
    const files = `${plural(facts.filesChanged.length, 'file')} changed${names}`;
    const saw = [plural(facts.toolCalls, 'tool call'), plural(facts.commands, 'command'), files];
    const notes = facts.steered.map((text) => `The user told it: ${text}`);
    for (const feature of this.features) feature.describeReport?.(report, { saw, notes });
    const head = [
      attribute('agent', agent.nickname),
      attribute('task', agent.name),
      attribute('state', state),
      attribute('reason', state === 'failed' ? reason : undefined),
      attribute('partial', state !== 'completed' && result ? 'true' : undefined),
      attribute('saw', state === 'not_started' ? undefined : saw.join(', ')),
      attribute('note', [detail, ...notes, nextStep(report, howToResume)].filter(Boolean).join(' ')),
    ];
    return `<result${head.join('')}>\n${escapeTags(excerpt(result, chars, 'read_agent has all'))}\n</result>`;
  }

  /** A result or a message, with each text in it cut to `chars`. `handle` says where its own text is whole. */
  entry(entry: EntryOf<'result' | 'message'>, chars = Infinity, handle = ''): string {
    const text = excerpt(entry.text, chars, handle);
    if (entry.kind === 'message' && entry.from === 'runtime') return fromRuntime(text);
    if (entry.kind === 'message' && entry.asker) return renderQuestion(entry.asker.nickname, text);
    const own = entry.kind === 'result' && entry.rendered ? text : escapeImpersonation(text);
    if (!entry.reports) return own;
    return [...entry.reports.map((report) => this.report(report, { chars })), own].filter(Boolean).join('\n');
  }
}
