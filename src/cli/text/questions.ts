import { argumentsToApprove } from '../../protocol/arguments.ts';
import { type ChangedFile, countLines, patchLines } from '../../protocol/changes.ts';
import type { Answer, Approval, Consent } from '../../protocol/chat.ts';
import { clip, formatEstimate, formatPrice, formatTopUp, plural, readArguments } from '../../protocol/format.ts';
import { commandLine } from '../invocation.ts';
import { escapeControls, oneLine } from '../output.ts';

const PREVIEW_LINES = 30;

const ANSWER_LABELS: Record<Answer['verdict'], string> = {
  once: 'it was approved',
  chat: 'it was approved for the chat',
  project: 'it was approved for the project',
  deny: 'it was denied',
  unanswered: 'nobody was there to answer it',
  withdrawn: 'it was withdrawn',
};

export const describeAnswer = ({ verdict }: Answer): string => ANSWER_LABELS[verdict];

export const allowRules = ({ question }: Approval): string[] => (question.kind === 'tool' ? question.intent.rules : []);

export function describeSubject({ question }: Approval): string {
  if (question.kind === 'tool') {
    const { tool, subject } = question.intent;
    // The subject of an MCP call names its tool and server.
    return tool.startsWith('mcp__') ? clip(subject, 200) : `${tool} ${clip(subject, 200)}`;
  }
  if (question.kind === 'question') return clip(question.question, 200);
  if (question.kind === 'plan') return 'the plan';
  if (question.kind === 'fan-out') return plural(question.count, 'sub-agent');
  return question.kind === 'budget' ? 'a larger budget' : `a sub-task on ${question.scope.provider}`;
}

export const describeAsker = ({ path }: Approval): string => oneLine(path.map((name) => clip(name, 60)).join(' > '));

/** The mark keeps a model's lines from passing for Coppice's own. */
const marked = (mark: string, text: string): string[] =>
  text.split(/\r?\n/).map((line) => `  ${mark} ${escapeControls(line)}`);

/** The start of what a file tool would take out or put in. */
function preview(mark: string, text: unknown): string[] {
  if (typeof text !== 'string' || !text) return [];
  const lines = marked(mark, text.replace(/\n$/, '')).map((line) => line.replace(/^(.{200}).+/u, '$1…'));
  const more = lines.length - PREVIEW_LINES;
  return more > 0 ? [...lines.slice(0, PREVIEW_LINES), `  ${mark} … ${plural(more, 'more line')}`] : lines;
}

/** A long stretch of lines with one sign is cut, so that what is added still shows after much that is removed. */
function describeFile({ path, change, patch }: ChangedFile): string[] {
  const lines = patchLines(patch);
  const { added, removed } = countLines(lines);
  const size = patch ? `+${added} -${removed}` : 'binary or too large to show';
  const stretches: { sign: string; text: string }[] = [];
  for (const line of lines) {
    const sign = line.charAt(0);
    const text = `${line.slice(1).replace(/\r$/, '')}\n`;
    const last = stretches.at(-1);
    if (last?.sign === sign) last.text += text;
    else stretches.push({ sign, text });
  }
  const shown = stretches.flatMap(({ sign, text }) => preview(sign, text));
  return [`  ${oneLine(path)}: ${change}, ${size}`, ...shown];
}

const PAYERS = { key: 'your API key', subscription: 'your subscription', local: 'local' };

function describeConsent({ scope, task }: Consent): string[] {
  const { provider, model, vendor, payer, price, modelCalls, host, tools, mode, forked } = scope;
  const cost = price ? formatPrice(price) : 'price unknown';
  const lines = [
    `Send this sub-task to ${provider} ${model}${vendor ? ` (by ${vendor})` : ''}, at ${host}?`,
    `Who pays: ${PAYERS[payer]}; ${cost}; at most ${plural(modelCalls, 'model call')}.`,
    `It gets ${forked ? 'the forked history' : 'the task only'}, and the results of its tools (${tools.join(', ')}; ${mode}).`,
  ];
  return [...lines.map((line) => `  ${oneLine(line)}`), ...preview('│', task)];
}

/** Who asks and for what, with the whole command, safe to print. */
export function describeQuestion(
  approval: Approval,
  describeChange = describeFile,
  describeWarning = (text: string) => [`  ${text}`],
): string[] {
  const { question } = approval;
  if (question.kind === 'budget') return [oneLine(formatTopUp(question))];
  if (question.kind === 'question') return [`${describeAsker(approval)} asks you:`, ...marked('│', question.question)];
  if (question.kind === 'plan') return [`${describeAsker(approval)} proposes a plan:`, ...marked('│', question.plan)];
  if (question.kind === 'fan-out') {
    const { count, started, models } = question;
    const begun = started ? ` (${started} started already)` : '';
    return [
      `${describeAsker(approval)} wants ${plural(count, 'sub-agent')}${begun}, at an estimated ${formatEstimate(question)}.`,
      ...Object.entries(models).map(([model, each]) => `  ${each} on ${oneLine(model)}`),
    ];
  }
  if (question.kind === 'consent')
    return [`${describeAsker(approval)} needs your consent.`, ...describeConsent(question)];
  const { tool, subject, warning } = question.intent;
  const { changes = [] } = question;
  const showsInput = (tool === 'write' || tool === 'edit') && !changes[0]?.patch;
  const input = showsInput ? readArguments(question.input) : {};
  const args = argumentsToApprove(question);
  return [
    `${describeAsker(approval)} asks to ${tool === 'network' ? 'reach this host' : `use ${oneLine(tool)}`}:`,
    ...(changes.length === 1 && changes[0]?.path === subject ? [] : marked('│', subject)),
    ...(args ? marked('│', args) : []),
    ...changes.flatMap((file) => describeChange(file)),
    ...preview('-', input.old),
    ...preview('+', input.new ?? input.content),
    ...(warning ? describeWarning(oneLine(warning)) : []),
  ];
}

export function howToAnswer({ id, question }: Approval): string {
  const yes = question.kind === 'question' ? commandLine('answer', id, 'TEXT') : commandLine('approve', id);
  return `Answer with \`${yes}\` or \`${commandLine('deny', id)}\`.`;
}

/** The question, with the commands that answer it from any terminal. */
export const describePending = (approval: Approval): string =>
  [...describeQuestion(approval), howToAnswer(approval)].join('\n');
